#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lemon {

// The release of this build, as in "0.1.0".
std::string_view productVersion();

// Unicode case folding of UTF-8. Bytes that are not UTF-8 pass unchanged.
std::string foldCase(std::string_view text);

// The text with backslash escapes for backslashes, control characters and bytes that are not UTF-8,
// so that it is safe on a terminal and in a log line.
std::string escaped(std::string_view text);

// The text as a query spells it literally: escaped, in double quotes.
std::string quotedInFull(std::string_view text);

// The same for a message: a long text is cut short.
std::string quotedBriefly(std::string_view text);

// As in "1.5 MiB".
std::string formatBytes(uint64_t bytes);

// The number of one-byte insertions, deletions, changes and swaps of neighbours between two texts.
size_t editDistance(std::string_view a, std::string_view b);

}  // namespace lemon

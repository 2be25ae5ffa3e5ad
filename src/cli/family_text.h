#pragma once

#include <lemon/schema.h>

#include <string>
#include <string_view>

// A family and its settings as one word: NAME[:versions=N][:ttl=DURATION][:ATTRIBUTE=VALUE]...
namespace lemon {

// Settings that the text leaves out are those of `base`. It throws UsageError.
ColumnFamily parseFamily(std::string_view text, ColumnFamily base = "");

// With the settings that are not the default.
std::string formatFamily(const ColumnFamily& family);

}  // namespace lemon

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lemon {

std::vector<std::string> keysOfBatch(std::string_view mutations);

// The keys that cut a sample into `regions` even parts. None if it has too few distinct keys.
std::vector<std::string> chooseSplitKeys(std::vector<std::string> sample, size_t regions);

}  // namespace lemon

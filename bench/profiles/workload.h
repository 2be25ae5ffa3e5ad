#pragma once

#include <cstdint>
#include <filesystem>

namespace lemon::profiles {

struct WorkloadOptions {
  uint64_t seed = 1;
  uint64_t rows = 20'000'000;
  size_t queries = 300;
  size_t topRows = 300;
};

// Writes these files, which depend on the options alone. Throws if it cannot.
//   rows.jsonl     {"_key": ..., "id": ..., "city": "v3", ..., "age": 31, "amount": 120.50, "seen": ...}
//   queries.txt    one query a line, in LemonTable's language
//   queries.jsonl  the same as {"text", "groups", "ranges", "count", "top"}. The top are the highest amounts
//                  of the matches, in descending order
//   fields.json    {"tags": {FIELD: NUMBER_OF_VALUES, ...}, "types": {FIELD: TYPE, ...}, "by": "amount"}
void writeWorkload(const WorkloadOptions& options, const std::filesystem::path& folder);

}  // namespace lemon::profiles

#pragma once

#include <cstdint>
#include <filesystem>

namespace lemon::events {

struct WorkloadOptions {
  uint64_t seed = 1;
  uint64_t rows = 1'000'000;
  uint64_t updates = 250'000;  // At most one for each row.
  size_t queries = 2'000;
  size_t brokenDown = 500;  // So many of the first queries have a breakdown.
};

// Writes these files, which depend on the options alone. Throws if it cannot.
//   rows.jsonl     {"_key": ..., "attr017": "v3", ...}
//   updates.jsonl  `_key` and the one field that changes
//   reverts.jsonl  the updates that undo those
//   queries.txt    one query a line, in LemonTable's language
//   queries.jsonl  the same as {"text", "groups", "count", "count_after_updates"}, and perhaps
//                  "breakdown": {VALUE: COUNT, ...} of the rows as loaded
//   fields.json    {"tags": {FIELD: NUMBER_OF_VALUES, ...}, "types": {}, "by": the breakdowns' field}
void writeWorkload(const WorkloadOptions& options, const std::filesystem::path& folder);

}  // namespace lemon::events

#pragma once

#include <lemon/schema.h>

#include <span>

namespace lemon {

struct Totals {
  uint64_t shards = 0;
  uint64_t regions = 0;
  uint64_t rows = 0;
  uint64_t diskBytes = 0;
  uint64_t copiesOutOfSync = 0;
  std::vector<std::string> problems;
};

Totals totalsOf(std::span<const TableDescription> tables);

// Totals that lack a shard must not pass for whole.
void failIfPartial(const Totals& totals);

}  // namespace lemon

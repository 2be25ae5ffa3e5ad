#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "events/queries.h"
#include "events/rows.h"

namespace lemon::events {

// Counts each query's matches in a stream of rows, in constant memory. It shares no code with any system
// under test, so its counts are the answers that they are held to.
class MatchCounter {
 public:
  // The first `brokenDown` queries are also counted by the value of kBreakdownField.
  explicit MatchCounter(std::vector<Conjunction> queries, size_t brokenDown = 0);

  void add(const Row& row);
  // Of the rows added so far, in the order of the queries.
  const std::vector<uint64_t>& counts();
  // By query, and then by value.
  const std::vector<std::vector<uint64_t>>& breakdowns();

 private:
  using Block = std::bitset<2048>;

  void countBlock();

  std::vector<Conjunction> queries_;
  std::vector<std::vector<uint32_t>> slots_;  // By field and value. Slot 0 takes what no query names.
  std::vector<Block> rowsBySlot_;
  size_t rowsInBlock_ = 0;
  std::vector<uint64_t> counts_;
  std::vector<std::vector<uint64_t>> breakdowns_;
};

}  // namespace lemon::events

#pragma once

#include <span>
#include <string>
#include <vector>

#include "filter/filter.h"
#include "model/packed_row.h"

namespace lemon {

// Applies a filter to the rows of one scan, in their order. For one thread at a time.
//
// What PageFilter and WHILE remember is a few numbers, which the client carries from each page and shard to
// the next.
class FilterRun {
 public:
  // The filter has to outlive the run.
  FilterRun(const Filter& filter, bool reversed);
  FilterRun(const FilterRun&) = delete;

  // Goes on from an earlier run's save(), which may be untrusted. An empty state is the start.
  absl::Status restore(std::string_view state);
  std::string save() const;
  // Goes back to the start.
  void reset() { state_.assign(state_.size(), 0); }

  // Whether no further row can pass.
  bool isFinished() const { return isFinished(root_); }

  // If so, the row need not be given to apply().
  bool dropsKey(std::string_view key) const { return whiles_.empty() && !passesKey(root_, key); }

  // Takes a row's cells in row order, the newest version first, and leaves those that pass. A changed value
  // is valid until the next call.
  void apply(std::string_view key, std::vector<Cell>& cells);

  // Whether it keeps a row as it is or drops it, by the key and a few columns. Then keepsRow() may take the
  // place of apply() for a packed row with one version of each column, and is faster.
  bool isSimpleTest() const { return isSimpleTest_; }
  bool keepsRow(std::string_view key, std::string_view packedRow);

  bool changesValues() const { return changesValues_; }
  // The number of filters, as a measure of what a row costs.
  size_t size() const { return size_; }

 private:
  struct Node {
    const Filter* filter;
    std::vector<Node> children;
    size_t slot = 0;              // In state_, for kPage and kWhile.
    bool testsKey = false;        // It, or a node within it.
    bool hasState = false;        // The same.
    bool isWholeRowTest = false;  // It has no state, and keeps all of a row's cells or none.
  };

  enum class Shown : uint8_t { kValue, kLength, kNothing };
  struct Kept {
    uint32_t cell;
    Shown shown = Shown::kValue;
  };
  using Selection = std::vector<Kept>;  // Ascending.

  Node prepare(const Filter& filter);
  void findWhiles(const Node& node);

  bool isFinished(const Node& node) const;
  bool passesKey(const Node& node, std::string_view key) const;
  bool passesRow(const Node& node) const;
  void findTested(std::string_view packedRow);
  std::span<const Cell> versionsOf(const Filter& filter) const;

  // Each takes out of `kept` what the node drops.
  void narrow(const Node& node, Selection& kept);
  void narrowByKind(const Node& node, Selection& kept);
  void narrowToAny(const Node& node, Selection& kept);
  void narrowToUnbroken(const Node& node, Selection& kept);
  void narrowToDependents(const Filter& filter, Selection& kept) const;
  void narrowToColumns(const Filter& filter, Selection& kept) const;

  void gather(std::vector<Cell>& cells);

  const bool reversed_;
  size_t size_ = 0;
  bool changesValues_ = false;
  std::vector<uint64_t> state_;  // The rows that a kPage has passed, and whether a kWhile has ended.
  std::vector<std::pair<std::string_view, std::string_view>> droppedColumns_;  // Sorted.
  std::vector<const Filter*> columnTests_;
  const Node root_;
  std::vector<const Node*> whiles_;
  bool isSimpleTest_ = false;

  // The row at hand.
  std::string_view key_;
  std::span<const Cell> cells_;
  std::vector<Cell> tested_;
  Selection kept_;
  std::vector<size_t> pagesPassed_;  // Slots that count the row, if it is returned through them.
  std::string lengths_;
};

}  // namespace lemon

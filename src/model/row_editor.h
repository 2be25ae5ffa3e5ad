#pragma once

#include <absl/container/flat_hash_set.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/mutation.h"
#include "model/retention.h"

namespace lemon {

// A column whose newest value a mutation changed. No value means no cell.
struct CellChange {
  std::string_view family;
  std::string_view qualifier;
  std::optional<std::string_view> before;
  std::optional<std::string_view> after;
};

// Applies checked puts and deletes to rows: the data model's rules of versions and deletes. The columns that
// a mutation touches are left with only what the retention keeps at `now`; one that tidies does that to all.
class RowEditor {
 public:
  RowEditor(const Retention& retention, int64_t now) : retention_(retention), now_(now) {}

  // Appends to `out` what `row` becomes, which is nothing if no cell is left. False if `row` is damaged.
  bool apply(std::string_view row, const PackedMutation& mutation, std::string& out);
  // The same for whole columns in row order.
  void apply(std::span<const Cell> cells, const PackedMutation& mutation);

  // What the last call left, and what it changed, in row order. They point into that call's arguments.
  // Where it made a new row without markers, only the number of cells may be known.
  std::span<const Cell> cells() const { return cells_; }
  size_t cellCount() const { return cellCount_; }
  const std::vector<CellChange>& changes() const { return changes_; }
  // Whether any call has put a cell with a time to live of its own.
  bool hasPutTimeToLive() const { return hasPutTimeToLive_; }

 private:
  // What a mutation deletes of one family, or of all.
  struct FamilyDeletes {
    std::string_view family;
    int64_t upTo = -1;
    absl::flat_hash_set<int64_t> versions;

    bool covers(const Cell& cell) const {
      return cell.timestamp <= upTo || (!versions.empty() && versions.contains(cell.timestamp));
    }
  };

  bool adopt(std::string_view puts, std::string& out);
  template <typename Reader>
  void merge(Reader& stored, const PackedMutation& mutation);
  void noteFamilyDelete(const Cell& edit);
  bool isDeleted(const Cell& cell) const;
  // These work on the column at the end of cells_, which begins at `first`.
  void deleteVersions(size_t first, const Cell& edit);
  void settle(size_t first, RowRetention& rules);

  int64_t timeOf(const Cell& edit) const { return edit.timestamp == kServerTime ? now_ : edit.timestamp; }

  const Retention& retention_;
  const int64_t now_;
  bool hasPutTimeToLive_ = false;
  std::optional<FamilyDeletes> ofRow_;
  std::optional<FamilyDeletes> ofFamily_;
  size_t cellCount_ = 0;
  std::vector<Cell> cells_;
  std::vector<CellChange> changes_;
};

}  // namespace lemon

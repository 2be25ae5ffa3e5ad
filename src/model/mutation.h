#pragma once

#include <lemon/schema.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "model/packed_row.h"

// A batch is packed mutations end to end, so batches are joined by appending.
namespace lemon {

struct PackedMutation {
  std::string_view key;
  bool deletesRow = false;  // Before the cells apply.
  std::string_view cells;   // A packed row, which may hold deletes.

  static PackedMutation read(ByteReader& batch);
  void appendTo(std::string& batch) const;
};

// Packs one mutation after another from cells in any order. It keeps views of what it is given, until
// finish().
class MutationBuilder {
 public:
  // Of two cells for one column the later holds, unless its timestamp is older.
  void add(const Cell& cell) { cells_.push_back(cell); }
  bool empty() const { return cells_.empty(); }
  void clear() { cells_.clear(); }

  // Appends the mutation to `batch`, or nothing if it passes a limit. Either way the builder is then empty.
  absl::Status finish(std::string_view key, bool deletesRow, std::string& batch);

 private:
  void sortCells();
  absl::Status pack(std::string_view key, bool deletesRow, std::string& batch);

  std::vector<Cell> cells_;
  std::string packed_;
};

absl::Status checkKey(std::string_view key);
absl::Status checkRequestSize(size_t bytes);

// Checks an untrusted mutation's form, limits and families.
absl::Status checkMutation(const PackedMutation& mutation, const TableSchema& schema);

// A column whose value a mutation changed. No value means no cell.
struct CellChange {
  std::string_view family;
  std::string_view qualifier;
  std::optional<std::string_view> before;
  std::optional<std::string_view> after;
};

// Applies checked mutations to rows: the data model's rules of overwriting and deleting.
class RowEditor {
 public:
  // Appends to `out` what `row` becomes, which is nothing if no cell is left. False if `row` is damaged.
  bool apply(std::string_view row, const PackedMutation& mutation, int64_t now, std::string& out);
  // Returns what cells in row order become. The result is valid until the next call.
  std::span<const Cell> apply(std::span<const Cell> cells, const PackedMutation& mutation, int64_t now);

  // What the last call changed, in row order. It points into that call's arguments.
  const std::vector<CellChange>& changes() const { return changes_; }

 private:
  template <typename Reader>
  void merge(Reader& stored, const PackedMutation& mutation, int64_t now);

  std::vector<Cell> cells_;
  std::vector<CellChange> changes_;
};

}  // namespace lemon

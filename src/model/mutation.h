#pragma once

#include <lemon/schema.h>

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

  // The server's own mutation of nothing: it drops whatever the table does not keep.
  bool tidies() const { return !deletesRow && cells.empty(); }

  static PackedMutation read(ByteReader& batch);
  void appendTo(std::string& batch) const;
};

// Packs one mutation after another from cells in any order. It keeps views of what it is given, until
// finish().
class MutationBuilder {
 public:
  // A column's cells apply in the order in which they are added.
  void add(const Cell& cell) { cells_.push_back(cell); }
  bool empty() const { return cells_.empty(); }
  void clear() { cells_.clear(); }

  // Appends the mutation to `batch`, or nothing if it passes a limit. Either way the builder is then empty.
  absl::Status finish(std::string_view key, bool deletesRow, std::string& batch);

 private:
  absl::Status pack(std::string_view key, bool deletesRow, std::string& batch);

  std::vector<Cell> cells_;
  std::string packed_;
};

absl::Status checkKey(std::string_view key);
absl::Status checkRequestSize(size_t bytes);

// Checks an untrusted mutation's form, limits and families. Only an update's may increment or append.
absl::Status checkMutation(const PackedMutation& mutation, const TableSchema& schema, bool isUpdate = false);

}  // namespace lemon

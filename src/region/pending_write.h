#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/thread_pool.h"
#include "region/pending_row.h"

namespace lemon {

// A write's mutations, numbered from 0, with one slice at a time of the rows that they touch.
class PendingWrite {
 public:
  // `applied` has a bit for each mutation, or is empty if none is applied. It is kept up to date.
  explicit PendingWrite(std::string& applied) : applied_(applied) {}

  absl::Status parse(std::string_view batch);
  // OutOfRange if a mutation puts into a row that has `limit` bytes. It reads all rows, and keeps none.
  absl::Status checkRowSizes(const StoreReader& reader, size_t limit) const;
  // OutOfRange if rows or families are deleted in several wide rows, which have more than `limit` columns.
  absl::Status checkWideDeletes(const StoreReader& reader, uint64_t limit) const;

  // Loads rows of about `bytes` in all. Every call but the first loads at least that of firstUnapplied().
  absl::Status loadSlice(const StoreReader& reader, ThreadPool& pool, size_t bytes);
  // Calls `store` for the edited rows, in key order, and lets go of all.
  void finishSlice(absl::FunctionRef<void(PendingRow&)> store);

  // The number that stands for no mutation.
  uint32_t end() const { return mutations_.size(); }
  uint32_t firstUnapplied() const { return firstUnapplied_; }
  uint32_t nextOfRow(uint32_t i) const { return nextOfRow_[i]; }
  const PackedMutation& mutation(uint32_t i) const { return mutations_[i]; }
  PendingRow& rowOf(uint32_t i) { return rows_[rowOfMutation_[i]]; }

  void markApplied(uint32_t i) {
    applied_[i / 8] = static_cast<char>(applied_[i / 8] | 1 << i % 8);
    skipApplied();
  }

 private:
  bool isApplied(uint32_t i) const { return (applied_[i / 8] >> i % 8 & 1) != 0; }
  void skipApplied() {
    while (firstUnapplied_ < end() && isApplied(firstUnapplied_)) ++firstUnapplied_;
  }
  void groupByRow();
  absl::Status loadPieces(const StoreReader& reader, PendingRow& row) const;
  std::vector<std::string_view> keysOf(std::span<const uint32_t> rows) const;
  // Returns how many of the rows one thread should read at once.
  size_t chooseSlice();

  std::string& applied_;
  uint32_t firstUnapplied_ = 0;
  std::vector<PackedMutation> mutations_;
  std::vector<uint32_t> rowOfMutation_;
  std::vector<uint32_t> nextOfRow_;
  std::vector<PendingRow> rows_;  // In key order, in which RocksDB reads and inserts fastest.
  std::vector<uint32_t> slice_;   // Indexes of rows.
  bool mayFitOneSlice_ = true;
  size_t rowsLastEdited_ = 0;
};

}  // namespace lemon

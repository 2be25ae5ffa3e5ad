#include "region/pending_write.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "base/text.h"
#include "region/entity_store.h"

namespace lemon {

absl::Status PendingWrite::parse(std::string_view batch) {
  for (ByteReader bytes(batch); !bytes.empty();) {
    mutations_.push_back(PackedMutation::read(bytes));
    if (!bytes.ok()) return dataLoss("a logged write is damaged");
  }
  const size_t bitmapBytes = (mutations_.size() + 7) / 8;
  mayFitOneSlice_ = applied_.empty();
  if (applied_.empty()) applied_.resize(bitmapBytes);
  if (applied_.size() != bitmapBytes) return dataLoss("a logged write is not the one that was begun");
  skipApplied();
  groupByRow();
  return absl::OkStatus();
}

void PendingWrite::groupByRow() {
  std::vector<uint32_t> order(end());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t i) { return mutations_[i].key; });
  rowOfMutation_.resize(end());
  uint32_t lastRow = 0;
  for (size_t i = 1; i < order.size(); ++i) {
    if (mutations_[order[i]].key != mutations_[order[i - 1]].key) ++lastRow;
    rowOfMutation_[order[i]] = lastRow;
  }
  rows_.resize(order.empty() ? 0 : lastRow + 1);
  nextOfRow_.resize(end());
  std::vector<uint32_t> following(rows_.size(), end());
  for (uint32_t i = end(); i-- > 0;) {
    rowOf(i).key = mutations_[i].key;
    rowOf(i).firstMutation = i;
    nextOfRow_[i] = std::exchange(following[rowOfMutation_[i]], i);
  }
}

std::vector<std::string_view> PendingWrite::keysOf(std::span<const uint32_t> rows) const {
  std::vector<std::string_view> keys;
  keys.reserve(rows.size());
  for (const uint32_t row : rows) keys.push_back(rows_[row].key);
  return keys;
}

absl::Status PendingWrite::checkRowSizes(const StoreReader& reader, size_t limit) const {
  std::vector<uint32_t> all(rows_.size());
  std::iota(all.begin(), all.end(), 0);
  std::vector<bool> isFull;
  LEMON_RETURN_IF_ERROR(EntityStore::getHeads(reader, keysOf(all), StoreReader::Caching::kBypass,
                                              [&](std::string_view, const RowHead& head, std::string_view) {
                                                isFull.push_back(head.bytes >= limit);
                                                return true;
                                              }));
  for (uint32_t i = 0; i < end(); ++i) {
    if (!isFull[rowOfMutation_[i]]) continue;
    for (CellReader edits(mutations_[i].cells); edits.next();) {
      if (edits.cell().kind != CellKind::kValue) continue;
      return limitExceeded("row {} has reached the limit of {} GiB, and takes only deletes",
                           quotedBriefly(mutations_[i].key), limit >> 30);
    }
  }
  return absl::OkStatus();
}

absl::Status PendingWrite::checkWideDeletes(const StoreReader& reader, uint64_t limit) const {
  std::vector<uint32_t> deleted;
  for (uint32_t i = 0; i < end(); ++i) {
    bool deletesMany = mutations_[i].deletesRow;
    for (CellReader edits(mutations_[i].cells); !deletesMany && edits.next();)
      deletesMany = edits.cell().isOfWholeFamily();
    if (deletesMany) deleted.push_back(rowOfMutation_[i]);
  }
  std::ranges::sort(deleted);
  deleted.erase(std::ranges::unique(deleted).begin(), deleted.end());
  uint64_t rows = 0;
  uint64_t columns = 0;
  LEMON_RETURN_IF_ERROR(EntityStore::getHeads(reader, keysOf(deleted), StoreReader::Caching::kFill,
                                              [&](std::string_view, const RowHead& head, std::string_view) {
                                                rows += head.isWide ? 1 : 0;
                                                columns += head.isWide ? head.columns : 0;
                                                return true;
                                              }));
  if (rows < 2 || columns <= limit) return absl::OkStatus();
  return limitExceeded(
      "the batch deletes from {} wide rows with {} columns, and the limit is {}: send fewer at once", rows,
      columns, limit);
}

// Nearly every write fits one slice, so the first try is all rows in key order. Later slices take rows in the
// order of need, in tasks so small that little is read beyond the first row that does not fit.
size_t PendingWrite::chooseSlice() {
  constexpr size_t kMostRowsPerTask = 128;
  constexpr size_t kTasksPerSlice = 32;
  if (std::exchange(mayFitOneSlice_, false)) {
    slice_.resize(rows_.size());
    std::iota(slice_.begin(), slice_.end(), 0);
    return kMostRowsPerTask;
  }
  const size_t wanted = 2 * rowsLastEdited_ + kTasksPerSlice;
  for (uint32_t i = firstUnapplied_; i < end() && slice_.size() < wanted; ++i) {
    if (!isApplied(i) && !std::exchange(rowOf(i).isInSlice, true)) slice_.push_back(rowOfMutation_[i]);
  }
  return std::clamp<size_t>(rowsLastEdited_ / kTasksPerSlice, 1, kMostRowsPerTask);
}

// Reading rows from their files is most of an update's work, and the one part that threads can share.
absl::Status PendingWrite::loadSlice(const StoreReader& reader, ThreadPool& pool, size_t bytes) {
  const size_t rowsPerTask = chooseSlice();
  const std::vector<std::string_view> keys = keysOf(slice_);
  std::atomic<size_t> loadedBytes = 0;
  return pool.forEach((keys.size() + rowsPerTask - 1) / rowsPerTask, [&](size_t task) {
    if (task > 0 && loadedBytes >= bytes) return absl::OkStatus();
    size_t next = task * rowsPerTask;
    const auto some = std::span(keys).subspan(next, std::min(rowsPerTask, keys.size() - next));
    absl::Status status;
    const auto load = [&](std::string_view, const RowHead& head, std::string_view cells) {
      PendingRow& pending = rows_[slice_[next++]];
      pending.load(head, cells);
      if (head.isWide) status = loadPieces(reader, pending);
      pending.isLoaded = true;
      return status.ok() && (pending.cells.empty() || (loadedBytes += pending.cells.size()) < bytes);
    };
    LEMON_RETURN_IF_ERROR(EntityStore::getHeads(reader, some, StoreReader::Caching::kFill, load));
    return status;
  });
}

absl::Status PendingWrite::loadPieces(const StoreReader& reader, PendingRow& row) const {
  WantedColumns wanted;
  for (uint32_t i = row.firstMutation; i != end(); i = nextOfRow(i)) wanted.add(mutations_[i]);
  return row.loadPieces(reader, wanted);
}

void PendingWrite::finishSlice(absl::FunctionRef<void(PendingRow&)> store) {
  if (!std::ranges::is_sorted(slice_)) std::ranges::sort(slice_);
  rowsLastEdited_ = 0;
  for (const uint32_t row : slice_) {
    if (!rows_[row].isEdited) continue;
    ++rowsLastEdited_;
    store(rows_[row]);
  }
  // Moving out frees a row's memory, which assigning an empty one would keep.
  if (firstUnapplied_ != end()) {
    for (const uint32_t row : slice_) std::exchange(rows_[row], {rows_[row].key, rows_[row].firstMutation});
  }
  slice_.clear();
}

}  // namespace lemon

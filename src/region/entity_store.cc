#include "region/entity_store.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "model/limits.h"
#include "region/key_runs.h"

namespace lemon {
namespace {

using Caching = StoreReader::Caching;

// A row's value in the store is a kind, the ID, and the packed row.
constexpr uint8_t kWholeRow = 1;

absl::Status damaged(std::string_view key) {
  return dataLoss("the stored row {} is damaged", quotedBriefly(key));
}

// Calls the visitor with a stored value, or sets `status` and stops.
bool visitStored(std::string_view key, std::string_view value, EntityStore::RowVisitor visit,
                 absl::Status& status) {
  ByteReader reader(value);
  const auto kind = reader.fixed<uint8_t>();
  const RowId id = reader.varint();
  if (kind == kWholeRow && !reader.empty()) return visit(id, {key, reader.rest()});
  status = damaged(key);
  return false;
}

// A row that a log entry touches.
struct PendingRow {
  std::string_view key;
  RowId id = 0;
  std::string row;  // Empty while there is none.
  bool wasStored = false;
};

// A log entry's mutations with the rows that they touch.
struct PendingWrite {
  std::vector<PackedMutation> mutations;
  std::vector<PendingRow> rows;  // In key order, in which RocksDB reads and inserts fastest.
  std::vector<uint32_t> rowOfMutation;

  absl::Status load(std::string_view batch, const StoreReader& reader, ThreadPool& pool) {
    for (ByteReader bytes(batch); !bytes.empty();) {
      mutations.push_back(PackedMutation::read(bytes));
      if (!bytes.ok()) return dataLoss("a logged write is damaged");
    }
    std::vector<uint32_t> order(mutations.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](uint32_t i) { return mutations[i].key; });
    std::vector<std::string_view> keys;
    rowOfMutation.resize(mutations.size());
    for (const uint32_t i : order) {
      if (keys.empty() || keys.back() != mutations[i].key) keys.push_back(mutations[i].key);
      rowOfMutation[i] = keys.size() - 1;
    }
    // Reading rows from their files is most of an update's work, and the one part that threads can share.
    constexpr size_t kRowsPerTask = 128;
    rows.resize(keys.size());
    return pool.forEach((keys.size() + kRowsPerTask - 1) / kRowsPerTask, [&](size_t task) {
      size_t next = task * kRowsPerTask;
      const auto some = std::span(keys).subspan(next, std::min(kRowsPerTask, keys.size() - next));
      return EntityStore::get(reader, some, Caching::kFill, [&](RowId id, const KeyedRow& stored) {
        rows[next++] = {stored.key, id, std::string(stored.row), !stored.row.empty()};
        return true;
      });
    });
  }

  absl::Status checkRowSizes() const {
    for (size_t i = 0; i < mutations.size(); ++i) {
      if (rows[rowOfMutation[i]].row.size() < kMaxRowBytes) continue;
      for (CellReader edits(mutations[i].cells); edits.next();) {
        if (edits.cell().kind != CellKind::kValue) continue;
        return limitExceeded("row {} has reached the limit of {} GiB, and takes only deletes",
                             quotedBriefly(mutations[i].key), kMaxRowBytes >> 30);
      }
    }
    return absl::OkStatus();
  }

  void writeRowsTo(Batch& batch) const {
    std::string value;
    for (const PendingRow& pending : rows) {
      if (!pending.row.empty()) {
        value.assign(1, kWholeRow);
        appendVarint(value, pending.id);
        batch.put(Space::kRows, pending.key, value.append(pending.row));
      } else if (pending.wasStored) {
        batch.remove(Space::kRows, pending.key);
      }
    }
  }
};

}  // namespace

absl::Status EntityStore::apply(std::string_view mutations, int64_t now, uint64_t position,
                                const StoreReader& latest, RowCounters& counters, Batch& batch) {
  PendingWrite write;
  LEMON_RETURN_IF_ERROR(write.load(mutations, latest, pool_));
  LEMON_RETURN_IF_ERROR(write.checkRowSizes());

  KeyRunWriter keyRuns;
  std::string edited;
  for (size_t i = 0; i < write.mutations.size(); ++i) {
    PendingRow& pending = write.rows[write.rowOfMutation[i]];
    edited.clear();
    if (!editor_.apply(pending.row, write.mutations[i], now, edited)) return damaged(pending.key);
    if (pending.row.empty() && edited.empty()) continue;

    if (pending.row.empty()) {
      pending.id = counters.nextId++;
      ++counters.rows;
      keyRuns.set(pending.id, pending.key);
    } else {
      lastChangeNear(pending.id) = position;
      cache_.invalidate({cacheOwner_, pending.id});
    }
    if (edited.empty()) {
      --counters.rows;
      keyRuns.set(pending.id, {});
    }
    const RowChange change = {pending.id, pending.row.empty(), edited.empty(), editor_.changes()};
    for (RegionObserver* observer : observers_) observer->postMutate(change, position, batch);
    pending.row = edited;
  }
  write.writeRowsTo(batch);
  for (RegionObserver* observer : observers_) observer->preCommit(position, batch);
  return keyRuns.writeTo(batch, latest);
}

absl::Status EntityStore::get(const StoreReader& reader, std::span<const std::string_view> keys,
                              Caching caching, RowVisitor visit) {
  absl::Status status;
  LEMON_RETURN_IF_ERROR(
      reader.getEach(Space::kRows, keys, caching, [&](size_t i, std::optional<std::string_view> value) {
        return value ? visitStored(keys[i], *value, visit, status) : visit(0, {keys[i], {}});
      }));
  return status;
}

absl::Status EntityStore::scan(const StoreReader& reader, const KeyRange& range, Caching caching,
                               RowVisitor visit) {
  absl::Status status;
  LEMON_RETURN_IF_ERROR(reader.scan(
      Space::kRows, range, caching,
      [&](std::string_view key, std::string_view value) { return visitStored(key, value, visit, status); }));
  return status;
}

absl::Status EntityStore::getByIds(const StoreReader& reader, std::span<const RowId> ids, RowVisitor visit) {
  LEMON_ASSIGN_OR_RETURN(const std::vector<std::string> keys, readKeys(reader, ids));
  const std::vector<std::string_view> views(keys.begin(), keys.end());
  size_t next = 0;
  absl::Status status;
  LEMON_RETURN_IF_ERROR(get(reader, views, Caching::kBypass, [&](RowId id, const KeyedRow& row) {
    const RowId wanted = ids[next++];
    if (row.key.empty() || (id == wanted && !row.row.empty())) return visit(wanted, row);
    status = dataLoss("ID {} leads to row {}, which does not have it", wanted, quotedBriefly(row.key));
    return false;
  }));
  return status;
}

absl::Status EntityStore::fetch(const StoreReader& reader, uint64_t position, std::span<const RowId> ids,
                                ListedRowVisitor visit) const {
  constexpr size_t kMissesAtOnce = 32;
  bool wantsMore = true;
  const auto visitCached = [&](const std::string& listedRow) { wantsMore = visit(listedRow); };
  while (wantsMore && !ids.empty()) {
    if (cache_.find({cacheOwner_, ids[0]}, position, visitCached)) {
      ids = ids.subspan(1);
      continue;
    }
    size_t misses = 1;
    while (misses < std::min(ids.size(), kMissesAtOnce) &&
           !cache_.find({cacheOwner_, ids[misses]}, position, [](const std::string&) {})) {
      ++misses;
    }
    absl::Status status;
    LEMON_RETURN_IF_ERROR(getByIds(reader, ids.first(misses), [&](RowId id, const KeyedRow& row) {
      if (row.key.empty()) {
        status = dataLoss("the index holds ID {}, and no row has it", id);
        return false;
      }
      std::string listedRow;
      listedRow.reserve(row.key.size() + row.row.size() + 8);
      row.appendTo(listedRow);
      wantsMore = visit(listedRow);
      if (const size_t bytes = listedRow.size() * 9 / 8; bytes <= cache_.largestValue()) {
        cache_.insert({cacheOwner_, id}, std::move(listedRow), bytes, position,
                      [&] { return lastChangeNear(id) <= position; });
      }
      return wantsMore;
    }));
    LEMON_RETURN_IF_ERROR(status);
    ids = ids.subspan(misses);
  }
  return absl::OkStatus();
}

}  // namespace lemon

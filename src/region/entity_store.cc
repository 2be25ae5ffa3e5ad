#include "region/entity_store.h"

#include <algorithm>

#include "base/text.h"
#include "model/unpacked_row.h"
#include "region/key_runs.h"
#include "region/pending_write.h"

namespace lemon {
namespace {

using Caching = StoreReader::Caching;

absl::Status damaged(std::string_view key) {
  return dataLoss("the stored row {} is damaged", quotedBriefly(key));
}

// Calls the visitor with a stored value, or sets `status` and stops.
bool visitStored(std::string_view key, std::string_view value, EntityStore::RowVisitor visit,
                 absl::Status& status) {
  ByteReader reader(value);
  const auto kind = reader.fixed<uint8_t>();
  const RowId id = reader.varint();
  if (kind == EntityStore::kWholeRow && !reader.empty()) return visit(id, {key, reader.rest()});
  status = damaged(key);
  return false;
}

}  // namespace

// Edits the loaded rows of a write. A row takes its mutations in runs, each of which lasts until the row is
// empty, so it is unpacked once however they are spread. Only a run's first mutation can create the row, and
// runs start in the write's order, so IDs follow that order wherever slices are cut.
class EntityStore::Slice {
 public:
  Slice(EntityStore& store, const LoggedWrite& write, PendingWrite& pending, RowCounters& counters,
        Batch& batch)
      : store_(store), write_(write), pending_(pending), counters_(counters), batch_(batch) {}

  absl::Status apply(const StoreReader& latest) {
    const uint32_t first = pending_.firstUnapplied();
    for (uint32_t i = first; i != pending_.end() && pending_.rowOf(i).isLoaded;
         i = pending_.firstUnapplied()) {
      PendingRow& row = pending_.rowOf(i);
      edited_.clear();
      if (!(pending_.nextOfRow(i) == pending_.end() ? applyLast(i, row) : applyRun(i, row)))
        return damaged(row.key);
      if (row.row.size() >= store_.limits_.rowBytes) --counters_.fullRows;
      if (edited_.size() >= store_.limits_.rowBytes) ++counters_.fullRows;
      row.row = edited_;
      row.isEdited = true;
    }
    pending_.finishSlice(batch_);
    for (RegionObserver* observer : store_.observers_) observer->preCommit(write_.position, first, batch_);
    return keyRuns_.writeTo(batch_, latest);
  }

 private:
  // These two leave the result in edited_, and return false if the row is damaged.
  bool applyLast(uint32_t i, PendingRow& row) {
    if (!editor_.apply(row.row, pending_.mutation(i), write_.now, edited_)) return false;
    record(i, row, row.row.empty(), edited_.empty());
    return true;
  }

  bool applyRun(uint32_t i, PendingRow& row) {
    if (!unpacked_.unpack(row.row)) return false;
    do {
      const bool wasEmpty = unpacked_.empty();
      unpacked_.apply(pending_.mutation(i), write_.now, editor_);
      record(i, row, wasEmpty, unpacked_.empty());
      i = pending_.nextOfRow(i);
    } while (i != pending_.end() && !unpacked_.empty());
    unpacked_.packTo(edited_);
    return true;
  }

  // Acts on what the editor has just done.
  void record(uint32_t mutation, PendingRow& row, bool wasEmpty, bool isEmpty) {
    pending_.markApplied(mutation);
    if (wasEmpty && isEmpty) return;
    if (wasEmpty) {
      row.id = counters_.nextId++;
      ++counters_.rows;
      keyRuns_.set(row.id, row.key);
    } else {
      store_.lastChangeNear(row.id) = write_.position;
      store_.cache_.invalidate({store_.cacheOwner_, row.id});
    }
    if (isEmpty) {
      --counters_.rows;
      keyRuns_.set(row.id, {});
    }
    const RowChange change = {row.id, wasEmpty, isEmpty, editor_.changes()};
    for (RegionObserver* observer : store_.observers_) observer->postMutate(change, write_.position, batch_);
  }

  EntityStore& store_;
  const LoggedWrite& write_;
  PendingWrite& pending_;
  RowCounters& counters_;
  Batch& batch_;
  KeyRunWriter keyRuns_;
  RowEditor editor_;
  UnpackedRow unpacked_;
  std::string edited_;
};

absl::Status EntityStore::apply(const LoggedWrite& write, const StoreReader& latest, RowCounters& counters,
                                std::string& applied, Batch& batch,
                                absl::FunctionRef<absl::Status()> storeSlice) {
  const bool isResumed = !applied.empty();
  PendingWrite pending(applied);
  LEMON_RETURN_IF_ERROR(pending.parse(write.mutations));
  // A refusal has to come before the first slice, which takes a second reading of the rows.
  if (!isResumed && counters.fullRows > 0) {
    if (absl::Status status = pending.checkRowSizes(latest, limits_.rowBytes); !status.ok()) {
      std::string().swap(applied);
      return status;
    }
  }
  while (true) {
    const uint32_t first = pending.firstUnapplied();
    LEMON_RETURN_IF_ERROR(pending.loadSlice(latest, pool_, limits_.sliceBytes));
    LEMON_RETURN_IF_ERROR(Slice(*this, write, pending, counters, batch).apply(latest));
    if (pending.firstUnapplied() == pending.end()) break;
    if (pending.firstUnapplied() != first) LEMON_RETURN_IF_ERROR(storeSlice());
  }
  std::string().swap(applied);
  return absl::OkStatus();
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

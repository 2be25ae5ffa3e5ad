#include "region/entity_store.h"

#include <algorithm>

#include "base/text.h"
#include "model/selection.h"
#include "model/unpacked_row.h"
#include "region/key_runs.h"
#include "region/pending_write.h"

namespace lemon {
namespace {

using Caching = StoreReader::Caching;

// Turns what Space::kRows has into rows, and keeps the first failure.
class RowAssembler {
 public:
  RowAssembler(const StoreReader& reader, Caching caching, const ColumnSelection* wanted,
               EntityStore::RowVisitor visit)
      : reader_(reader), caching_(caching), wanted_(wanted), visit_(visit) {}

  bool visit(std::string_view key, const RowHead& head, std::string_view cells) {
    if (!head.isLive()) return visit_(0, {{key, {}}});
    if (!head.isWide) return visit_(head.id, {{key, cells}, head.isPlain, false, head.expiry});
    StoredRow row = {{key, {}}, false, wanted_ != nullptr && !selectsAllColumns(*wanted_)};
    status = joinWanted(row);
    return status.ok() && visit_(head.id, row);
  }

  absl::Status status;

 private:
  absl::Status joinWanted(StoredRow& row) {
    WantedColumns columns;
    row.isPartial ? columns.add(*wanted_) : columns.addAll();
    LEMON_ASSIGN_OR_RETURN(const std::vector<Piece> pieces, columns.read(reader_, row.key, caching_));
    for (const Piece& piece : pieces) row.expiry = std::min(row.expiry, piece.expiry);
    joined_.clear();
    if (!joinPieces(pieces, joined_)) return damagedRow(row.key);
    row.row = joined_;
    return absl::OkStatus();
  }

  const StoreReader& reader_;
  const Caching caching_;
  const ColumnSelection* const wanted_;
  const EntityStore::RowVisitor visit_;
  std::string joined_;
};

}  // namespace

// Edits the loaded rows of a write. A row takes its mutations in runs, each of which lasts until the row is
// not live, so it is unpacked once however they are spread. Only a run's first mutation can create the row,
// and runs start in the write's order, so IDs follow that order wherever slices are cut.
class EntityStore::Slice {
 public:
  Slice(EntityStore& store, const LoggedWrite& write, PendingWrite& pending, RowCounters& counters,
        Batch& batch)
      : store_(store),
        write_(write),
        pending_(pending),
        counters_(counters),
        batch_(batch),
        editor_(write.retention, write.now) {}

  absl::Status apply(const StoreReader& latest) {
    const uint32_t first = pending_.firstUnapplied();
    for (uint32_t i = first; i != pending_.end() && pending_.rowOf(i).isLoaded;
         i = pending_.firstUnapplied()) {
      PendingRow& row = pending_.rowOf(i);
      // What has expired goes first, so that it makes no difference whether the sweep came before.
      const bool isStale = !row.isEdited && (write_.isSweeping || row.isDue(write_.now));
      if (isStale && !pending_.mutation(i).tidies() && !applyOne({}, row)) return damagedRow(row.key);
      const bool isLast = pending_.nextOfRow(i) == pending_.end();
      if (isLast) pending_.markApplied(i);
      if (!(isLast ? applyOne(pending_.mutation(i), row) : applyRun(i, row))) return damagedRow(row.key);
    }
    ExpiryWriter expiries(batch_, counters_.nextExpiry);
    pending_.finishSlice([&](PendingRow& row) {
      row.mayExpire |= editor_.hasPutTimeToLive();
      if (row.head.bytes >= store_.limits_.rowBytes) --counters_.fullRows;
      if (row.head.isWide) --counters_.wideRows;
      row.store(write_.retention, batch_, expiries, edited_);
      if (row.head.bytes >= store_.limits_.rowBytes) ++counters_.fullRows;
      if (row.head.isWide) ++counters_.wideRows;
    });
    for (RegionObserver* observer : store_.observers_) observer->preCommit(write_.position, first, batch_);
    return keyRuns_.writeTo(batch_, latest);
  }

 private:
  // These two return false if the row is damaged.
  bool applyOne(const PackedMutation& mutation, PendingRow& row) {
    edited_.clear();
    if (!editor_.apply(row.cells, mutation, edited_)) return false;
    const bool isUnchanged = mutation.tidies() && !row.head.isWide && edited_ == row.cells &&
                             write_.retention.earliestExpiry(edited_) == row.head.expiry;
    if (isUnchanged) return true;
    record(row, [&] {
      std::vector<Cell> markers;
      std::ranges::copy_if(editor_.cells(), std::back_inserter(markers),
                           [](const Cell& cell) { return cell.family == kMarkerFamily; });
      return markers;
    });
    keepEdited(row, editor_.cellCount());
    return true;
  }

  bool applyRun(uint32_t i, PendingRow& row) {
    if (!unpacked_.unpack(row.cells)) return false;
    do {
      pending_.markApplied(i);
      unpacked_.apply(pending_.mutation(i), editor_);
      record(row, [&] { return unpacked_.cellsOf(kMarkerFamily); });
      i = pending_.nextOfRow(i);
    } while (i != pending_.end() && row.head.isLive());
    edited_.clear();
    unpacked_.packTo(edited_);
    keepEdited(row, unpacked_.size());
    return true;
  }

  void keepEdited(PendingRow& row, size_t cells) const {
    row.cells = edited_;
    row.head.isPlain = cells == row.head.columns;
    row.isEdited = true;
  }

  // Acts on what the editor has just done.
  void record(PendingRow& row, absl::FunctionRef<std::vector<Cell>()> markersNow) {
    RowHead& head = row.head;
    const bool wasLive = head.isLive();
    const bool hadMarkers = head.markers > 0;
    std::span<const CellChange> changes = editor_.changes();
    for (const CellChange& change : changes) {
      (change.family == kMarkerFamily ? head.markers : head.columns) +=
          int{change.after.has_value()} - int{change.before.has_value()};
    }
    if (!wasLive && !head.isLive()) return;
    if (!wasLive) {
      head.id = counters_.nextId++;
      ++counters_.rows;
      keyRuns_.set(head.id, row.key);
    } else {
      store_.lastChangeNear(head.id) = write_.position;
      store_.cache_.invalidate({store_.cacheOwner_, head.id});
    }
    if (!head.isLive()) {
      --counters_.rows;
      keyRuns_.set(head.id, {});
    }
    if (wasLive != head.isLive() && (hadMarkers || head.markers > 0))
      changes = withMarkers(markersNow(), wasLive);
    const RowChange change = {head.id, !wasLive, !head.isLive(), changes, head.isWide && wasLive};
    for (RegionObserver* observer : store_.observers_) observer->postMutate(change, write_.position, batch_);
  }

  // The changes of a row that has just been created or deleted, whose markers come or go with it.
  std::span<const CellChange> withMarkers(const std::vector<Cell>& markers, bool isDeleted) {
    allChanges_.clear();
    std::ranges::copy_if(editor_.changes(), std::back_inserter(allChanges_), [&](const CellChange& change) {
      return change.family != kMarkerFamily || (isDeleted && !change.after);
    });
    for (const Cell& marker : markers) {
      CellChange& change = allChanges_.emplace_back(marker.family, marker.qualifier);
      (isDeleted ? change.before : change.after) = marker.value;
    }
    return allChanges_;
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
  std::vector<CellChange> allChanges_;
};

absl::Status EntityStore::apply(const LoggedWrite& write, const StoreReader& latest, RowCounters& counters,
                                std::string& applied, Batch& batch,
                                absl::FunctionRef<absl::Status()> storeSlice) {
  const bool isResumed = !applied.empty();
  PendingWrite pending(applied);
  LEMON_RETURN_IF_ERROR(pending.parse(write.mutations));
  // A refusal has to come before the first slice, which takes a second reading of the rows.
  if (!isResumed) {
    absl::Status status;
    if (counters.fullRows > 0) status = pending.checkRowSizes(latest, limits_.rowBytes);
    if (counters.wideRows > 1) status.Update(pending.checkWideDeletes(latest, limits_.deletedWideColumns));
    if (!status.ok()) {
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

absl::Status EntityStore::getHeads(const StoreReader& reader, std::span<const std::string_view> keys,
                                   Caching caching, HeadVisitor visit) {
  absl::Status status;
  LEMON_RETURN_IF_ERROR(
      reader.getEach(Space::kRows, keys, caching, [&](size_t i, std::optional<std::string_view> value) {
        if (!value) return visit(keys[i], {}, {});
        const std::optional<RowHead> head = RowHead::read(*value);
        if (!head) status = damagedRow(keys[i]);
        return head && visit(keys[i], *head, *value);
      }));
  return status;
}

absl::Status EntityStore::get(const StoreReader& reader, std::span<const std::string_view> keys,
                              Caching caching, RowVisitor visit, const ColumnSelection* wanted) {
  RowAssembler rows(reader, caching, wanted, visit);
  LEMON_RETURN_IF_ERROR(getHeads(reader, keys, caching, std::bind_front(&RowAssembler::visit, &rows)));
  return rows.status;
}

absl::Status EntityStore::scanHeads(const StoreReader& reader, const KeyRange& range, Caching caching,
                                    HeadVisitor visit, StoreReader::Direction direction) {
  absl::Status status;
  const auto visitValue = [&](std::string_view key, std::string_view value) {
    const std::optional<RowHead> head = RowHead::read(value);
    if (!head) status = damagedRow(key);
    return head && (!head->isLive() || visit(key, *head, value));
  };
  LEMON_RETURN_IF_ERROR(reader.scan(Space::kRows, range, caching, visitValue, direction));
  return status;
}

absl::Status EntityStore::scan(const StoreReader& reader, const KeyRange& range, Caching caching,
                               RowVisitor visit, const ColumnSelection* wanted,
                               StoreReader::Direction direction) {
  RowAssembler rows(reader, caching, wanted, visit);
  LEMON_RETURN_IF_ERROR(
      scanHeads(reader, range, caching, std::bind_front(&RowAssembler::visit, &rows), direction));
  return rows.status;
}

absl::Status EntityStore::getByIds(const StoreReader& reader, std::span<const RowId> ids, RowVisitor visit,
                                   const ColumnSelection* wanted) {
  LEMON_ASSIGN_OR_RETURN(const std::vector<std::string> keys, readKeys(reader, ids));
  const std::vector<std::string_view> views(keys.begin(), keys.end());
  size_t next = 0;
  absl::Status status;
  const auto visitChecked = [&](RowId id, const StoredRow& row) {
    const RowId asked = ids[next++];
    if (row.key.empty() || (id == asked && (row.isPartial || !row.row.empty()))) return visit(asked, row);
    status = dataLoss("ID {} leads to row {}, which does not have it", asked, quotedBriefly(row.key));
    return false;
  };
  LEMON_RETURN_IF_ERROR(get(reader, views, Caching::kBypass, visitChecked, wanted));
  return status;
}

absl::Status EntityStore::fetch(const StoreReader& reader, uint64_t position, std::span<const RowId> ids,
                                ListedRowVisitor visit, const ColumnSelection* wanted) const {
  constexpr size_t kMissesAtOnce = 32;
  static const ColumnSelection kNewest;
  Projector newest(kNewest);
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
    const auto visitAndCache = [&](RowId id, const StoredRow& stored) {
      const KeyedRow row = {stored.key, newest.project(stored).value_or("")};
      if (row.key.empty()) {
        status = dataLoss("the index holds ID {}, and no row has it", id);
        return false;
      }
      std::string listedRow;
      listedRow.reserve(row.key.size() + row.row.size() + 8);
      row.appendTo(listedRow);
      wantsMore = visit(listedRow);
      if (const size_t bytes = listedRow.size() * 9 / 8;
          bytes <= cache_.largestValue() && !stored.isPartial) {
        cache_.insert({cacheOwner_, id}, std::move(listedRow), bytes, position,
                      [&] { return lastChangeNear(id) <= position; });
      }
      return wantsMore;
    };
    LEMON_RETURN_IF_ERROR(getByIds(reader, ids.first(misses), visitAndCache, wanted));
    LEMON_RETURN_IF_ERROR(status);
    ids = ids.subspan(misses);
  }
  return absl::OkStatus();
}

}  // namespace lemon

#include "index/bitmap_index.h"

#include <algorithm>

#include "index/keys.h"
#include "model/layout.h"
#include "region/entity_store.h"

namespace lemon {
namespace {

// No budget counts the buffers that grow to fit a row or a cell, so they are not kept after a large one.
constexpr size_t kMostScratchBytes = 32 << 10;

std::string journalKey(uint64_t position) {
  std::string key(kJournalPrefix);
  appendFixed(key, position);
  return key;
}

const std::pair<uint64_t, std::string>& cacheKey(uint64_t owner, std::string_view key) {
  thread_local std::pair<uint64_t, std::string> reused;
  reused.first = owner;
  reused.second = key;
  return reused;
}

std::vector<Change> recentChanges(const IndexView& view, std::string_view key, uint64_t first) {
  std::vector<Change> changes;
  if (view.frozen != nullptr) view.frozen->read(key, first, view.position, changes);
  view.active->read(key, first, view.position, changes);
  return changes;
}

}  // namespace

// A cached posting holds every change up to its position, and every later one is in the memstores of the
// newest view. A reader patches what it finds and caches the copy; a flush patches what is left.
absl::StatusOr<PostingPointer> IndexView::posting(const std::string& key) const {
  PostingPointer result;
  if (index->postings_.find(cacheKey(index->cacheOwner_, key), position,
                            [&](const PostingPointer& cached) { result = cached; })) {
    const std::vector<Change> changes = recentChanges(*this, key, result->position() + 1);
    if (changes.empty()) return result;
    result = result->patched(changes, changes.back().position());
  } else {
    LEMON_ASSIGN_OR_RETURN(const auto stored, reader.get(Space::kCoprocessor, key));
    LEMON_ASSIGN_OR_RETURN(result, postingFrom(key, stored ? std::string_view(*stored) : ""));
  }
  index->cache(key, result, *active);
  return result;
}

// The store may already hold the frozen memstore's changes. Applying them again does no harm.
absl::StatusOr<PostingPointer> IndexView::postingFrom(std::string_view key, std::string_view stored) const {
  LEMON_ASSIGN_OR_RETURN(PostingPointer flushed, Posting::decode(stored, active->base()));
  const std::vector<Change> changes = recentChanges(*this, key, 0);
  if (changes.empty()) return flushed;
  return flushed->patched(changes, std::max(active->base(), changes.back().position()));
}

BitmapIndex::BitmapIndex(std::vector<IndexRule> rules, PostingCache& postings, FieldCache& fields)
    : postings_(postings), catalog_(fields, std::move(rules)) {}

// Once `active` is frozen, its flush may be past this key, and would leave the posting behind the store.
void BitmapIndex::cache(const std::string& key, const PostingPointer& posting, const Memstore& active) const {
  postings_.insert(cacheKey(cacheOwner_, key), posting, posting->memoryBytes() + 2 * key.size(),
                   posting->position(), [&] { return !active.isFrozen(); });
}

absl::Status BitmapIndex::postOpen(const StoreReader& reader, uint64_t position) {
  active_ = std::make_shared<Memstore>(position);
  LEMON_ASSIGN_OR_RETURN(const auto marker, reader.get(Space::kCoprocessor, kForeignIdsKey));
  mayHaveForeignIds_ = marker.has_value();
  std::vector<RowId> ids;
  bool isWhole = true;
  LEMON_RETURN_IF_ERROR(
      reader.scan(Space::kCoprocessor, prefixRange(kJournalPrefix), StoreReader::Caching::kBypass,
                  [&](std::string_view, std::string_view stored) {
                    ByteReader journal(stored);
                    while (!journal.empty()) {
                      const Change removal(position, offsetOf(ids.emplace_back(journal.varint())), true);
                      for (auto key = journal.sized(); !key.empty(); key = journal.sized()) {
                        active_->add(key, removal);
                      }
                    }
                    active_->commit();
                    return isWhole = journal.ok();
                  }));
  if (!isWhole) return dataLoss("the index's journal is damaged");

  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  constexpr size_t kRowsAtOnce = 1024;
  for (size_t first = 0; first < ids.size(); first += kRowsAtOnce) {
    const auto some = std::span(ids).subspan(first, std::min(kRowsAtOnce, ids.size() - first));
    LEMON_RETURN_IF_ERROR(EntityStore::getByIds(reader, some, [&](RowId id, const KeyedRow& row) {
      forEachPostingKey(catalog_.rules(), id, row.row, [&](std::string_view key) {
        active_->add(key, Change(position, offsetOf(id), false));
      });
      active_->commit();
      return true;
    }));
  }
  return absl::OkStatus();
}

void BitmapIndex::postMutate(const RowChange& change, uint64_t position, Batch& batch) {
  if (change.cells.empty()) return;
  const Change gain(position, offsetOf(change.id), false);
  const Change loss(position, offsetOf(change.id), true);
  appendVarint(journal_, change.id);
  PostingKeyBuilder keys(segmentOf(change.id));
  if (change.isCreated || change.isDeleted) record(keys.liveRows(), change.isCreated ? gain : loss);
  for (const CellChange& cell : change.cells) indexCell(cell, keys, gain, loss);
  appendSized(journal_, {});

  // A column can be new to the shard only if its term of existence is new to the memstore.
  active_->commit([&](size_t added) {
    const auto column = std::ranges::lower_bound(gainedColumns_, added, {}, &GainedColumn::added);
    if (column == gainedColumns_.end() || column->added != added) return;
    catalog_.note(column->cell->family, column->cell->qualifier, position, batch);
  });
  gainedColumns_.clear();
  if (gainedColumns_.capacity() * sizeof(GainedColumn) > kMostScratchBytes) gainedColumns_.shrink_to_fit();
}

void BitmapIndex::indexCell(const CellChange& cell, PostingKeyBuilder& keys, Change gain, Change loss) {
  keys.setColumn(cell.family, cell.qualifier);
  const IndexRule& rule = catalog_.rules().find(cell.family, cell.qualifier);
  std::span<const CellTerm> before;
  std::span<const CellTerm> after;
  if (cell.before) before = oldTerms_.extract(rule, *cell.before);
  if (cell.after) after = newTerms_.extract(rule, *cell.after);
  if (!cell.before) {
    // The term of existence sorts first.
    gainedColumns_.emplace_back(active_->uncommitted(), &cell);
    if (after.empty()) active_->add(keys.term(TermKind::kExists), std::nullopt);
  }
  for (const CellTerm& term : before) {
    if (!std::ranges::binary_search(after, term)) record(keys.term(term.kind, term.value), loss);
  }
  for (const CellTerm& term : after) {
    if (!std::ranges::binary_search(before, term)) record(keys.term(term.kind, term.value), gain);
  }
  if (cell.before && cell.before->size() > kMostScratchBytes) oldTerms_ = {};
  if (cell.after && cell.after->size() > kMostScratchBytes) newTerms_ = {};
}

inline void BitmapIndex::record(std::string_view key, Change change) {
  if (change.isRemoval()) appendSized(journal_, key);
  active_->add(key, change);
}

void BitmapIndex::preCommit(uint64_t position, uint32_t slice, Batch& batch) {
  if (journal_.empty()) return;
  std::string key = journalKey(position);
  appendFixed(key, slice);
  batch.put(Space::kCoprocessor, key, std::exchange(journal_, {}));
}

void BitmapIndex::preFlush(uint64_t position) {
  if (frozen_ != nullptr) return;
  frozen_ = std::exchange(active_, std::make_shared<Memstore>(position));
  frozen_->freeze();
}

absl::Status BitmapIndex::flush(Store& store) {
  // Small enough that the applier's writes never wait long behind one.
  constexpr size_t kBatchBytes = 256 << 10;
  std::vector<std::string_view> keys = frozen_->keys();
  if (keys.empty()) return absl::OkStatus();
  std::ranges::sort(keys);
  const uint64_t end = active_->base();
  Batch batch(store);
  DeltaEncoder encoder;
  std::vector<Change> changes;
  for (const std::string_view key : keys) {
    changes.clear();
    frozen_->read(key, 0, end, changes);
    if (changes.empty()) continue;

    PostingPointer cached;
    postings_.find(cacheKey(cacheOwner_, key), end, [&](const PostingPointer& posting) { cached = posting; });
    if (cached != nullptr && cached->position() < changes.back().position()) {
      const auto missing = std::ranges::upper_bound(changes, cached->position(), {}, &Change::position);
      cache(std::string(key), cached->patched({missing, changes.end()}, end), *active_);
    }

    batch.merge(Space::kCoprocessor, key, encoder.encode(changes));
    if (batch.memtableBytes() >= kBatchBytes) LEMON_RETURN_IF_ERROR(store.write(batch));
  }
  batch.removeRange(Space::kCoprocessor, {journalKey(0), journalKey(end + 1)});
  return store.write(batch);
}

void BitmapIndex::postFlush() { frozen_.reset(); }

size_t BitmapIndex::memoryBytes() const {
  return active_->memoryBytes() + (frozen_ != nullptr ? frozen_->memoryBytes() : 0);
}

IndexView BitmapIndex::view(StoreReader snapshot, uint64_t position, RowId nextId) const {
  return {this, std::move(snapshot), position, nextId, frozen_, active_};
}

void forEachPostingKey(const RuleBook& rules, RowId id, std::string_view row,
                       absl::FunctionRef<void(std::string_view)> visit) {
  if (row.empty()) return;
  PostingKeyBuilder keys(segmentOf(id));
  visit(keys.liveRows());
  TermExtractor extractor;
  std::optional<Cell> newest;
  for (CellReader reader(row); reader.next();) {
    if (newest && compareColumns(*newest, reader.cell()) == 0) continue;
    const Cell& cell = newest.emplace(reader.cell());
    keys.setColumn(cell.family, cell.qualifier);
    for (const CellTerm& term : extractor.extract(rules.find(cell.family, cell.qualifier), cell.value)) {
      visit(keys.term(term.kind, term.value));
    }
  }
}

}  // namespace lemon

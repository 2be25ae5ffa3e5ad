#pragma once

#include <absl/container/flat_hash_set.h>

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/cache.h"
#include "index/change_log.h"
#include "index/field_catalog.h"
#include "index/index_rules.h"
#include "index/memstore.h"
#include "index/number_block.h"
#include "index/posting.h"
#include "index/terms.h"
#include "index/written_columns.h"
#include "region/region_observer.h"

namespace lemon {

// By owner and posting key: a NumberBlock under a key of numbers, and otherwise a Posting.
using PostingCache = Cache<std::pair<uint64_t, std::string>, std::shared_ptr<const void>>;

class BitmapIndex;

// A column as one view's index has it.
struct IndexedColumn : ColumnName {
  // A posting key of the column.
  std::string key(Segment segment, TermKind kind, std::string_view value = {}) const;

  const IndexRule* rule;  // It lives as long as the view.
  std::string prefix;     // Of its keys in segment 0.
};

// The index as it was after one log entry. Immutable and thread-safe.
struct IndexView {
  // The rows of the key's segment that have its term: what is stored or cached, with the memstores laid over
  // it.
  absl::StatusOr<PostingPointer> posting(const std::string& key) const;
  // The same, from a stored value that the caller has read, and past the cache.
  absl::StatusOr<PostingPointer> postingFrom(std::string_view key, std::string_view stored) const;
  // The ordinals of a typed column in one block.
  absl::StatusOr<NumberBlockPointer> numbers(const IndexedColumn& column, Segment segment,
                                             unsigned block) const;
  absl::StatusOr<NumberBlockPointer> numbersFrom(std::string_view key, std::string_view stored) const;

  // Appends the key's changes in the memstores from position `first` on, oldest first.
  template <typename Edit>
  void readChanges(std::string_view key, uint64_t first, std::vector<Edit>& changes) const {
    if (frozen != nullptr) frozen->read(key, first, position, changes);
    active->read(key, first, position, changes);
  }

  // The columns that a field means, of those that the shard has ever stored.
  absl::StatusOr<std::vector<IndexedColumn>> columnsOf(const FieldName& field) const;
  IndexedColumn column(ColumnName name) const;

  Segment segmentCount() const { return nextId == 0 ? 0 : segmentOf(nextId - 1) + 1; }

  const BitmapIndex* index;
  StoreReader reader;
  uint64_t position;
  RowId nextId;
  std::shared_ptr<const Memstore> frozen;  // Being flushed, or null.
  std::shared_ptr<const Memstore> active;
  std::shared_ptr<const IndexRules> rules;

 private:
  template <typename Rows>
  absl::StatusOr<std::shared_ptr<const Rows>> read(const std::string& key) const;
};

// The coprocessor that keeps a shard's index region: terms into the memstore at put, Roaring bitmaps at
// flush, and PostingMerger at compaction.
class BitmapIndex : public RegionObserver {
 public:
  BitmapIndex(PostingCache& postings, FieldCache& fields);

  // Called between hooks, or before them. Changes of rows keep the terms of both versions.
  void setRules(RuleVersions rules);
  const RuleVersions& rules() const { return rules_; }

  // These two stand in for postMutate() in an entry that builds the index of the next rules.
  // Gives a stored row the terms that only the next rules call for, and counts it among the live rows.
  void backfill(RowId id, std::string_view row, uint64_t position, Batch& batch);
  // Takes an ID that no row has out of the live rows.
  void dropId(RowId id, uint64_t position);

  absl::Status postOpen(const StoreReader& reader, uint64_t position) override;
  void postMutate(const RowChange& change, uint64_t position, Batch& batch) override;
  void preCommit(uint64_t position, uint32_t slice, Batch& batch) override;
  void preFlush(uint64_t position) override;
  absl::Status flush(Store& store) override;
  void postFlush() override;
  size_t memoryBytes() const override;

  // Called between hooks, with a snapshot that has the entry at `position` and no later one.
  IndexView view(StoreReader snapshot, uint64_t position, RowId nextId) const;

  const FieldCatalog& catalog() const { return catalog_; }
  const ChangeLog& changeLog() const { return changeLog_; }
  // Whether the store had any when it opened. Cached postings keep them after a purge. See foreign_ids.h.
  bool mayHaveForeignIds() const { return mayHaveForeignIds_; }

 private:
  friend struct IndexView;

  void indexCell(const CellChange& cell, WrittenColumns::Column& column, Change gain, Batch& batch);
  void record(std::string_view key, Change change);
  void addRow(RowId id, std::string_view row, const IndexRules& rules, const IndexRules* unlessIn,
              uint64_t position);
  template <typename Rows>
  void cache(const std::string& key, const std::shared_ptr<const Rows>& rows, const Memstore& active) const;
  template <typename Rows>
  void readFrozen(std::string_view key, std::vector<typename Rows::Edit>& changes) const;

  PostingCache& postings_;
  const uint64_t cacheOwner_ = newCacheOwner();
  FieldCatalog catalog_;
  ChangeLog changeLog_;
  RuleVersions rules_;
  // The memstore may know terms of the next rules whose columns the catalog lacks under their new names.
  bool mayLackNames_ = false;
  absl::flat_hash_set<std::string> backfilledColumns_;  // In this entry.
  bool mayHaveForeignIds_ = false;
  std::shared_ptr<Memstore> frozen_;
  std::shared_ptr<Memstore> active_;

  // What the slice being applied has changed, so that a restart can rebuild the memstore: for each row its
  // ID and the keys that it lost.
  std::string journal_;
  WrittenColumns columns_;
  TermExtractor oldTerms_;
  TermExtractor newTerms_;
};

// Calls visit(key, ordinal) for each posting that a stored row belongs in, with an ordinal where the key is
// of numbers. It leaves out the columns whose generation is the same in `unlessIn`.
void forEachPostingKey(const IndexRules& rules, RowId id, std::string_view row,
                       absl::FunctionRef<void(std::string_view, std::optional<Ordinal>)> visit,
                       const IndexRules* unlessIn = nullptr);

}  // namespace lemon

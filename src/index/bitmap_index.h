#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/cache.h"
#include "index/field_catalog.h"
#include "index/memstore.h"
#include "index/number_block.h"
#include "index/posting.h"
#include "index/terms.h"
#include "region/region_observer.h"

namespace lemon {

// By owner and posting key.
using PostingCache = Cache<std::pair<uint64_t, std::string>, PostingPointer>;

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
};

// The coprocessor that keeps a shard's index region: terms into the memstore at put, Roaring bitmaps at
// flush, and PostingMerger at compaction.
class BitmapIndex : public RegionObserver {
 public:
  BitmapIndex(std::vector<IndexRule> rules, PostingCache& postings, FieldCache& fields);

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
  // Whether the store had any when it opened. Cached postings keep them after a purge. See foreign_ids.h.
  bool mayHaveForeignIds() const { return mayHaveForeignIds_; }

 private:
  friend struct IndexView;

  // A column that the current row did not have, and the memstore's number for adding its term of existence.
  struct GainedColumn {
    size_t added;
    const CellChange* cell;
  };

  void indexCell(const CellChange& cell, PostingKeyBuilder& keys, Change gain, Change loss);
  void record(std::string_view key, Change change);
  void cache(const std::string& key, const PostingPointer& posting, const Memstore& active) const;

  PostingCache& postings_;
  const uint64_t cacheOwner_ = newCacheOwner();
  FieldCatalog catalog_;
  bool mayHaveForeignIds_ = false;
  std::shared_ptr<Memstore> frozen_;
  std::shared_ptr<Memstore> active_;

  // What the slice being applied has changed, so that a restart can rebuild the memstore: for each row its
  // ID and the keys that it lost.
  std::string journal_;
  std::vector<GainedColumn> gainedColumns_;
  TermExtractor oldTerms_;
  TermExtractor newTerms_;
};

// Calls visit(key) for each posting that a stored row belongs in.
void forEachPostingKey(const RuleBook& rules, RowId id, std::string_view row,
                       absl::FunctionRef<void(std::string_view)> visit);

}  // namespace lemon

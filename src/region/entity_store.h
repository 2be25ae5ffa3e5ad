#pragma once

#include <lemon/read.h>

#include <array>
#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "base/cache.h"
#include "base/thread_pool.h"
#include "model/limits.h"
#include "model/mutation.h"
#include "region/row_head.h"
#include "region/store.h"

namespace lemon {

// Plain rows with their keys, as a reply lists them, by owner and ID.
using RowCache = Cache<std::pair<uint64_t, RowId>, std::string>;

// What the entity regions count. The shard stores it with each write.
struct RowCounters {
  RowId nextId = 0;
  uint64_t rows = 0;
  // After a split these two may be too high.
  uint64_t fullRows = 0;  // That have reached the limit of a row.
  uint64_t wideRows = 0;
  int64_t nextExpiry = kNever;  // No later than the expiry queue's first entry. It is not stored.
};

struct WriteLimits {
  // The index cannot be flushed within a write, so one may delete only so many columns of several wide rows.
  static constexpr uint64_t kMaxDeletedWideColumns = 5'000'000;

  size_t sliceBytes;  // Of stored rows in memory at once. Each thread that reads may add one row.
  size_t rowBytes = kMaxRowBytes;
  uint64_t deletedWideColumns = kMaxDeletedWideColumns;
};

// The checked mutations of a log entry.
struct LoggedWrite {
  std::string_view mutations;
  const Retention& retention;
  int64_t now;
  uint64_t position;
  bool isSweeping = false;  // Some rows may not follow the retention yet.
};

// The rows of a shard's entity regions, under their keys, with their IDs. It knows nothing of bitmaps.
// One thread applies, while any number read.
class EntityStore {
 public:
  // The visitors return whether to go on. What they are given is valid only during the call.
  using RowVisitor = absl::FunctionRef<bool(RowId id, const StoredRow& row)>;
  using HeadVisitor =
      absl::FunctionRef<bool(std::string_view key, const RowHead& head, std::string_view cells)>;
  using ListedRowVisitor = absl::FunctionRef<bool(std::string_view listedRow)>;

  EntityStore(RowCache& cache, ThreadPool& pool, std::vector<RegionObserver*> observers, WriteLimits limits)
      : cache_(cache), pool_(pool), observers_(std::move(observers)), limits_(limits) {}

  // Adds to `batch` what the mutations change, as if in their order, and runs the hooks. OutOfRange means
  // that they are refused and nothing has happened; after any other failure the shard must stop applying.
  //
  // After each slice but the last, `storeSlice` has to write `batch` together with `counters` and `applied`.
  // A call with those resumes the write, and ends the same. `applied` is empty before and after a whole
  // write.
  absl::Status apply(const LoggedWrite& write, const StoreReader& latest, RowCounters& counters,
                     std::string& applied, Batch& batch, absl::FunctionRef<absl::Status()> storeSlice);

  const WriteLimits& limits() const { return limits_; }

  // These three visit live rows with all that is stored of them: old versions, markers and expired cells. Of
  // a wide row they may leave out the columns that `wanted` does not select. Visits every key, with an empty
  // row where there is none.
  static absl::Status get(const StoreReader& reader, std::span<const std::string_view> keys,
                          StoreReader::Caching caching, RowVisitor visit,
                          const ColumnSelection* wanted = nullptr);
  static absl::Status scan(const StoreReader& reader, const KeyRange& range, StoreReader::Caching caching,
                           RowVisitor visit, const ColumnSelection* wanted = nullptr,
                           StoreReader::Direction direction = StoreReader::Direction::kForward);
  // Visits the rows of ascending IDs, past the cache, with an empty key and row for a deleted one.
  static absl::Status getByIds(const StoreReader& reader, std::span<const RowId> ids, RowVisitor visit,
                               const ColumnSelection* wanted = nullptr);

  // Visits every key with what Space::kRows has, which is an empty head where that is nothing.
  static absl::Status getHeads(const StoreReader& reader, std::span<const std::string_view> keys,
                               StoreReader::Caching caching, HeadVisitor visit);

  // The same for the live rows of a range.
  static absl::Status scanHeads(const StoreReader& reader, const KeyRange& range,
                                StoreReader::Caching caching, HeadVisitor visit,
                                StoreReader::Direction direction = StoreReader::Direction::kForward);

  // Visits the newest versions in the rows of ascending IDs, all live in `reader`, which is a snapshot at
  // `position`.
  absl::Status fetch(const StoreReader& reader, uint64_t position, std::span<const RowId> ids,
                     ListedRowVisitor visit, const ColumnSelection* wanted = nullptr) const;

 private:
  class Slice;

  std::atomic<uint64_t>& lastChangeNear(RowId id) const { return lastChanges_[id % lastChanges_.size()]; }

  RowCache& cache_;
  ThreadPool& pool_;
  const uint64_t cacheOwner_ = newCacheOwner();
  const std::vector<RegionObserver*> observers_;
  const WriteLimits limits_;
  // The position of the last change to any row of a class of IDs. It keeps stale rows out of the cache.
  mutable std::array<std::atomic<uint64_t>, 1024> lastChanges_{};
};

}  // namespace lemon

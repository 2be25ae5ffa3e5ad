#pragma once

#include <cstdint>
#include <span>

#include "model/row_editor.h"
#include "region/store.h"

namespace lemon {

// Numbers a shard's rows from 0, in the order of their creation. A deleted row's ID is never used again.
using RowId = uint64_t;

// A row's markers count among its cells only while it is live.
struct RowChange {
  RowId id;
  bool isCreated;
  bool isDeleted;
  std::span<const CellChange> cells;
  bool isWide = false;  // Reading all of it would cost much more than these cells.
};

// A coprocessor's hooks into a shard's entity regions. It keeps its data in Space::kCoprocessor, where its
// Merger is the hook into compaction. The hooks run one at a time, except for flush(). They must be
// deterministic, because a restart runs them again.
class RegionObserver {
 public:
  virtual ~RegionObserver() = default;

  // The shard has opened, with the rows as they were after the log entry at `position`, and perhaps some
  // slices of the next.
  virtual absl::Status postOpen(const StoreReader& reader, uint64_t position) = 0;

  // The entry at `position` has changed a row. What goes into `batch` is stored atomically with the row.
  virtual void postMutate(const RowChange& change, uint64_t position, Batch& batch) = 0;

  // A slice of the entry has no more changes. An entry's slices have ascending numbers, also across a
  // restart.
  virtual void preCommit(uint64_t position, uint32_t slice, Batch& batch) = 0;

  // Sets aside what is in memory, which reaches up to `position`.
  virtual void preFlush(uint64_t position) = 0;

  // Writes out what was set aside, while later entries are applied. After a failure the flush starts over.
  virtual absl::Status flush(Store& store) = 0;

  // Lets go of what was written out.
  virtual void postFlush() = 0;

  // What a flush would free.
  virtual size_t memoryBytes() const = 0;
};

}  // namespace lemon

#pragma once

#include "base/clock.h"
#include "base/thread_pool.h"
#include "index/bitmap_index.h"
#include "region/entity_store.h"
#include "region/store.h"

namespace lemon {

// What all shards of a process share, within one memory budget. It outlives them.
struct ShardResources {
  // A null `fileSystem` is the real one.
  explicit ShardResources(size_t memoryBytes, rocksdb::Env* fileSystem = nullptr,
                          WallClock wallClock = systemMillis);

  const size_t writeBufferBytes;  // For all memtables and memstores.
  const WallClock clock;
  const StoreEnvironment stores;
  RowCache rows;
  PostingCache postings;
  FieldCache fields;
  ThreadPool workers;  // One a core, for large jobs to spread over.
};

}  // namespace lemon

#include "shard/shard_resources.h"

namespace lemon {

// The shares are ceilings that are seldom all reached at once, so they add up to a little more than all.
ShardResources::ShardResources(size_t memoryBytes, rocksdb::Env* fileSystem, WallClock wallClock)
    : writeBufferBytes(memoryBytes / 100 * 28),
      clock(std::move(wallClock)),
      stores(memoryBytes / 100 * 14, writeBufferBytes, fileSystem),
      rows(memoryBytes / 100 * 28),
      postings(memoryBytes / 100 * 22),
      fields(memoryBytes / 100),
      columns(memoryBytes / 100 * 8),
      queries(memoryBytes / 100 * 10, memoryBytes / 100 * 14),
      workers(std::max(1U, std::thread::hardware_concurrency())) {}

}  // namespace lemon

#include "shard/shard_resources.h"

namespace lemon {

// The shares add up to less than all, which leaves room for requests and for the allocator's waste.
ShardResources::ShardResources(size_t memoryBytes, rocksdb::Env* fileSystem, WallClock wallClock)
    : writeBufferBytes(memoryBytes / 100 * 28),
      clock(std::move(wallClock)),
      stores(memoryBytes / 100 * 14, writeBufferBytes, fileSystem),
      rows(memoryBytes / 100 * 28),
      postings(memoryBytes / 100 * 22),
      fields(memoryBytes / 100),
      workers(std::max(1U, std::thread::hardware_concurrency())) {}

}  // namespace lemon

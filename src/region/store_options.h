#pragma once

#include <rocksdb/db.h>

#include "region/store.h"

// How RocksDB is set up. For source files that call RocksDB.
namespace lemon {

// What every database of ours has: messages in our log, and no preallocated files.
rocksdb::DBOptions databaseOptions(rocksdb::Env* env);

// In the order of Space.
std::vector<rocksdb::ColumnFamilyDescriptor> spaceOptions(const StoreEnvironment& environment,
                                                          std::shared_ptr<const Merger> merger);

}  // namespace lemon

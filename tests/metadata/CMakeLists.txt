lemon_test(metadata SOURCES metadata_store_test.cc LIBRARIES lemon_metadata RocksDB::rocksdb-shared)

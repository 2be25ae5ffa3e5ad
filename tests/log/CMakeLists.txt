lemon_test(log SOURCES log_test.cc LIBRARIES lemon_log RocksDB::rocksdb-shared)

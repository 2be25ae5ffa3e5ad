lemon_test(shard SOURCES flusher_test.cc shard_test.cc slice_test.cc split_test.cc LIBRARIES lemon_shard)

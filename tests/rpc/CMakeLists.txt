lemon_test(rpc SOURCES count_batcher_test.cc LIBRARIES lemon_rpc)

lemon_test(index SOURCES bitmap_index_test.cc number_block_test.cc posting_test.cc terms_test.cc LIBRARIES lemon_index)

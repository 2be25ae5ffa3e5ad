lemon_test(filter SOURCES comparison_test.cc filter_run_test.cc parser_test.cc LIBRARIES lemon_filter)

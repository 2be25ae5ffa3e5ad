lemon_test(analytics SOURCES analytics_model_test.cc analytics_test.cc LIBRARIES lemon_rpc lemon_client spdlog::spdlog)
lemon_test(coordinator SOURCES admin_test.cc model_test.cc query_test.cc recovery_test.cc row_update_test.cc table_test.cc
           data_model_test.cc segment_test.cc
           LIBRARIES lemon_rpc lemon_client hwy::hwy spdlog::spdlog)
lemon_test(ranges SOURCES range_model_test.cc range_test.cc LIBRARIES lemon_rpc lemon_client hwy::hwy spdlog::spdlog)

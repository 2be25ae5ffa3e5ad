add_library(lemon_test_cluster STATIC test_cluster.cc trial.cc workload.cc)
target_link_libraries(lemon_test_cluster PUBLIC lemon_client lemon_test_support)
add_dependencies(lemon_test_cluster lemon lemond)

lemon_test(cluster SOURCES analytics_test.cc
           admin_test.cc cells_test.cc commands_test.cc failure_test.cc growth_test.cc query_test.cc
                           rule_change_test.cc segment_test.cc workload_test.cc
           LIBRARIES lemon_test_cluster lemon_metadata lemon_wire)

add_executable(soak soak.cc)
target_link_libraries(soak PRIVATE lemon_test_cluster CLI11::CLI11)

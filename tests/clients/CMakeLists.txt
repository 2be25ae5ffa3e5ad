# These need conda-forge, so ctest does not know them: ./dev test-clients runs them.
add_executable(clients_test clients_test.cc)
target_link_libraries(clients_test PRIVATE lemon_test_cluster GTest::gmock_main)

add_library(lemon_test_support STATIC process.cc zookeeper.cc)
target_include_directories(lemon_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(lemon_test_support PRIVATE LEMON_BIN_DIR="${PROJECT_BINARY_DIR}/bin"
                                                      LEMON_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(lemon_test_support PUBLIC lemon_base GTest::gmock)

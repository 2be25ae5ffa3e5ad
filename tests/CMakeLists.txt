find_package(GTest CONFIG REQUIRED)
include(GoogleTest)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_subdirectory(support)

# One test program a folder: lemon_test(NAME SOURCES ... LIBRARIES ...) builds NAME_test.
function(lemon_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${ARG_LIBRARIES} lemon_test_support GTest::gmock_main)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(base)
add_subdirectory(model)
add_subdirectory(query)
add_subdirectory(import)
add_subdirectory(cli)
add_subdirectory(e2e/cli)
add_subdirectory(bench)

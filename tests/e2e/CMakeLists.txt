lemon_test(server SOURCES server_test.cc LIBRARIES lemon_client lemon_wire)
add_dependencies(server_test lemond)

# A program outside the project, in C++17, built against an installed copy of the client and run.
target_compile_definitions(server_test PRIVATE LEMON_BUILD_DIR="${PROJECT_BINARY_DIR}"
                                               LEMON_EXAMPLE_DIR="${PROJECT_SOURCE_DIR}/docs/examples/cpp")
add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples/cpp example EXCLUDE_FROM_ALL)

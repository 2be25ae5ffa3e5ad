find_library(JEMALLOC_LIBRARY jemalloc REQUIRED)

add_executable(lemond main.cc)
target_link_libraries(lemond PRIVATE -Wl,--no-as-needed ${JEMALLOC_LIBRARY} lemon_rpc lemon_thrift CLI11::CLI11 spdlog::spdlog)
install(TARGETS lemond)

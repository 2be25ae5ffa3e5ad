lemon_library(master placement.cc)
target_link_libraries(lemon_master PUBLIC lemon_replication PRIVATE spdlog::spdlog)

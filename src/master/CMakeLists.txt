lemon_library(master master.cc table.cc)
target_link_libraries(lemon_master PUBLIC lemon_replication lemon_metadata PRIVATE spdlog::spdlog)

lemon_library(replication region_server.cc replica.cc)
target_link_libraries(lemon_replication PUBLIC lemon_shard lemon_log PRIVATE spdlog::spdlog)

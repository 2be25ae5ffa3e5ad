lemon_library(replication peer.cc)
target_link_libraries(lemon_replication PUBLIC lemon_shard lemon_log lemon_metadata PRIVATE spdlog::spdlog)

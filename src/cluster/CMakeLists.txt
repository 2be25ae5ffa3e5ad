lemon_library(cluster cluster.cc cluster_map.cc membership.cc)
target_link_libraries(lemon_cluster PUBLIC lemon_metadata lemon_wire PRIVATE spdlog::spdlog)

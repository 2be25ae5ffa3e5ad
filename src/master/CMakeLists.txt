lemon_library(master administrator.cc master.cc placement.cc splits.cc survey.cc)
target_link_libraries(lemon_master PUBLIC lemon_replication PRIVATE spdlog::spdlog)

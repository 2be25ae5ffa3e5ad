lemon_library(shard applier.cc flusher.cc row_scan.cc shard.cc shard_resources.cc shard_view.cc split.cc index_build.cc)
target_link_libraries(lemon_shard PUBLIC lemon_index lemon_wire PRIVATE spdlog::spdlog)

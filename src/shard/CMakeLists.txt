lemon_library(shard applier.cc filter_candidates.cc flusher.cc index_build.cc row_scan.cc shard.cc
              shard_resources.cc shard_view.cc split.cc)
target_link_libraries(lemon_shard PUBLIC lemon_filter lemon_index lemon_wire PRIVATE spdlog::spdlog)

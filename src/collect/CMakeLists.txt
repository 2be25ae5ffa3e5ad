lemon_library(collect field_source.cc group_table.cc grouping.cc interval.cc ranked_rows.cc segment_values.cc
              shortlist.cc sort_value.cc top.cc value.cc value_column.cc)
target_link_libraries(lemon_collect PUBLIC lemon_shard absl::time)

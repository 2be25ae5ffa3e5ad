lemon_library(metadata data_folder.cc local_store.cc)
target_link_libraries(lemon_metadata PUBLIC lemon_base PRIVATE lemon_region)

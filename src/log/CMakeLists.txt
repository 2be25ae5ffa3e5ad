lemon_library(log log.cc log_file.cc)
target_link_libraries(lemon_log PUBLIC lemon_base PRIVATE lemon_region)

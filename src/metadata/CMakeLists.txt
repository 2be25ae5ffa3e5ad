find_library(ZOOKEEPER_LIBRARY zookeeper_mt REQUIRED)
lemon_library(metadata data_folder.cc local_store.cc metadata_store.cc zookeeper_session.cc zookeeper_store.cc)
target_compile_definitions(lemon_metadata PRIVATE THREADED)
target_link_libraries(lemon_metadata PUBLIC lemon_base PRIVATE lemon_region spdlog::spdlog ${ZOOKEEPER_LIBRARY})

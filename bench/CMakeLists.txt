add_library(lemon_events STATIC events/match_counter.cc events/queries.cc events/rows.cc events/workload.cc)
target_include_directories(lemon_events PUBLIC ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(lemon_events PUBLIC fmt::fmt)

add_executable(generate_events events/main.cc)
target_link_libraries(generate_events PRIVATE lemon_events CLI11::CLI11)

add_library(lemon_profiles STATIC profiles/queries.cc profiles/rows.cc profiles/workload.cc)
target_include_directories(lemon_profiles PUBLIC ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(lemon_profiles PUBLIC fmt::fmt)

add_executable(generate_profiles profiles/main.cc)
target_link_libraries(generate_profiles PRIVATE lemon_profiles CLI11::CLI11)

add_executable(send_updates send_updates.cc)
target_link_libraries(send_updates PRIVATE lemon_client CLI11::CLI11 fmt::fmt simdjson::simdjson Threads::Threads)

add_executable(time_calls calls/client.cc calls/main.cc calls/operations.cc)
target_link_libraries(time_calls PRIVATE lemon_client lemon_events lemon_idl CLI11::CLI11 Threads::Threads)

lemon_test(bench SOURCES events_test.cc profiles_test.cc LIBRARIES lemon_events lemon_profiles lemon_query)

lemon_test(bench SOURCES events_test.cc LIBRARIES lemon_events lemon_query)

lemon_test(query SOURCES parser_test.cc round_trip_test.cc syntax_error_test.cc LIBRARIES lemon_query)

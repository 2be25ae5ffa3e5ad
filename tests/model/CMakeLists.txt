lemon_test(model SOURCES mutation_test.cc schema_test.cc typed_value_test.cc LIBRARIES lemon_model)

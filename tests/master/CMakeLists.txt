lemon_test(master SOURCES placement_test.cc LIBRARIES lemon_master)

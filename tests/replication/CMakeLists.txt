lemon_test(replication SOURCES auditor.cc simulated_metadata.cc simulated_server.cc simulation.cc simulation_test.cc
           LIBRARIES lemon_master lemon_replication)

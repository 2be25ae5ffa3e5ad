lemon_library(rpc rpc_server.cc)
target_link_libraries(lemon_rpc PUBLIC lemon_coordinator PRIVATE gRPC::grpc++_reflection spdlog::spdlog)

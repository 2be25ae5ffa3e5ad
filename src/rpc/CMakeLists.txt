# gRPC serves health checks by itself, but reflection can describe them only from their messages.
set(health grpc/health/v1/health)
find_path(GRPC_PROTO_ROOT ${health}.proto PATHS /usr/share/grpc-proto REQUIRED)
add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/generated/${health}.pb.cc
  COMMAND protobuf::protoc -I ${GRPC_PROTO_ROOT} --cpp_out ${PROJECT_BINARY_DIR}/generated ${health}.proto)

lemon_library(rpc rpc_server.cc ${PROJECT_BINARY_DIR}/generated/${health}.pb.cc)
target_link_libraries(lemon_rpc PUBLIC lemon_coordinator PRIVATE gRPC::grpc++_reflection spdlog::spdlog)

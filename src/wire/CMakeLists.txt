set(proto_root ${PROJECT_SOURCE_DIR}/proto)
set(generated_root ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated_root})

set(protos lemon/api.proto lemon/storage.proto)
set(services lemon/api.proto)
list(TRANSFORM protos REPLACE "(.*)\\.proto" "${generated_root}/\\1.pb.cc" OUTPUT_VARIABLE message_sources)
list(TRANSFORM services REPLACE "(.*)\\.proto" "${generated_root}/\\1.grpc.pb.cc" OUTPUT_VARIABLE service_sources)
list(TRANSFORM protos PREPEND ${proto_root}/ OUTPUT_VARIABLE proto_paths)
add_custom_command(
  OUTPUT ${message_sources} ${service_sources}
  COMMAND protobuf::protoc -I . --cpp_out ${generated_root} ${protos}
  COMMAND protobuf::protoc -I . --grpc_out ${generated_root}
          --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${services}
  WORKING_DIRECTORY ${proto_root}
  DEPENDS ${proto_paths})

lemon_library(wire convert.cc ${message_sources} ${service_sources})
target_include_directories(lemon_wire SYSTEM PUBLIC $<BUILD_INTERFACE:${generated_root}>)
target_link_libraries(lemon_wire PUBLIC lemon_model protobuf::libprotobuf gRPC::grpc++)

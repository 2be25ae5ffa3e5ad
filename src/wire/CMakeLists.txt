set(LEMON_GENERATED ${PROJECT_BINARY_DIR}/generated CACHE INTERNAL "")
file(MAKE_DIRECTORY ${LEMON_GENERATED})

# Compiles .proto files below ROOT, and sets `sources` to the results.
function(lemon_generate sources)
  cmake_parse_arguments(ARG "" ROOT "MESSAGES;SERVICES" ${ARGN})
  set(protos ${ARG_MESSAGES} ${ARG_SERVICES})
  list(TRANSFORM protos REPLACE "(.*)\\.proto" "${LEMON_GENERATED}/\\1.pb.cc" OUTPUT_VARIABLE messages)
  list(TRANSFORM ARG_SERVICES REPLACE "(.*)\\.proto" "${LEMON_GENERATED}/\\1.grpc.pb.cc" OUTPUT_VARIABLE services)
  list(TRANSFORM protos PREPEND ${ARG_ROOT}/ OUTPUT_VARIABLE paths)
  set(headers ${messages} ${services})
  list(TRANSFORM headers REPLACE "\\.cc$" ".h")
  add_custom_command(
    OUTPUT ${messages} ${services} ${headers}
    COMMAND protobuf::protoc -I . --cpp_out ${LEMON_GENERATED} ${protos}
    COMMAND protobuf::protoc -I . --grpc_out ${LEMON_GENERATED}
            --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin> ${ARG_SERVICES}
    WORKING_DIRECTORY ${ARG_ROOT}
    DEPENDS ${paths})
  set(${sources} ${messages} ${services} PARENT_SCOPE)
endfunction()

lemon_generate(generated ROOT ${PROJECT_SOURCE_DIR}/proto MESSAGES lemon/storage.proto
               SERVICES lemon/api.proto lemon/cluster.proto)
lemon_library(wire convert.cc ${generated})
target_include_directories(lemon_wire SYSTEM PUBLIC $<BUILD_INTERFACE:${LEMON_GENERATED}>)
target_link_libraries(lemon_wire PUBLIC lemon_model protobuf::libprotobuf gRPC::grpc++)

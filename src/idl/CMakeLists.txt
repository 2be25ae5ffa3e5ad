find_program(THRIFT_COMPILER thrift REQUIRED)
pkg_check_modules(thrift REQUIRED IMPORTED_TARGET thrift)

# Compiles proto/NAME.thrift into the library lemon_NAME_idl, whose header is <idl/SERVICE.h>.
function(lemon_generate_idl name service)
  set(folder ${LEMON_GENERATED}/idl)
  set(sources ${folder}/${name}_types.cpp ${folder}/${service}.cpp)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${sources} ${folder}/${name}_types.h ${folder}/${service}.h
    COMMAND ${THRIFT_COMPILER} --gen cpp:no_skeleton,no_default_operators,moveable_types -out ${folder}
            ${PROJECT_SOURCE_DIR}/proto/${name}.thrift
    DEPENDS ${PROJECT_SOURCE_DIR}/proto/${name}.thrift)
  # The service's file is long, and the time of a call goes to the types' file.
  set_source_files_properties(${folder}/${service}.cpp PROPERTIES COMPILE_OPTIONS "-Og;-g0")
  add_library(lemon_${name}_idl STATIC ${sources})
  target_compile_options(lemon_${name}_idl PRIVATE -w)
  target_include_directories(lemon_${name}_idl SYSTEM PUBLIC ${LEMON_GENERATED})
  target_link_libraries(lemon_${name}_idl PUBLIC PkgConfig::thrift)
endfunction()

lemon_generate_idl(hbase Hbase)
lemon_generate_idl(lemon Lemon)
target_link_libraries(lemon_lemon_idl PUBLIC lemon_hbase_idl)

lemon_library(idl dial.cc families.cc)
target_link_libraries(lemon_idl PUBLIC lemon_hbase_idl PRIVATE absl::strings)

cmake_minimum_required(VERSION 3.25)
project(people CXX)

if(NOT TARGET lemon::client)
  find_package(lemon REQUIRED)
endif()
add_executable(people people.cc)
target_link_libraries(people PRIVATE lemon::client)

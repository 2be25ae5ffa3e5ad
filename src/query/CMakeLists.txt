lemon_library(query query.cc)
target_link_libraries(lemon_query PUBLIC lemon_model PRIVATE taocpp::pegtl)

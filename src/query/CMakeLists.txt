lemon_library(query bounds.cc group.cc parser.cc query.cc query_error.cc spelling.cc)
target_link_libraries(lemon_query PUBLIC lemon_model PRIVATE taocpp::pegtl ICU::uc)

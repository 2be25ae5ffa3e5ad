lemon_library(index bitmap_index.cc evaluator.cc field_catalog.cc foreign_ids.cc id_set.cc kernels.cc key_order.cc keys.cc
              memstore.cc planner.cc posting.cc posting_delta.cc search.cc terms.cc verify.cc
              conditions.cc dictionary.cc index_rules.cc number_block.cc number_delta.cc row_source.cc slice_kernels.cc
              type_check.cc words.cc old_terms.cc change_log.cc)
# Vector popcount is opt-in.
target_compile_definitions(lemon_index PUBLIC HWY_WANT_AVX3_DL)
target_link_libraries(lemon_index PUBLIC lemon_region lemon_query
                                  PRIVATE hwy::hwy roaring::roaring simdjson::simdjson OpenSSL::Crypto ICU::uc)

#pragma once

#include <string_view>

#include "gateway/thrift/methods.h"

// Thrift has no unsigned numbers, and lets any number pass for an enum. These throw IllegalArgument.
namespace lemon::thrift {

template <typename Number>
std::make_unsigned_t<Number> notNegative(std::string_view name, Number number) {
  if (number < 0) throw failure<hbase::IllegalArgument>("{} {} is negative", name, number);
  return number;
}

// For an enum of the IDL that numbers its values as `Ours` does, from 0 to `last`.
template <typename Ours>
Ours checkedEnum(std::string_view name, int value, Ours last) {
  if (value < 0 || value > static_cast<int>(last))
    throw failure<hbase::IllegalArgument>("there is no {} {}", name, value);
  return static_cast<Ours>(value);
}

inline int64_t signedOf(uint64_t count) { return static_cast<int64_t>(count); }

}  // namespace lemon::thrift

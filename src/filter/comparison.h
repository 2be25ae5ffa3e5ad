#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"

namespace re2 {
class RE2;
}

namespace lemon {

// A test of stored bytes, as in (>=, 'binary:abc'). Immutable and thread-safe. By default all bytes pass.
class Comparison {
 public:
  enum class Operator { kLess, kAtMost, kEqual, kUnequal, kAtLeast, kGreater };
  enum class Type { kBinary, kPrefix, kSubstring, kPattern };

  Comparison() = default;
  // For kBinary and kPrefix.
  Comparison(Operator op, Type type, std::string operand)
      : op_(op), type_(type), operand_(std::move(operand)) {}

  // `comparator` is TYPE:OPERAND.
  static absl::StatusOr<Comparison> parse(Operator op, std::string_view comparator);

  bool passes(std::string_view stored) const;

  Operator op() const { return op_; }
  Type type() const { return type_; }
  // Of a pattern, the text that every match begins with.
  const std::string& operand() const { return operand_; }

 private:
  // Negative, zero or positive, as the stored bytes are below, like or above the operand.
  int order(std::string_view stored) const;

  Operator op_ = Operator::kAtLeast;
  Type type_ = Type::kBinary;
  std::string operand_;
  std::shared_ptr<const re2::RE2> pattern_;
};

}  // namespace lemon

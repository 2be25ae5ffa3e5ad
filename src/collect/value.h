#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "model/typed_value.h"

namespace lemon {

using Wide = __int128;

// In the order in which they sort.
enum class ValueKind : uint8_t { kNumber, kTime, kText };

// What a field's value means beside its text. It holds integers of 64 bits and doubles exactly, and a time
// as its microseconds. Values of one kind compare as their numbers do.
struct Value {
  static Value ofNumber(Number number, ValueKind kind = ValueKind::kNumber);
  static Value ofInt(int64_t number, ValueKind kind) {
    const auto nearest = static_cast<double>(number);
    return std::abs(nearest) < 0x1p53 ? Value{nearest, 0, kind} : ofNumber(static_cast<Number>(number), kind);
  }
  static Value ofOrdinal(FieldType type, Ordinal ordinal) {
    if (isFloat(type)) return {floatOf(ordinal), 0, ValueKind::kNumber};
    return ofInt(intOf(ordinal), isTime(type) ? ValueKind::kTime : ValueKind::kNumber);
  }
  // By what an undeclared text looks like.
  static Value ofText(std::string_view text);

  Number number() const { return Number{nearest} + rest; }
  // None if it has a fraction, or more than 64 bits.
  std::optional<Wide> whole() const;
  // Of a number or a time.
  std::string format() const;

  auto operator<=>(const Value&) const = default;

  double nearest = 0;
  int16_t rest = 0;  // What `nearest` lacks.
  ValueKind kind = ValueKind::kText;
};

}  // namespace lemon

#pragma once

#include <lemon/schema.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What text and bytes mean as numbers and times. Declared and undeclared fields both go through here.
namespace lemon {

// A typed value as 64 bits that sort as it does. A time is the integer of its microseconds since 1970.
using Ordinal = uint64_t;

inline constexpr Ordinal kOrdinalOfZero = Ordinal{1} << 63;

inline Ordinal ordinalOfInt(int64_t value) { return static_cast<Ordinal>(value) ^ kOrdinalOfZero; }
inline int64_t intOf(Ordinal ordinal) { return static_cast<int64_t>(ordinal ^ kOrdinalOfZero); }

// Not for NaN. Both zeros give the same.
inline Ordinal ordinalOfFloat(double value) {
  const auto bits = std::bit_cast<Ordinal>(value + 0.0);
  return bits >= kOrdinalOfZero ? ~bits : bits | kOrdinalOfZero;
}
inline double floatOf(Ordinal ordinal) {
  return std::bit_cast<double>(ordinal >= kOrdinalOfZero ? ordinal ^ kOrdinalOfZero : ~ordinal);
}

inline bool isFloat(FieldType type) { return type == FieldType::kFloat || type == FieldType::kFloat64Be; }
inline bool isTime(FieldType type) {
  return type == FieldType::kTime || type == FieldType::kTimeMillis || type == FieldType::kTimeSeconds;
}
inline bool isBinary(FieldType type) {
  return type == FieldType::kInt64Be || type == FieldType::kInt32Be || type == FieldType::kFloat64Be;
}

// Both ends are included. It is empty if `high` is below `low`.
template <typename Value>
struct Closed {
  Value low;
  Value high;
};

// All that values of the type can have.
Closed<Ordinal> ordinalsOf(FieldType type);

// Holds every 64-bit integer and every double exactly.
using Number = long double;

// Decimal, with an optional sign, fraction and exponent, or "inf" or "infinity" in any case. An integer below
// 2^64 is exact, and anything else is the nearest double. NaN and spaces do not parse.
std::optional<Number> parseNumber(std::string_view text);

struct ParsedTime {
  int64_t micros;
  bool isDate;  // It has no time of day, and `micros` is its midnight.
};

// YYYY-MM-DD or YYYY/MM/DD, then perhaps T or a space, HH:MM[:SS[.fraction]], and Z, UTC or an offset.
std::optional<ParsedTime> parseTime(std::string_view text);

// ISO 8601 in UTC, with as much of a fraction as it needs.
std::string formatTime(int64_t micros);

// One value, which is a whole cell or an item of a list. None for kText, for a misfit and for NaN.
std::optional<Ordinal> parseOrdinal(FieldType type, std::string_view value);

// Whether a column of the type takes the value: it has an ordinal, or is a float's NaN.
bool fitsType(FieldType type, std::string_view value);

// The number that an ordinal stands for, which for a time is in the type's units. It never falls as they
// rise.
Number numberOf(FieldType type, Ordinal ordinal);

// Whether that is exactly what the value says, and not rounded.
bool isExact(FieldType type, Ordinal ordinal, std::string_view value);

// For people: an integer, the shortest text of a double, or an ISO time.
std::string formatOrdinal(FieldType type, Ordinal ordinal);

// As in "time:ms".
std::string_view nameOf(FieldType type);
// With what a value of it looks like, for messages.
std::string describe(FieldType type);

}  // namespace lemon

#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "base/coding.h"
#include "collect/value.h"

// Where rows stand in an order. Whatever its direction, the lesser comes first.
namespace lemon {

// From the top: 32 bits of zeros, 8 of class, 80 of the value or of a text's start, and 8 that are 1 if texts
// descend.
using Rank = unsigned __int128;

struct SortValue {
  Rank rank = 0;
  std::string_view text;  // Only of a text.

  bool operator==(const SortValue&) const = default;
  std::strong_ordering operator<=>(const SortValue& other) const {
    if (rank != other.rank)
      return rank < other.rank ? std::strong_ordering::less : std::strong_ordering::greater;
    return (rank & 1) != 0 ? other.text <=> text : text <=> other.text;
  }

  // Appends bytes that sort as this does, and never begin those of another value.
  void appendTo(std::string& sortKey) const;
};

// The same, with a text of its own.
struct KeptValue {
  KeptValue() = default;
  explicit KeptValue(const SortValue& value) : rank(value.rank), text(value.text) {}
  // What SortValue::appendTo() wrote.
  static KeptValue read(ByteReader& sortKey);

  SortValue view() const { return {rank, text}; }

  Rank rank = 0;
  std::string text;
};

// A stretch of an order. By default all of it.
struct Stretch {
  bool isAboveLow(const SortValue& value) const {
    return includesLow ? value >= low.view() : value > low.view();
  }
  bool isBelowHigh(const SortValue& value) const {
    return includesHigh ? value <= high.view() : value < high.view();
  }
  bool contains(const SortValue& value) const { return isBelowHigh(value) && isAboveLow(value); }

  KeptValue low;
  KeptValue high = KeptValue(SortValue{~Rank{0}});
  bool includesLow = true;
  bool includesHigh = true;
};

// One step of an order, less its field.
struct Ordering {
  SortValue of(Value value, std::string_view text) const {
    if (value.kind == ValueKind::kText) return ofText(text);
    return {rankOf(value.kind, ordinalOfFloat(value.nearest), static_cast<uint16_t>(value.rest - INT16_MIN))};
  }
  SortValue ofText(std::string_view text) const;
  SortValue ofBits(uint64_t bits) const { return {rankOf(ValueKind::kNumber, bits, 0)}; }
  SortValue missing() const { return {missingFirst ? 0 : Rank{4} << 88}; }

  // The ordinals of a type that lie in the stretch, both ends included. If there are none, the first is
  // greater.
  std::pair<Ordinal, Ordinal> ordinalsIn(const Stretch& stretch, FieldType type) const;

  Rank rankOf(ValueKind kind, uint64_t high, uint16_t low) const {
    constexpr Rank kValueBits = ((Rank{1} << 80) - 1) << 8;
    const Rank rank = (static_cast<Rank>(kind) + 1) << 88 | Rank{high} << 24 | Rank{low} << 8;
    return descending ? rank ^ (kValueBits | 1) : rank;
  }

  bool descending = false;
  bool missingFirst = false;
  bool asBytes = false;
};

}  // namespace lemon

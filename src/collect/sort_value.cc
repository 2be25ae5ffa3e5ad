#include "collect/sort_value.h"

#include <array>
#include <limits>

namespace lemon {
namespace {

bool isOfText(Rank rank) { return rank >> 88 == static_cast<Rank>(ValueKind::kText) + 1; }

// What each byte of a text is flipped by.
uint8_t flipOf(Rank rank) { return (rank & 1) != 0 ? 0xff : 0; }

// The first ordinal from `least` to `most` for which isPast() holds, as it does for all later ones, or else
// one more than `most`.
template <typename IsPast>
Wide firstPast(Ordinal least, Ordinal most, IsPast isPast) {
  if (isPast(least)) return least;
  if (!isPast(most)) return Wide{most} + 1;
  while (most - least > 1) {
    const Ordinal middle = least + (most - least) / 2;
    (isPast(middle) ? most : least) = middle;
  }
  return most;
}

}  // namespace

// A text ends with the bytes 0 and 0, and a 0 within it is followed by 1.
void SortValue::appendTo(std::string& sortKey) const {
  appendFixed(sortKey, static_cast<uint32_t>(rank >> 64));
  appendFixed(sortKey, static_cast<uint64_t>(rank));
  if (!isOfText(rank)) return;
  const auto append = [&, flip = flipOf(rank)](uint8_t byte) { sortKey += static_cast<char>(byte ^ flip); };
  for (const char byte : text) {
    append(byte);
    if (byte == 0) append(1);
  }
  append(0);
  append(0);
}

KeptValue KeptValue::read(ByteReader& sortKey) {
  KeptValue value;
  value.rank = Rank{sortKey.fixed<uint32_t>()} << 64;
  value.rank |= sortKey.fixed<uint64_t>();
  const auto next = [&, flip = flipOf(value.rank)] {
    return static_cast<char>(sortKey.fixed<uint8_t>() ^ flip);
  };
  while (isOfText(value.rank) && sortKey.ok()) {
    const char byte = next();
    if (byte == 0 && next() == 0) break;
    value.text += byte;
  }
  return value;
}

SortValue Ordering::ofText(std::string_view text) const {
  std::array<char, sizeof(uint64_t)> start{};
  text.copy(start.data(), start.size());
  return {rankOf(ValueKind::kText, ByteReader({start.data(), start.size()}).fixed<uint64_t>(), 0), text};
}

std::pair<Ordinal, Ordinal> Ordering::ordinalsIn(const Stretch& stretch, FieldType type) const {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Ordinal least = isFloat(type) ? ordinalOfFloat(-kInfinity) : 0;
  const Ordinal most = isFloat(type) ? ordinalOfFloat(kInfinity) : UINT64_MAX;
  const auto isWithin = [&](Ordinal ordinal, bool ofLow) {
    const SortValue value = of(Value::ofOrdinal(type, ordinal), {});
    return ofLow ? stretch.isAboveLow(value) : stretch.isBelowHigh(value);
  };
  const Wide first = firstPast(least, most, [&](Ordinal ordinal) { return isWithin(ordinal, !descending); });
  const Wide end = firstPast(least, most, [&](Ordinal ordinal) { return !isWithin(ordinal, descending); });
  if (first >= end) return {1, 0};
  return {static_cast<Ordinal>(first), static_cast<Ordinal>(end - 1)};
}

}  // namespace lemon

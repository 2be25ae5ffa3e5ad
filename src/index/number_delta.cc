#include "index/number_delta.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lemon {
namespace {

// As a posting's operand, this would begin with a bitmap of no bytes.
constexpr char kNumbersTag = 1;

constexpr std::array<double, 10> kPowersOfTen = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9};

Ordinal unscaled(uint64_t whole, uint8_t scale) {
  return ordinalOfFloat(static_cast<double>(intOf(whole)) / kPowersOfTen[scale - 1]);
}

// Sets `whole` to the float in units of its last decimal, if that loses nothing.
bool scaleExactly(Ordinal ordinal, uint8_t scale, uint64_t& whole) {
  const double units = floatOf(ordinal) * kPowersOfTen[scale - 1];
  if (!(std::abs(units) < 0x1p52)) return false;
  whole = ordinalOfInt(static_cast<int64_t>(units + std::copysign(0.5, units)));
  return unscaled(whole, scale) == ordinal;
}

// Returns the scale that it has given to all, or 0. Ordinals that are not of floats fail at once.
uint8_t scaleAll(std::vector<uint64_t>& ordinals) {
  std::vector<uint64_t> scaled;
  for (size_t scale = 1; scale <= kPowersOfTen.size(); ++scale) {
    scaled.clear();
    uint64_t whole = 0;
    while (scaled.size() < ordinals.size() && scaleExactly(ordinals[scaled.size()], scale, whole)) {
      scaled.push_back(whole);
    }
    if (scaled.size() < ordinals.size()) continue;
    ordinals.swap(scaled);
    return scale;
  }
  return 0;
}

size_t bytesPerCode(const NumberCode& code) { return (std::bit_width(code.largest) + 7) / 8; }

bool readBits(ByteReader& reader, bool isRemoval, std::vector<RowNumber>& rows) {
  std::vector<Offset> offsets;
  IdSet::readOffsets(reader, offsets);
  rows.resize(offsets.size());
  for (size_t i = 0; i < offsets.size(); ++i) rows[i] = {0, static_cast<uint16_t>(offsets[i]), isRemoval};
  return reader.ok() && (offsets.empty() || offsets.back() < kBlockIds);
}

}  // namespace

NumberCode NumberCode::fit(std::span<const RowNumber> rows, std::vector<uint64_t>& codes) {
  codes.clear();
  codes.reserve(rows.size());
  for (const RowNumber& row : rows) {
    if (!row.isRemoval) codes.push_back(row.ordinal);
  }
  NumberCode code;
  if (codes.empty()) return code;
  code.scale = scaleAll(codes);
  const auto [least, most] = std::ranges::minmax(codes);
  code.base = least;
  code.step = std::max<uint64_t>(most - least, 1);
  for (uint64_t& value : codes) {
    value -= least;
    if (code.step > 1 && value % code.step != 0) code.step = std::gcd(code.step, value);
  }
  if (code.step > 1) {
    for (uint64_t& value : codes) value /= code.step;
  }
  code.largest = (most - least) / code.step;
  return code;
}

Ordinal NumberCode::ordinalOf(uint64_t code) const {
  const uint64_t value = base + code * step;
  return scale == 0 ? value : unscaled(value, scale);
}

std::vector<RowNumber> lastChanges(std::span<const NumberChange> changes) {
  std::vector<RowNumber> rows;
  rows.reserve(changes.size());
  for (const NumberChange& change : changes) {
    rows.push_back({change.ordinal, static_cast<uint16_t>(change.offset()), change.isRemoval()});
  }
  if (!std::ranges::is_sorted(rows, {}, &RowNumber::bit)) std::ranges::stable_sort(rows, {}, &RowNumber::bit);
  const auto isSameRow = [](const RowNumber& a, const RowNumber& b) { return a.bit == b.bit; };
  rows.erase(rows.begin(), std::unique(rows.rbegin(), rows.rend(), isSameRow).base());
  return rows;
}

std::vector<RowNumber> overlaid(std::span<const RowNumber> older, std::span<const RowNumber> newer,
                                bool keepsRemovals) {
  std::vector<RowNumber> rows;
  rows.reserve(older.size() + newer.size());
  // Of two equal elements, a union takes that of its first range.
  std::ranges::set_union(newer, older, std::back_inserter(rows), {}, &RowNumber::bit, &RowNumber::bit);
  if (!keepsRemovals) std::erase_if(rows, std::mem_fn(&RowNumber::isRemoval));
  return rows;
}

std::string encodeNumbers(std::span<const RowNumber> rows) {
  std::vector<Offset> given;
  std::vector<Offset> removed;
  for (const RowNumber& row : rows) (row.isRemoval ? removed : given).push_back(row.bit);
  std::string operand(1, kNumbersTag);
  IdSet::append(given, operand);
  IdSet::append(removed, operand);
  std::vector<uint64_t> codes;
  const NumberCode code = NumberCode::fit(rows, codes);
  appendFixed(operand, code.scale);
  appendFixed(operand, code.base);
  appendVarint(operand, code.step);
  appendVarint(operand, code.largest);
  // All the lowest bytes first, which compresses better.
  size_t next = operand.size();
  operand.resize(next + codes.size() * bytesPerCode(code));
  for (size_t byte = 0; byte < bytesPerCode(code); ++byte) {
    for (const uint64_t value : codes) operand[next++] = static_cast<char>(value >> (8 * byte));
  }
  return operand;
}

bool decodeNumbers(std::string_view operand, std::vector<RowNumber>& rows) {
  if (!holdsNumbers(operand)) return false;
  ByteReader reader(operand.substr(1));
  std::vector<RowNumber> removals;
  if (!readBits(reader, false, rows) || !readBits(reader, true, removals)) return false;
  NumberCode code;
  code.scale = reader.fixed<uint8_t>();
  code.base = reader.fixed<uint64_t>();
  code.step = reader.varint();
  code.largest = reader.varint();
  const std::string_view codes = reader.rest();
  if (!reader.ok() || code.scale > kPowersOfTen.size() || codes.size() != rows.size() * bytesPerCode(code)) {
    return false;
  }
  for (size_t byte = 0, next = 0; byte < bytesPerCode(code); ++byte) {
    for (RowNumber& row : rows) row.ordinal |= uint64_t{static_cast<uint8_t>(codes[next++])} << (8 * byte);
  }
  for (RowNumber& row : rows) row.ordinal = code.ordinalOf(row.ordinal);
  if (!removals.empty()) rows = overlaid(rows, removals, true);
  return true;
}

bool holdsNumbers(std::string_view operand) { return operand.starts_with(kNumbersTag); }

// From the newest back, so that the large oldest operand is copied once.
bool mergeNumbers(std::span<const std::string_view> operands, bool isComplete, std::string& result) {
  std::vector<RowNumber> merged;
  std::vector<RowNumber> older;
  for (size_t i = operands.size(); i-- > 0;) {
    if (!decodeNumbers(operands[i], older)) return false;
    merged = overlaid(older, merged, i > 0 || !isComplete);
  }
  if (merged.empty() && isComplete) return true;
  result = operands.size() == 1 && merged.size() == older.size() ? std::string(operands[0])
                                                                 : encodeNumbers(merged);
  return true;
}

}  // namespace lemon

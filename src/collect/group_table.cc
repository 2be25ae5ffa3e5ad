#include "collect/group_table.h"

#include <fmt/format.h>

#include <array>
#include <charconv>

namespace lemon {
namespace {

void appendValue(std::string& packed, Value value) {
  appendFixed(packed, std::bit_cast<uint64_t>(value.nearest));
  appendFixed(packed, static_cast<uint16_t>(value.rest));
  appendFixed(packed, static_cast<uint8_t>(value.kind));
}

Value readValue(ByteReader& packed) {
  return {std::bit_cast<double>(packed.fixed<uint64_t>()), static_cast<int16_t>(packed.fixed<uint16_t>()),
          static_cast<ValueKind>(packed.fixed<uint8_t>())};
}

}  // namespace

void Summary::add(const Summary& other) {
  if (other.min_.kind < min_.kind) {
    *this = other;
  } else if (other.min_.kind == min_.kind) {
    count_ += other.count_;
    min_ = std::min(min_, other.min_);
    max_ = std::max(max_, other.max_);
    wholes_ += other.wholes_;
    others_ += other.others_;
  }
}

// The sum of the others travels as hexadecimal text, which is exact whatever a processor's long double is.
void Summary::appendTo(std::string& packed) const {
  appendVarint(packed, count_);
  if (count_ == 0) return;
  appendValue(packed, min_);
  appendValue(packed, max_);
  appendVarint(packed, static_cast<uint64_t>(wholes_ >> 64));
  appendVarint(packed, static_cast<uint64_t>(wholes_));
  std::array<char, 64> text{};
  const char* end = others_ == 0
                        ? text.data()
                        : std::to_chars(text.begin(), text.end(), others_, std::chars_format::hex).ptr;
  appendSized(packed, {text.data(), end});
}

Summary Summary::read(ByteReader& packed) {
  Summary summary;
  summary.count_ = packed.varint();
  if (summary.count_ == 0) return summary;
  summary.min_ = readValue(packed);
  summary.max_ = readValue(packed);
  summary.wholes_ = Wide{static_cast<int64_t>(packed.varint())} << 64;
  summary.wholes_ |= packed.varint();
  if (const std::string_view text = packed.sized(); !text.empty())
    std::from_chars(text.begin(), text.end(), summary.others_, std::chars_format::hex);
  return summary;
}

Value Summary::average() const {
  const Number mean = sum() / static_cast<Number>(count_);
  if (min_.kind == ValueKind::kTime) return Value::ofNumber(std::rint(mean), ValueKind::kTime);
  return Value::ofNumber(std::floor(mean) == mean ? mean : static_cast<double>(mean));
}

std::string Summary::formatSum() const {
  if (others_ == 0) return fmt::format("{}", wholes_);
  return Value::ofNumber(static_cast<double>(sum())).format();
}

absl::Status GroupTable::add(std::string_view key, uint64_t count, std::span<const Summary> summaries) {
  if (const std::optional<uint32_t> group = find(key)) {
    groups_[*group].count += count;
    for (size_t i = 0; i < width_; ++i) summaries_[*group * width_ + i].add(summaries[i]);
    return absl::OkStatus();
  }
  constexpr size_t kMostGroups = UINT32_MAX;
  if (size() == kMostGroups) return limitExceeded("the breakdown passes the limit of {} groups", kMostGroups);
  if (size() % 4096 == 4095) LEMON_RETURN_IF_ERROR(Budget::check());
  keys_ += key;
  groups_.push_back({keys_.size(), count});
  summaries_.insert(summaries_.end(), summaries.begin(), summaries.end());
  index_.insert(static_cast<uint32_t>(size() - 1));
  // Twice, for the packed copy that is sent.
  const size_t bytes = keys_.size() + size() * sizeof(Entry) + summaries_.size() * sizeof(Summary);
  return memory_.resize(2 * bytes + index_.capacity() * (sizeof(uint32_t) + 1));
}

std::optional<uint32_t> GroupTable::find(std::string_view key) const {
  const auto found = index_.find(key);
  return found != index_.end() ? std::optional(*found) : std::nullopt;
}

std::string GroupTable::pack() const {
  std::string packed;
  packed.reserve(keys_.size() + 4 * size());
  for (uint32_t group = 0; group < size(); ++group) {
    appendSized(packed, key(group));
    appendVarint(packed, count(group));
    for (const Summary& summary : summaries(group)) summary.appendTo(packed);
  }
  return packed;
}

absl::Status GroupTable::addPacked(std::string_view packed) {
  std::vector<Summary> summaries(width_);
  for (ByteReader reader(packed); !reader.empty();) {
    const std::string_view key = reader.sized();
    const uint64_t count = reader.varint();
    for (Summary& summary : summaries) summary = Summary::read(reader);
    if (!reader.ok()) return internalError("a region server's groups are malformed");
    LEMON_RETURN_IF_ERROR(add(key, count, summaries));
  }
  return absl::OkStatus();
}

}  // namespace lemon

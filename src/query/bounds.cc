#include "query/bounds.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "model/layout.h"

namespace lemon {
namespace {

constexpr int64_t kMicrosPerDay = 86'400'000'000;
constexpr Number kInfinity = std::numeric_limits<Number>::infinity();

bool isOpen(const Bound& bound) { return bound.kind == Bound::Kind::kOpen; }
bool isExcluded(const Bound& bound) { return bound.kind == Bound::Kind::kExcluded; }

bool isRelative(std::string_view text) {
  return absl::StartsWithIgnoreCase({text.data(), text.size()}, "now") &&
         (text.size() == 3 || text[3] == '-' || text[3] == '+' || text[3] == '/');
}

bool looksLikeDate(std::string_view text) {
  const auto isDigit = [](char letter) { return absl::ascii_isdigit(letter); };
  return text.size() >= 10 && text[4] == '-' && text[7] == '-' &&
         std::ranges::count_if(text.substr(0, 10), isDigit) == 8 &&
         (text.size() == 10 || text[10] == 'T' || text[10] == ' ');
}

// `now`, and any number of steps such as -30d.
std::optional<ParsedTime> parseRelative(std::string_view text, int64_t nowMillis) {
  constexpr std::string_view kUnits = "smhdw";
  constexpr std::array<int64_t, 5> kUnitSeconds = {1, 60, 3600, 86'400, 604'800};
  constexpr int64_t kFirstMillis = -62'167'219'200'000;  // The years 0 to 9999.
  constexpr int64_t kLastMillis = 253'402'300'799'999;
  const auto isWritable = [&] { return nowMillis >= kFirstMillis && nowMillis <= kLastMillis; };
  const char* end = text.data() + text.size();
  for (const char* next = text.data() + 3; next != end;) {
    uint32_t count = 0;
    const auto [unit, error] = std::from_chars(next + 1, end, count);
    if ((*next != '-' && *next != '+') || error != std::errc() || unit == end ||
        kUnits.find(*unit) == std::string_view::npos || !isWritable()) {
      return std::nullopt;
    }
    nowMillis += (*next == '-' ? -1000 : 1000) * kUnitSeconds[kUnits.find(*unit)] * count;
    next = unit + 1;
  }
  return isWritable() ? std::optional(ParsedTime{nowMillis * 1000, false}) : std::nullopt;
}

// One bound as a number, as a time, or as neither.
struct Reading {
  std::optional<Number> number;
  std::optional<ParsedTime> time;
};

absl::StatusOr<Reading> read(const Bound& bound, int64_t nowMillis) {
  if (isOpen(bound)) return Reading{};
  const std::string& text = bound.text;
  const Reading reading = {parseNumber(text),
                           isRelative(text) ? parseRelative(text, nowMillis) : parseTime(text)};
  if (!reading.time && (isRelative(text) || looksLikeDate(text))) {
    return invalidArgument(
        "{0} is not a time: write as in 2019-07-05, 2019-07-05T22:00+08:00 or now-30d, with the units s, m, "
        "h, d "
        "and w. To compare bytes, write b{0}",
        quotedBriefly(text));
  }
  return reading;
}

// No value lies between a Number and the next, so every bound can be an included one.
Closed<Number> numberBounds(const Query& range, Number low, Number high) {
  if ((isExcluded(range.lower) && low == kInfinity) || (isExcluded(range.upper) && high == -kInfinity)) {
    return {kInfinity, -kInfinity};
  }
  return {isExcluded(range.lower) ? std::nextafter(low, kInfinity) : low,
          isExcluded(range.upper) ? std::nextafter(high, -kInfinity) : high};
}

Closed<int64_t> timeBounds(const Query& range, std::optional<ParsedTime> lower,
                           std::optional<ParsedTime> upper) {
  const auto lastOf = [](ParsedTime time) { return time.micros + (time.isDate ? kMicrosPerDay - 1 : 0); };
  Closed<int64_t> times = {INT64_MIN, INT64_MAX};
  if (lower) times.low = isExcluded(range.lower) ? lastOf(*lower) + 1 : lower->micros;
  if (upper) times.high = isExcluded(range.upper) ? upper->micros - 1 : lastOf(*upper);
  return times;
}

KeyRange noBytes() { return {std::string(1, '\0'), std::string(1, '\0')}; }

}  // namespace

std::optional<Address> parseAddress(std::string_view text) {
  std::array<char, INET6_ADDRSTRLEN> terminated{};
  if (text.size() >= terminated.size() || text.find('\0') != std::string_view::npos) return std::nullopt;
  std::ranges::copy(text, terminated.begin());
  Address address = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  const bool isAddress = text.find(':') == std::string_view::npos
                             ? inet_pton(AF_INET, terminated.data(), &address[12]) == 1
                             : inet_pton(AF_INET6, terminated.data(), address.data()) == 1;
  return isAddress ? std::optional(address) : std::nullopt;
}

std::optional<Closed<Address>> parseNetwork(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  const char* end = text.data() + text.size();
  uint8_t length = 0;
  const auto [stop, error] = std::from_chars(text.data() + slash + 1, end, length);
  const std::optional<Address> address = parseAddress(text.substr(0, slash));
  const unsigned fixedBits = length + (text.find(':') == std::string_view::npos ? 96 : 0);
  if (error != std::errc() || stop != end || !address || fixedBits > 128) return std::nullopt;
  Closed<Address> network = {*address, *address};
  for (unsigned bit = fixedBits; bit < 128; ++bit) {
    network.low[bit / 8] &= ~(0x80U >> bit % 8);
    network.high[bit / 8] |= 0x80U >> bit % 8;
  }
  return network;
}

absl::StatusOr<Bounds> readBounds(const Query& range, int64_t nowMillis) {
  if (range.comparesBytes || isRowKey(range.field)) return bytesOf(range);
  LEMON_ASSIGN_OR_RETURN(const Reading lower, read(range.lower, nowMillis));
  LEMON_ASSIGN_OR_RETURN(const Reading upper, read(range.upper, nowMillis));
  const auto count = [](bool first, bool second) { return int{first} + int{second}; };
  const int given = count(!isOpen(range.lower), !isOpen(range.upper));
  const int times = count(lower.time.has_value(), upper.time.has_value());
  if (given > 0 && count(lower.number.has_value(), upper.number.has_value()) == given) {
    return numberBounds(range, lower.number.value_or(-kInfinity), upper.number.value_or(kInfinity));
  }
  if (times == 0) return bytesOf(range);
  if (times == given) return timeBounds(range, lower.time, upper.time);
  return invalidArgument(
      "one bound is a time and {0} is not: write as in 2019-07-05. To compare bytes, write b{0}",
      quotedBriefly(lower.time ? range.upper.text : range.lower.text));
}

absl::Status fixNow(Query& range, int64_t nowMillis) {
  LEMON_ASSIGN_OR_RETURN(const Bounds bounds, readBounds(range, nowMillis));
  if (!std::holds_alternative<Closed<int64_t>>(bounds)) return absl::OkStatus();
  for (Bound* bound : {&range.lower, &range.upper}) {
    if (!isRelative(bound->text)) continue;
    if (const auto time = parseRelative(bound->text, nowMillis)) bound->text = formatTime(time->micros);
  }
  return absl::OkStatus();
}

KeyRange bytesOf(const Query& condition) {
  if (condition.kind == Query::Kind::kPrefix) return prefixRange(condition.value);
  if (condition.kind != Query::Kind::kRange) return {condition.value, condition.value + '\0'};
  const auto& [lower, upper] = std::tie(condition.lower, condition.upper);
  if (isExcluded(upper) && upper.text.empty()) return noBytes();
  KeyRange range;
  if (!isOpen(lower)) range.start = isExcluded(lower) ? lower.text + '\0' : lower.text;
  if (!isOpen(upper)) range.end = isExcluded(upper) ? upper.text : upper.text + '\0';
  return range;
}

KeyRange keyRangeOf(const Query& query) {
  using Kind = Query::Kind;
  if (query.kind == Kind::kAnd) {
    KeyRange common;
    for (const Query& child : query.children) common = intersect(common, keyRangeOf(child));
    return common;
  }
  if (query.kind == Kind::kOr) {
    KeyRange hull = noBytes();
    for (const Query& child : query.children) {
      KeyRange part = keyRangeOf(child);
      if (isEmpty(part)) continue;
      if (!isEmpty(hull)) {
        part.start = std::min(part.start, hull.start);
        part.end = part.end.empty() || hull.end.empty() ? "" : std::max(part.end, hull.end);
      }
      hull = std::move(part);
    }
    return hull;
  }
  const bool isOfBytes =
      query.kind == Kind::kEquals || query.kind == Kind::kPrefix || query.kind == Kind::kRange;
  return isOfBytes && isRowKey(query.field) ? bytesOf(query) : KeyRange{};
}

}  // namespace lemon

#include "model/typed_value.h"

#include <absl/strings/ascii.h>
#include <absl/strings/charconv.h>
#include <absl/strings/match.h>
#include <absl/time/civil_time.h>
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/coding.h"

namespace lemon {
namespace {

static_assert(std::numeric_limits<Number>::digits >= 64);

constexpr int64_t kMicrosPerSecond = 1'000'000;
constexpr absl::CivilSecond kEpoch(1970);

struct TypeWords {
  std::string_view name;
  std::string_view values;
};

constexpr std::array<TypeWords, 9> kTypeWords = {{
    {"text", "any bytes"},
    {"int", "a whole number of 64 bits, such as -42"},
    {"float", "a number, such as 2.5 or 1e-3"},
    {"time", "a date or time, such as 2019-07-05 or 2019-07-05T22:00:00+08:00"},
    {"time:ms", "milliseconds since 1970, such as 1562335200000"},
    {"time:s", "seconds since 1970, such as 1562335200"},
    {"int64be", "8 bytes, big-endian"},
    {"int32be", "4 bytes, big-endian"},
    {"float64be", "8 bytes, big-endian"},
}};

class TimeReader {
 public:
  explicit TimeReader(std::string_view text) : rest_(text) {}

  std::optional<ParsedTime> read() {
    const int year = digits(4, 9999);
    const char divider = rest_.starts_with('/') ? '/' : '-';
    const int month = after(divider, 12);
    const int day = after(divider, 31);
    const absl::CivilSecond midnight(year, month, day);
    if (!ok_ || midnight.month() != month || midnight.day() != day) return std::nullopt;
    int64_t seconds = midnight - kEpoch;
    if (rest_.empty()) return ParsedTime{seconds * kMicrosPerSecond, true};

    ok_ = take('T') || take('t') || take(' ');
    seconds += int64_t{digits(2, 23)} * 3600;
    seconds += int64_t{after(':', 59)} * 60;
    int64_t micros = 0;
    if (take(':')) {
      seconds += digits(2, 60);
      if (take('.') || take(',')) micros = fraction();
    }
    if (!rest_.empty()) seconds -= zoneSeconds();
    if (!ok_ || !rest_.empty()) return std::nullopt;
    return ParsedTime{seconds * kMicrosPerSecond + micros, false};
  }

 private:
  bool take(char letter) {
    if (!rest_.starts_with(letter)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool atDigit() const { return !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; }

  int digits(int count, int most) {
    int value = 0;
    for (; count > 0 && atDigit(); --count, rest_.remove_prefix(1)) value = value * 10 + (rest_[0] - '0');
    ok_ &= count == 0 && value <= most;
    return value;
  }

  int after(char divider, int most) {
    ok_ &= take(divider);
    return digits(2, most);
  }

  int64_t fraction() {
    constexpr int kMostDigits = 18;
    ok_ &= atDigit();
    int64_t micros = 0;
    int64_t weight = kMicrosPerSecond;
    for (int i = 0; i < kMostDigits && atDigit(); ++i) micros += digits(1, 9) * (weight /= 10);
    return micros;
  }

  int64_t zoneSeconds() {
    take(' ');
    if (rest_ == "Z" || rest_ == "z" || rest_ == "UTC" || rest_ == "utc") {
      rest_ = {};
      return 0;
    }
    const bool isBehind = take('-');
    ok_ &= isBehind || take('+');
    int64_t minutes = int64_t{digits(2, 23)} * 60;
    if (take(':') || !rest_.empty()) minutes += digits(2, 59);
    return (isBehind ? -minutes : minutes) * 60;
  }

  std::string_view rest_;
  bool ok_ = true;
};

Number microsPerUnit(FieldType type) { return type == FieldType::kTimeSeconds ? kMicrosPerSecond : 1000; }

std::optional<Ordinal> ordinalOfWhole(Number number) {
  if (number < -0x1p63L || number >= 0x1p63L) return std::nullopt;
  const auto whole = static_cast<int64_t>(number);
  if (static_cast<Number>(whole) != number) return std::nullopt;
  return ordinalOfInt(whole);
}

std::optional<Ordinal> parseBinary(FieldType type, std::string_view value) {
  if (value.size() != (type == FieldType::kInt32Be ? 4 : 8)) return std::nullopt;
  if (type == FieldType::kInt32Be) return ordinalOfInt(ByteReader(value).fixed<int32_t>());
  if (type == FieldType::kInt64Be) return ordinalOfInt(ByteReader(value).fixed<int64_t>());
  const auto number = std::bit_cast<double>(ByteReader(value).fixed<uint64_t>());
  if (std::isnan(number)) return std::nullopt;
  return ordinalOfFloat(number);
}

}  // namespace

std::optional<Number> parseNumber(std::string_view text) {
  const bool isNegative = text.starts_with('-');
  if (isNegative || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || text[0] == '-') return std::nullopt;
  const char* begin = text.data();
  const char* end = begin + text.size();
  uint64_t whole = 0;
  if (const auto [stop, error] = std::from_chars(begin, end, whole); stop == end && error == std::errc()) {
    return isNegative ? -static_cast<Number>(whole) : static_cast<Number>(whole);
  }
  // Abseil also reads hexadecimal.
  if (text.size() > 1 && (text[1] == 'x' || text[1] == 'X')) return std::nullopt;
  double value = 0;
  const auto [stop, error] = absl::from_chars(begin, end, value);
  if (stop != end || std::isnan(value)) return std::nullopt;
  if (error == std::errc::result_out_of_range && value > 1) value = std::numeric_limits<double>::infinity();
  return isNegative ? -value : value;
}

std::optional<ParsedTime> parseTime(std::string_view text) { return TimeReader(text).read(); }

std::string formatTime(int64_t micros) {
  const int64_t fraction = (micros % kMicrosPerSecond + kMicrosPerSecond) % kMicrosPerSecond;
  const absl::CivilSecond time = kEpoch + (micros / kMicrosPerSecond - (micros < 0 && fraction != 0 ? 1 : 0));
  std::string text = fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", time.year(), time.month(), time.day(),
                                 time.hour(), time.minute(), time.second());
  if (fraction % 1000 != 0) return text + fmt::format(".{:06}Z", fraction);
  return fraction != 0 ? text + fmt::format(".{:03}Z", fraction / 1000) : text + 'Z';
}

Closed<Ordinal> ordinalsOf(FieldType type) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (isFloat(type)) return {ordinalOfFloat(-kInfinity), ordinalOfFloat(kInfinity)};
  return {0, UINT64_MAX};
}

std::optional<Ordinal> parseOrdinal(FieldType type, std::string_view value) {
  if (type == FieldType::kText) return std::nullopt;
  if (isBinary(type)) return parseBinary(type, value);
  if (type == FieldType::kTime) {
    const std::optional<ParsedTime> time = parseTime(value);
    return time ? std::optional(ordinalOfInt(time->micros)) : std::nullopt;
  }
  const std::optional<Number> number = parseNumber(value);
  if (!number) return std::nullopt;
  if (type == FieldType::kFloat) return ordinalOfFloat(static_cast<double>(*number));
  if (type != FieldType::kInt) return ordinalOfWhole(std::rint(*number * microsPerUnit(type)));
  // From 2^53 on, a text that was read as a double may have been rounded to a whole number.
  if (std::abs(*number) >= 0x1p53L) {
    int64_t exact = 0;
    const char* end = value.data() + value.size();
    const auto [stop, error] = std::from_chars(value.data() + (value[0] == '+' ? 1 : 0), end, exact);
    if (stop != end || error != std::errc()) return std::nullopt;
  }
  return ordinalOfWhole(*number);
}

bool fitsType(FieldType type, std::string_view value) {
  if (type == FieldType::kText || parseOrdinal(type, value)) return true;
  if (type == FieldType::kFloat64Be) return value.size() == sizeof(double);
  return type == FieldType::kFloat && absl::EqualsIgnoreCase({value.data(), value.size()}, "nan");
}

Number numberOf(FieldType type, Ordinal ordinal) {
  if (isFloat(type)) return floatOf(ordinal);
  const auto whole = static_cast<Number>(intOf(ordinal));
  return isTime(type) ? static_cast<double>(whole / microsPerUnit(type)) : whole;
}

bool isExact(FieldType type, Ordinal ordinal, std::string_view value) {
  const bool mayRound = type == FieldType::kFloat
                            ? std::abs(floatOf(ordinal)) >= 0x1p53
                            : type == FieldType::kTimeMillis || type == FieldType::kTimeSeconds;
  return !mayRound || parseNumber(value) == numberOf(type, ordinal);
}

std::string formatOrdinal(FieldType type, Ordinal ordinal) {
  if (isTime(type)) return formatTime(intOf(ordinal));
  return isFloat(type) ? fmt::format("{}", floatOf(ordinal)) : std::to_string(intOf(ordinal));
}

std::string_view nameOf(FieldType type) { return kTypeWords.at(static_cast<size_t>(type)).name; }

std::string describe(FieldType type) {
  return fmt::format("{} ({})", nameOf(type), kTypeWords.at(static_cast<size_t>(type)).values);
}

}  // namespace lemon

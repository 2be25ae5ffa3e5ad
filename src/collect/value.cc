#include "collect/value.h"

#include <fmt/format.h>

#include <algorithm>

namespace lemon {

Value Value::ofNumber(Number number, ValueKind kind) {
  const double nearest = static_cast<double>(number) + 0.0;
  return {nearest, static_cast<int16_t>(std::abs(nearest) <= 0x1p64 ? number - nearest : 0), kind};
}

Value Value::ofText(std::string_view text) {
  if (const std::optional<Number> number = parseNumber(text)) return ofNumber(*number);
  if (const std::optional<ParsedTime> time = parseTime(text)) return ofInt(time->micros, ValueKind::kTime);
  return {};
}

std::optional<Wide> Value::whole() const {
  if (std::abs(nearest) < 0x1p53) {
    const auto truncated = static_cast<int64_t>(nearest);
    return static_cast<double>(truncated) == nearest ? std::optional<Wide>(truncated) : std::nullopt;
  }
  return std::abs(nearest) <= 0x1p64 ? std::optional(static_cast<Wide>(nearest) + rest) : std::nullopt;
}

std::string Value::format() const {
  if (kind == ValueKind::kTime)
    return formatTime(static_cast<int64_t>(std::clamp<Number>(number(), INT64_MIN, INT64_MAX)));
  if (std::isnan(nearest)) return "NaN";
  const std::optional<Wide> integer = whole();
  return integer ? fmt::format("{}", *integer) : fmt::format("{}", nearest);
}

}  // namespace lemon

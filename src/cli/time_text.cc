#include "cli/time_text.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "model/typed_value.h"

namespace lemon {
namespace {

struct Unit {
  std::string_view name;
  int64_t millis;
};

constexpr std::array<Unit, 5> kUnits = {
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1'000}, {"ms", 1}}};

}  // namespace

std::optional<int64_t> timestampFrom(const Arguments& arguments, std::string_view option) {
  const std::optional<std::string> text = arguments.text(option);
  if (!text) return std::nullopt;
  if (const std::optional<ParsedTime> time = parseTime(*text); time && time->micros >= 0)
    return time->micros / 1000;
  if (!text->empty() && text->find_first_not_of("0123456789") == std::string::npos) {
    return arguments.number(option, 0, kEndOfTime);
  }
  throw UsageError("{} takes milliseconds since 1970, or a later time such as 2026-07-05T22:00:00Z, not {}",
                   option, quotedBriefly(*text));
}

std::chrono::milliseconds parseDuration(std::string_view option, std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const std::string_view name = end == text.end() ? "s" : std::string_view(end, text.end());
  const auto* unit = std::ranges::find(kUnits, name, &Unit::name);
  if (error != std::errc() || unit == kUnits.end() || number <= 0 || number > INT64_MAX / unit->millis) {
    throw UsageError("{} takes a whole number above 0 and a unit, ms, s, m, h or d, as in 30d, not {}",
                     option, quotedBriefly(text));
  }
  return std::chrono::milliseconds(number * unit->millis);
}

std::string formatDuration(std::chrono::milliseconds duration) {
  const Unit& unit =
      *std::ranges::find_if(kUnits, [&](const Unit& one) { return duration.count() % one.millis == 0; });
  return fmt::format("{}{}", duration.count() / unit.millis, unit.name);
}

}  // namespace lemon

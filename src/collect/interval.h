#pragma once

#include <absl/time/time.h>

#include "base/status.h"
#include "collect/value.h"

namespace lemon {

// The width of a histogram's bars. They are counted from 0, from 1970, for weeks from a Monday, and for
// months and years from the year 0. Immutable.
class Interval {
 public:
  // As Breakdown::byInterval() and setTimeZone() take them.
  static absl::StatusOr<Interval> parse(std::string_view text, const std::string& timeZone);

  // None for a value of another kind.
  std::optional<Value> startOf(Value value) const;
  std::string label(Value start) const;

 private:
  Value startOfNumber(Value value) const;
  Value startOfTime(int64_t micros) const;

  ValueKind kind_ = ValueKind::kNumber;
  int64_t width_ = 0;  // In units of 1 / scale_, in microseconds, or in months.
  double scale_ = 1;
  int64_t origin_ = 0;
  bool isInMonths_ = false;
  std::optional<absl::TimeZone> zone_;  // None is UTC.
};

}  // namespace lemon

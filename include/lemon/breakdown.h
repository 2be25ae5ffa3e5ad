#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

// Fields are named as in a query, though a name needs quotes only to match in its exact letter case.
namespace lemon {

enum class GroupOrder { kCount, kValue, kSum, kMin, kMax, kAverage };

// Asks how a query's matches divide by the values of some fields. With no field, they are one group.
// A row with a list is in the group of each of its values.
class Breakdown {
 public:
  explicit Breakdown(std::string query = "*") : query_(std::move(query)) {}

  Breakdown& setQuery(std::string query) { return set(query_, std::move(query)); }
  const std::string& getQuery() const { return query_; }

  Breakdown& by(std::string field) { return byInterval(std::move(field), ""); }
  // A histogram. The interval is a number such as "10" or "0.5", or a time such as "15m", in ms, s, m, h, d,
  // w, mo or y. A group's value is the start of its interval. A value of another kind counts as missing.
  Breakdown& byInterval(std::string field, std::string interval) {
    dimensions_.emplace_back(std::move(field), std::move(interval));
    return *this;
  }
  // Where days begin, such as "Asia/Shanghai". UTC by default.
  Breakdown& setTimeZone(std::string zone) { return set(timeZone_, std::move(zone)); }
  // Rows that lack a field get a group too.
  Breakdown& setWithMissing(bool on = true) { return set(withMissing_, on); }

  // Each group gets the Statistics of this field.
  Breakdown& addStatistics(std::string field) {
    statistics_.push_back(std::move(field));
    return *this;
  }
  // Each group gets the number of different values that its rows have in this field.
  Breakdown& addDistinctCount(std::string field) {
    distinct_.push_back(std::move(field));
    return *this;
  }

  // By default the largest count comes first, and in a histogram the lowest value. A statistic is that of the
  // first addStatistics(), and groups without one come last.
  Breakdown& setOrder(GroupOrder order, bool descending) {
    descending_ = descending;
    return set(order_, std::optional(order));
  }
  // The most groups to return. By default all.
  Breakdown& setLimit(uint64_t groups) { return set(limit_, groups); }

  // As in LemonQuery::Builder.
  Breakdown& setAllowUnknownFields(bool on = true) { return set(allowUnknownFields_, on); }
  Breakdown& setTimeout(std::chrono::milliseconds timeout) { return set(timeout_, timeout); }

 private:
  friend class LemonTable;

  template <typename T>
  Breakdown& set(T& setting, T value) {
    setting = std::move(value);
    return *this;
  }

  std::string query_;
  std::vector<std::pair<std::string, std::string>> dimensions_;  // Field and interval.
  std::vector<std::string> statistics_;
  std::vector<std::string> distinct_;
  std::string timeZone_;
  std::optional<GroupOrder> order_;
  bool descending_ = false;
  uint64_t limit_ = UINT64_MAX;
  bool withMissing_ = false;
  bool allowUnknownFields_ = false;
  std::chrono::milliseconds timeout_{0};
};

// Of a field's values that are numbers or, if a group has none, times. They are text, so that integers of any
// size stay exact: decimal numbers, or ISO 8601 in UTC. All are empty if `count` is 0, and so is a sum of
// times.
struct Statistics {
  uint64_t count = 0;
  bool areTimes = false;
  std::string sum;
  std::string min;
  std::string max;
  std::string average;
};

// Its lists are in the order of the Breakdown's calls.
struct Group {
  std::vector<std::optional<std::string>> values;  // Nothing where the rows lack the field.
  uint64_t count = 0;
  std::vector<Statistics> statistics;
  std::vector<uint64_t> distinctCounts;
};

struct BreakdownResult {
  std::vector<Group> groups;
  uint64_t groupCount = 0;  // Whatever the limit. By one field, it is the number of distinct values.
  uint64_t matchCount = 0;
  uint64_t missingCount = 0;  // The matches that lack one of the fields to divide by.
};

// Asks for a table's fields, in the order of their names.
struct FieldSearch {
  std::string prefix;  // Of the name, in any letter case.
  uint64_t limit = 1000;
  uint64_t values = 0;      // The commonest values to give for each. With 0, it gives the names alone.
  std::string query = "*";  // The rows to count.
};

struct FieldSummary {
  std::string name;  // As the table spells it.
  uint64_t rows = 0;
  std::optional<uint64_t> distinctValues;  // Nothing if they are too many for a query's memory.
  std::vector<std::pair<std::string, uint64_t>> commonest;  // Value and rows.
};

}  // namespace lemon

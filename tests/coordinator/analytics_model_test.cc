#include <cmath>
#include <map>
#include <random>
#include <set>

#include "coordinator/embedded_server.h"

// Orders, breakdowns, samples and cursors under random writes, flushes, restarts and splits, against a map of
// rows whose values are made together with their meanings.
namespace lemon {
namespace {

enum Kind : uint8_t { kNumber, kTime, kText };

struct Datum {
  std::string written;
  std::string label;  // In a breakdown.
  Kind kind = kText;
  long double number = 0;  // For a time, in seconds.
};

Datum number(const std::string& written, long double value, const std::string& label = "") {
  return {written, label.empty() ? written : label, kNumber, value};
}
Datum text(const std::string& written) { return {written, written}; }

constexpr int64_t kDay = 86'400;
constexpr int64_t kJuly2019 = 1'561'939'200;

// Some minutes into July 2019 in UTC, as written in one of three zones.
Datum timeIn2019(unsigned minutes, unsigned zone, bool isDeclared) {
  const auto spell = [](unsigned local, const char* suffix) {
    return fmt::format("2019-07-{:02}T{:02}:{:02}:00{}", 1 + local / 1440, local / 60 % 24, local % 60,
                       suffix);
  };
  const std::string written = zone == 0   ? spell(minutes, "Z")
                              : zone == 1 ? spell(minutes + 480, "+08:00")
                                          : spell(minutes + 330, "+05:30");
  return {written, isDeclared ? spell(minutes, "Z") : written, kTime, kJuly2019 + 60.0L * minutes};
}

using Cells = std::map<std::pair<std::string, std::string>, std::vector<Datum>>;  // By qualifier and family.
using Labels = std::vector<std::optional<std::string>>;

const std::vector<std::string> kFields = {"int",  "float", "time",   "mixed", "tags",
                                          "ints", "two",   "hidden", "shared"};

std::vector<Datum> valuesOf(const Cells& row, const std::string& field) {
  std::vector<Datum> values;
  for (auto cell = row.lower_bound({field, ""}); cell != row.end() && cell->first.first == field; ++cell) {
    for (const Datum& value : cell->second) {
      if (std::ranges::find(values, value.label, &Datum::label) == values.end()) values.push_back(value);
    }
  }
  return values;
}

// Less than 0 if `a` comes first.
int compare(const Datum& a, const Datum& b, bool descending) {
  if (a.kind != b.kind) return a.kind - b.kind;
  const int order =
      a.kind == kText ? a.label.compare(b.label) : int{a.number > b.number} - int{a.number < b.number};
  return descending ? -order : order;
}

std::optional<Datum> placeOf(const Cells& row, const SortField& step) {
  std::optional<Datum> first;
  for (Datum value : valuesOf(row, step.field)) {
    const bool isDeclared =
        step.field == "int" || step.field == "ints" || step.field == "float" || step.field == "time";
    if (step.asBytes && !isDeclared) value.kind = kText;
    if (!first || compare(value, *first, step.descending) < 0) first = value;
  }
  return first;
}

struct Filter {
  std::string text;
  std::function<bool(const Cells&)> accepts;
};

class AnalyticsModelTest : public testing::TestWithParam<unsigned> {
 protected:
  static TableSchema schema() {
    TableSchema schema = {"t", {"d", "e"}};
    for (const auto& [qualifier, type] : {std::pair{"int", FieldType::kInt},
                                          {"ints", FieldType::kInt},
                                          {"float", FieldType::kFloat},
                                          {"time", FieldType::kTime}})
      schema.rules.emplace_back(IndexRule::forColumn("d", qualifier)).type = type;
    schema.rules.emplace_back(IndexRule::forColumn("d", "hidden")).extractor = Extractor::kNone;
    return schema;
  }

  unsigned below(size_t bound) { return random() % bound; }
  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[below(choices.size())];
  }

  Datum randomInt(unsigned spread) {
    const int64_t value =
        below(30) == 0
            ? pick<int64_t>({INT64_MIN, INT64_MIN + 1, INT64_MAX, INT64_MAX - 1, (int64_t{1} << 53) + 1})
            : int64_t{below(spread)} - spread / 3;
    return number((value >= 0 && below(9) == 0 ? "00" : "") + std::to_string(value),
                  static_cast<long double>(value), std::to_string(value));
  }

  Datum randomFloat() {
    if (below(12) != 0) {
      const double value = (static_cast<double>(below(4000)) - 1000) / 8;
      return number(fmt::format("{:.3f}", value), value, fmt::format("{}", value));
    }
    return pick<Datum>({text("NaN"),
                        {"nan", "NaN"},
                        number("-0.0", 0, "0"),
                        number("1e300", 1e300, "1e+300"),
                        number("5e-324", 5e-324),
                        number("-inf", -HUGE_VALL),
                        number("inf", HUGE_VALL)});
  }

  Datum randomMixed() {
    switch (below(5)) {
      case 0: {
        Datum value = randomInt(50);
        value.label = value.written;
        return value;
      }
      case 1:
        return pick<Datum>({number("7.0", 7), number("-2.5", -2.5), number("1e3", 1000),
                            number("18446744073709551615", 0x1p64L - 1), text("NaN"), text(""),
                            text(std::string("a\0b", 3)), text(std::string("a\0", 2)), text("a"),
                            text("\xff\xfe")});
      case 2:
        return timeIn2019(60 * below(40), below(3), false);
      case 3:
        return text(std::string(70, 'x') + std::to_string(below(30)));
      default:
        return text(fmt::format("same start {}", below(3000)));
    }
  }

  std::vector<Datum> randomCell(const std::string& field, std::string& written) {
    if (field == "tags" || field == "ints") {
      std::vector<Datum> items(below(4));
      for (Datum& item : items) {
        item = field == "ints" ? randomInt(30) : text(fmt::format("t{}", below(9)));
        written += fmt::format("{}\"{}\"", written.empty() ? "" : ",", item.written);
      }
      written = '[' + written + ']';
      return items;
    }
    const Datum value = field == "int"      ? randomInt(3000)
                        : field == "float"  ? randomFloat()
                        : field == "time"   ? timeIn2019(below(20 * 1440), below(3), true)
                        : field == "two"    ? text(below(5) == 0 ? "rare" : "common")
                        : field == "shared" ? text(fmt::format("s{}", below(4)))
                                            : randomMixed();
    written = value.written;
    return {value};
  }

  // Returns the keys that it has touched.
  std::set<std::string> write(unsigned mutations) {
    std::vector<Mutation> batch;
    std::set<std::string> keys;
    while (batch.size() < mutations) {
      const std::string key = *keys.insert(fmt::format("k{:04}", below(5000))).first;
      Cells& row = model[key];
      if (const unsigned kind = below(12); kind == 0) {
        row.clear();
        batch.push_back(Delete(key));
      } else if (kind == 1) {
        const std::string field = pick(kFields);
        row.erase({field, "d"});
        batch.push_back(Delete(key).addColumn("d", field));
      } else {
        Put put(key);
        const std::string certain = pick(kFields);
        const bool isWide = row.empty();
        for (const std::string& field : kFields) {
          if (field != certain && (!isWide || below(5) == 0)) continue;
          const std::string family = field == "shared" && below(2) == 0 ? "e" : "d";
          std::string written;
          row[{field, family}] = randomCell(field, written);
          put.addColumn(family, field, written);
        }
        batch.push_back(put);
      }
      if (row.empty()) model.erase(key);
    }
    table.batch(batch);
    return keys;
  }

  // Uses up IDs of the first shard.
  void skipIds(uint64_t count) {
    BufferedWriter writer(server.connect(), "t");
    const Put put = rowOf("a", {{"two", "rare"}});
    const Delete deletion("a");
    for (; count > 0; --count) {
      writer.put(put);
      writer.remove(deletion);
    }
    writer.flush();
  }

  void disturb() {
    const Admin admin = server.admin();
    const unsigned event = below(14);
    if (event < 2) admin.flush("t");
    if (event == 2) server.restart();
    if (event != 3) return;
    const std::vector<ShardInfo> shards = admin.describeTable("t").shards;
    if (const ShardInfo shard = pick(shards); shards.size() < 6 && shard.rows > 100)
      admin.splitShard("t", shard.id);
  }

  Filter randomFilter() {
    const auto has = [](const char* field, const std::string& label) {
      return [=](const Cells& row) {
        return std::ranges::count(valuesOf(row, field), label, &Datum::label) > 0;
      };
    };
    const std::string tag = fmt::format("t{}", below(9));
    switch (below(5)) {
      case 0:
        return {"tags:" + tag, has("tags", tag)};
      case 1:
        return {"NOT two:rare", std::not_fn(has("two", "rare"))};
      case 2:
        return {"two:rare AND shared:s1 AND tags:" + tag, [=](const Cells& row) {
                  return has("two", "rare")(row) && has("shared", "s1")(row) && has("tags", tag)(row);
                }};
      default:
        return {"*", [](const Cells&) { return true; }};
    }
  }

  std::vector<SortField> randomOrder() {
    std::vector<SortField> order(below(8) == 0 ? 0 : below(3) == 0 ? 2 + below(2) : 1);
    for (SortField& step : order) step = {pick(kFields), below(2) == 0, below(8) == 0, below(8) == 0};
    if (order.empty() || below(4) == 0) order.push_back({"_key", below(2) == 0});
    return order;
  }

  Keys expectedOrder(const Filter& filter, const std::vector<SortField>& order,
                     const KeyRange& range = {}) const {
    std::vector<std::pair<std::string, std::vector<std::optional<Datum>>>> rows;
    for (const auto& [key, row] : model) {
      if (!filter.accepts(row) || key < range.start || (!range.end.empty() && key >= range.end)) continue;
      rows.emplace_back().first = key;
      for (const SortField& step : order)
        rows.back().second.push_back(step.field == "_key" ? text(key) : placeOf(row, step));
    }
    std::ranges::stable_sort(rows, [&](const auto& a, const auto& b) {
      for (size_t i = 0; i < order.size(); ++i) {
        const auto& x = a.second[i];
        const auto& y = b.second[i];
        if (x.has_value() != y.has_value()) return x.has_value() != order[i].missingFirst;
        if (const int result = x ? compare(*x, *y, order[i].descending) : 0; result != 0) return result < 0;
      }
      return false;
    });
    Keys keys;
    for (const auto& row : rows) keys.push_back(row.first);
    return keys;
  }

  static LemonQuery::Builder ordered(const Filter& filter, const std::vector<SortField>& order,
                                     std::string& trace) {
    LemonQuery::Builder builder = asking(trace = filter.text);
    for (const SortField& step : order) {
      builder.addOrderBy(step);
      trace += fmt::format(" by {} {} {} {}", step.field, step.descending, step.missingFirst, step.asBytes);
    }
    return builder;
  }

  void checkOrder(const std::vector<SortField>& order, bool readsAll) {
    const Filter filter = randomFilter();
    std::string trace;
    LemonQuery::Builder builder = ordered(filter, order, trace).setWithCount();
    SCOPED_TRACE(trace);
    KeyRange range;
    if (below(6) == 0)
      builder.setKeyRange(range = {fmt::format("k{}", below(3)), fmt::format("k{}", 20 + below(30))});
    const Keys expected = expectedOrder(filter, order, range);
    const size_t offset = below(2) == 0 ? 0 : below(expected.size() + 2);
    const size_t limit = readsAll ? expected.size() + 1 : 1 + below(40);
    const ResultSet result = table.query(builder.setOffset(offset)
                                             .setLimit(limit)
                                             .setCaching(readsAll ? 150 + below(700) : 1 + below(20))
                                             .build());
    Keys found;
    while (const std::optional<EntityEntry> row = result.next()) {
      const std::vector<Datum> two = valuesOf(model.at(found.emplace_back(row->getRow())), "two");
      ASSERT_EQ(row->getValue("d", "two").value_or(""), two.empty() ? "" : two[0].written);
    }
    ASSERT_EQ(result.getCount(), expected.size());
    ASSERT_EQ(found, Keys(expected.data() + std::min(offset, expected.size()),
                          expected.data() + std::min(offset + limit, expected.size())));
  }

  // The labels of a row in one dimension. A bar's is its start.
  static std::set<std::optional<std::string>> labelsOf(const Cells& row, const std::string& field,
                                                       const std::string& interval) {
    std::set<std::optional<std::string>> labels;
    for (const Datum& value : valuesOf(row, field)) {
      if (interval.empty()) {
        labels.insert(value.label);
      } else if (interval == "1d" && value.kind == kTime) {
        labels.insert(fmt::format("2019-07-{:02}T00:00:00+08:00",
                                  1 + (static_cast<int64_t>(value.number) + kDay / 3 - kJuly2019) / kDay));
      } else if (interval == "16" && value.kind == kNumber) {
        const long double start = std::floor(value.number / 16) * 16 + 0;
        labels.insert(std::abs(start) < 1e20 ? fmt::format("{:.0f}", start) : value.label);
      }
    }
    if (labels.empty()) labels.insert(std::nullopt);
    return labels;
  }

  struct ExpectedGroup {
    uint64_t count = 0;
    std::vector<long double> numbers;
    std::set<std::string> distinct;
  };

  static void checkStatistics(const Statistics& found, const std::vector<long double>& numbers) {
    ASSERT_EQ(found.areTimes ? 0 : found.count, numbers.size());
    if (numbers.empty()) return;
    const auto read = [](const std::string& figure) {
      return figure.find_first_of(".e") == std::string::npos ? std::strtold(figure.c_str(), nullptr)
                                                             : std::strtod(figure.c_str(), nullptr);
    };
    ASSERT_EQ(read(found.min), std::ranges::min(numbers));
    ASSERT_EQ(read(found.max), std::ranges::max(numbers));
    __int128 wholes = 0;
    long double others = 0;
    for (const long double value : numbers) {
      if (std::abs(value) < 1e20 && std::floor(value) == value) {
        wholes += static_cast<__int128>(value);
      } else {
        others += value;
      }
    }
    if (others == 0) {
      ASSERT_EQ(found.sum, fmt::format("{}", wholes));
    }
    const long double sum = static_cast<long double>(wholes) + others;
    for (const auto& [figure, expected] :
         {std::pair{found.sum, sum}, {found.average, sum / static_cast<long double>(numbers.size())}}) {
      ASSERT_TRUE(std::isnan(expected) ? figure == "NaN"
                                       : read(figure) == expected || std::abs(read(figure) - expected) <=
                                                                         std::abs(expected) * 1e-14 + 1e-300)
          << figure << " for " << expected;
    }
  }

  void checkBreakdown() {
    const Filter filter = randomFilter();
    const bool withMissing = below(2) == 0;
    const std::string summed = below(2) == 0 ? pick(kFields) : "";
    const std::string distinct = below(4) == 0 ? pick(kFields) : "";
    std::string trace =
        fmt::format("{}, missing {}, statistics {}, distinct {}", filter.text, withMissing, summed, distinct);
    Breakdown breakdown = Breakdown(filter.text)
                              .setWithMissing(withMissing)
                              .setTimeZone("Asia/Shanghai")
                              .setOrder(GroupOrder::kCount, true);
    std::vector<std::pair<std::string, std::string>> dimensions(pick<size_t>({0, 1, 1, 1, 2, 3}));
    for (auto& [field, interval] : dimensions) {
      breakdown.byInterval(field = pick(kFields), interval = pick<std::string>({"", "", "", "16", "1d"}));
      trace += fmt::format(", by {} {}", field, interval);
    }
    if (!summed.empty()) breakdown.addStatistics(summed);
    if (!distinct.empty()) breakdown.addDistinctCount(distinct);
    SCOPED_TRACE(trace);

    std::map<Labels, ExpectedGroup> expected;
    if (dimensions.empty()) expected[{}];
    uint64_t matches = 0;
    uint64_t missing = 0;
    for (const auto& [key, row] : model) {
      if (!filter.accepts(row)) continue;
      std::vector<Labels> groups(1);
      for (const auto& [field, interval] : dimensions) {
        for (const Labels& group : std::exchange(groups, {})) {
          for (const auto& label : labelsOf(row, field, interval))
            groups.emplace_back(group).push_back(label);
        }
      }
      const bool lacksOne = std::ranges::any_of(groups[0], [](const auto& label) { return !label; });
      ++matches;
      missing += lacksOne ? 1 : 0;
      if (lacksOne && !withMissing) continue;
      for (const Labels& labels : groups) {
        ExpectedGroup& group = expected[labels];
        ++group.count;
        for (const Datum& value : valuesOf(row, summed)) {
          if (value.kind == kNumber) group.numbers.push_back(value.number);
        }
        for (const Datum& value : valuesOf(row, distinct)) group.distinct.insert(value.label);
      }
    }

    const BreakdownResult result = table.breakdown(breakdown);
    ASSERT_EQ(result.matchCount, matches);
    ASSERT_EQ(result.missingCount, missing);
    ASSERT_EQ(result.groupCount, expected.size());
    ASSERT_EQ(result.groups.size(), expected.size());
    ASSERT_TRUE(std::ranges::is_sorted(result.groups, std::greater(), &Group::count));
    for (const Group& group : result.groups) {
      SCOPED_TRACE(testing::PrintToString(group.values));
      const auto node = expected.extract(group.values);
      ASSERT_TRUE(node);
      ASSERT_EQ(group.count, node.mapped().count);
      if (!summed.empty()) {
        ASSERT_NO_FATAL_FAILURE(checkStatistics(group.statistics.at(0), node.mapped().numbers));
      }
      ASSERT_EQ(distinct.empty() ? 0 : group.distinctCounts.at(0), node.mapped().distinct.size());
    }
    const std::vector<Group> first = table.breakdown(breakdown.setLimit(7)).groups;
    ASSERT_TRUE(std::ranges::equal(first,
                                   std::span(result.groups).first(std::min<size_t>(7, result.groups.size())),
                                   {}, &Group::values, &Group::values));
  }

  std::mt19937 random{GetParam()};
  EmbeddedServer server;
  const LemonTable table = server.createTable(schema(), {0, 2, {"k3700"}});
  std::map<std::string, Cells> model;
};

TEST_P(AnalyticsModelTest, EveryAnswerEqualsAPlainScan) {
  write(3000);
  skipIds((GetParam() == 1 ? 1 << 20 : 1 << 16) - 2500);
  write(6000);
  // One order is asked all along, so that what is cached for it lives through the writes.
  const std::vector<SortField> favourite = {{pick<std::string>({"int", "float"}), true}};
  for (int step = 0; step < 30; ++step) {
    write(1 + below(step % 5 == 0 ? 1500 : 60));
    disturb();
    for (int question = 0; question < 2; ++question) {
      ASSERT_NO_FATAL_FAILURE(checkOrder(favourite, false));
      ASSERT_NO_FATAL_FAILURE(checkOrder({{"mixed", question == 0}}, false));
      ASSERT_NO_FATAL_FAILURE(checkOrder(randomOrder(), question == 0));
      ASSERT_NO_FATAL_FAILURE(checkBreakdown());
    }
  }
}

TEST_P(AnalyticsModelTest, ACursorGivesEachUntouchedRowOnceWhateverHappensBetweenPages) {
  write(8000);
  for (int round = 0; round < 5; ++round) {
    const Filter filter = randomFilter();
    const std::vector<SortField> order = round < 2 ? std::vector<SortField>() : randomOrder();
    std::string trace;
    LemonQuery::Builder builder = ordered(filter, order, trace).setKeysOnly();
    if (round == 1) builder.setSample(1'000'000);
    SCOPED_TRACE(trace);
    Keys expected = expectedOrder(filter, order);
    builder.setLimit(expected.size() / 8 + 1).setCaching(200);

    Keys found;
    std::set<std::string> touched;
    std::string cursor;
    do {
      const ResultSet page = LemonTable(server.connect(), "t").query(builder.setCursor(cursor).build());
      while (const std::optional<EntityEntry> row = page.next()) found.push_back(row->getRow());
      cursor = page.getCursor();
      touched.merge(write(40));
      disturb();
    } while (!cursor.empty());
    for (Keys* keys : {&found, &expected})
      std::erase_if(*keys, [&](const std::string& key) { return touched.contains(key); });
    if (order.empty()) std::ranges::sort(found);
    ASSERT_EQ(found, expected);
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, AnalyticsModelTest, testing::Values(1U, 2U, 3U));

}  // namespace
}  // namespace lemon

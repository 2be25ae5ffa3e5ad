// Random writes, flushes, restarts, splits and changes of rules, with ranges compared against a map of rows.
// Each field has a twin with the same cells, and one of the two has a declared type.

#include <absl/time/time.h>
#include <fmt/format.h>
#include <hwy/targets.h>

#include <cmath>
#include <map>
#include <random>

#include "base/text.h"
#include "coordinator/embedded_server.h"

namespace lemon {
namespace {

constexpr int64_t kDay = 86'400'000'000;

// Made from its meaning, so the model parses nothing. A time's number is its microseconds.
struct Value {
  std::string text;
  std::optional<long double> number;
  bool isDate = false;
};

using Row = std::map<std::string, std::vector<Value>>;

struct Question {
  std::string text;
  std::function<bool(const std::string& key, const Row& row)> matches;
};

const std::map<std::string, FieldType> kTypes = {
    {"small", FieldType::kInt},   {"int", FieldType::kInt},   {"price", FieldType::kFloat},
    {"float", FieldType::kFloat}, {"time", FieldType::kTime}, {"epoch", FieldType::kTimeSeconds}};

std::vector<IndexRule> rulesFor(const std::string& twin) {
  std::vector<IndexRule> rules;
  for (const auto& [field, type] : kTypes)
    rules.emplace_back(IndexRule::forColumn("", field + twin)).type = type;
  rules.emplace_back(IndexRule::forColumn("", "hits")).type = FieldType::kInt64Be;
  return rules;
}

class RangeModelTest : public testing::TestWithParam<int64_t> {
 protected:
  RangeModelTest() { hwy::SetSupportedTargetsForTest(GetParam()); }
  ~RangeModelTest() override { hwy::SetSupportedTargetsForTest(0); }

  unsigned below(size_t bound) { return random() % bound; }
  int64_t around(int64_t spread) { return static_cast<int64_t>(random() % (2 * spread + 1)) - spread; }

  static Value whole(int64_t number) { return {std::to_string(number), number}; }
  static Value real(double number) { return {fmt::format("{:.17e}", number), number}; }

  Value extremeInt() {
    const std::array<int64_t, 5> centres = {INT64_MIN + 3, -(int64_t{1} << 53), 0, int64_t{1} << 53,
                                            INT64_MAX - 3};
    return whole(below(4) == 0 ? static_cast<int64_t>(random()) : centres[below(5)] + around(3));
  }

  Value extremeFloat() {
    const std::array<Value, 7> special = {{{"NaN"},
                                           {"-Infinity", -INFINITY},
                                           {"inf", INFINITY},
                                           {"-0.0", 0},
                                           {"+5e-324", 5e-324},
                                           {"1" + std::string(70, '0'), 1e70},
                                           {"1" + std::string(71, '0'), 1e71}}};
    if (below(4) == 0) return special[below(special.size())];
    return below(3) == 0 ? extremeInt()
                         : real(std::ldexp(static_cast<double>(around(9)), static_cast<int>(around(900))));
  }

  Value time() {
    const int64_t midnight = (below(5) == 0 ? around(2) : 18'082 + around(3)) * kDay;
    const auto format = [](const char* form, int64_t micros, int64_t zoneMinutes) {
      return absl::FormatTime(form, absl::FromUnixMicros(micros),
                              absl::FixedTimeZone(static_cast<int>(zoneMinutes * 60)));
    };
    if (below(4) == 0) return {format("%Y-%m-%d", midnight, 0), midnight, true};
    const int64_t micros = midnight + (below(2) == 0 ? around(1) : around(24) * kDay / 24);
    if (below(4) == 0) return {format("%Y-%m-%d %H:%M:%E*S", micros, 0), micros};
    return {
        format(below(2) == 0 ? "%Y-%m-%dT%H:%M:%E*S%Ez" : "%Y-%m-%dT%H:%M:%E6S%z", micros, around(24) * 30),
        micros};
  }

  // Often longer than keys keep, and alike up to there.
  std::string text() {
    std::string bytes(below(2) == 0 ? 0 : 62 + below(3), 'x');
    for (unsigned more = below(4); more > 0; --more) bytes += std::array{'\0', 'a', 'x', '\xff'}[below(4)];
    return bytes;
  }

  Value valueOf(const std::string& field) {
    if (field == "small") return whole(around(40));
    if (field == "int" || field == "hits") return extremeInt();
    if (field == "float") return extremeFloat();
    if (field == "time") return time();
    if (field == "text") return {text()};
    if (field == "epoch") {
      return below(8) == 0 ? real(1'562'284'800 + static_cast<double>(around(50)) / 7)
                           : whole(1'562'284'800 + around(9));
    }
    const double price = static_cast<double>(around(3000)) / 100;
    return {fmt::format("{:.2f}", price), price};
  }

  void setCell(const std::string& field, Put& put, Row& row) {
    std::vector<Value>& values = row[field] = {valueOf(field)};
    if (field == "hits") {
      put.addColumn("d", field, encodeCounter(std::stoll(values[0].text)));
      return;
    }
    std::string cell = values[0].text;
    if (field != "text" && below(10) == 0) {
      values.resize(below(4));
      std::vector<std::string> elements;
      elements.reserve(values.size());
      for (Value& value : values) elements.push_back('"' + (value = valueOf(field)).text + '"');
      cell = fmt::format("[{}]", fmt::join(elements, ", "));
    }
    put.addColumn("d", field + "A", cell).addColumn("d", field + "B", cell);
  }

  std::string key() { return fmt::format("{}{}", static_cast<char>('a' + below(16)), below(400)); }

  void writeBatch(unsigned size) {
    std::vector<Mutation> batch;
    while (batch.size() < size) {
      const std::string rowKey = key();
      const unsigned kind = below(12);
      if (kind == 0) {
        model.erase(rowKey);
        batch.emplace_back(Delete(rowKey));
      } else if (const std::string& field = fields[below(fields.size())];
                 kind == 1 && model.contains(rowKey)) {
        model[rowKey].erase(field);
        batch.emplace_back(
            Delete(rowKey).addColumn("d", field).addColumn("d", field + "A").addColumn("d", field + "B"));
      } else {
        Put put(rowKey);
        Row& row = model[rowKey];
        const std::string tag = std::to_string(below(5));
        row["tag"] = {{tag}};
        put.addColumn("d", "tag", tag);
        for (const std::string& each : fields) {
          if (below(4) != 0) setCell(each, put, row);
        }
        batch.emplace_back(std::move(put));
      }
    }
    table.batch(batch);
  }

  static Question anyValue(const std::string& field, const std::string& condition,
                           const std::function<bool(const Value&)>& takes) {
    const std::string twin = field == "hits" || field == "tag" || field == "_key" ? "" : "?";
    return {field + twin + ':' + condition, [=](const std::string& rowKey, const Row& row) {
              if (field == "_key") return takes({rowKey});
              return row.contains(field) && std::ranges::any_of(row.at(field), takes);
            }};
  }

  // Returns the order of a value against a bound, or none if it has no place.
  using Compare = std::function<std::optional<int>(const Value& value, const Value& bound)>;

  Question range(const std::string& field, const Value& low, const Value& high, const Compare& compare) {
    const unsigned open = below(4);
    const bool withLow = below(2) == 0;
    const bool withHigh = below(2) == 0;
    const std::string from = quotedInFull(low.text);
    const std::string to = quotedInFull(high.text);
    const std::string condition = open == 0 ? (withHigh ? "<=" : "<") + to
                                  : open == 1
                                      ? (withLow ? ">=" : ">") + from
                                      : (withLow ? "[" : "{") + from + " TO " + to + (withHigh ? "]" : "}");
    return anyValue(field, condition, [=](const Value& value) {
      const std::optional<int> toLow = compare(value, low);
      const std::optional<int> toHigh = compare(value, high);
      return toLow && toHigh && (open == 0 || *toLow >= (withLow ? 0 : 1)) &&
             (open == 1 || *toHigh <= (withHigh ? 0 : -1));
    });
  }

  Value boundFor(const std::string& field) {
    const bool isOfOtherField = field != "time" && below(5) == 0;
    const Value bound = valueOf(!isOfOtherField ? field : below(2) == 0 ? "float" : "price");
    return bound.number ? bound : boundFor(field);
  }

  Question leaf() {
    const unsigned kind = below(fields.size() + 3);
    if (kind > fields.size()) {
      const std::string tag = std::to_string(below(5));
      return anyValue("tag", tag, [=](const Value& value) { return value.text == tag; });
    }
    const std::string field = kind == fields.size() ? "_key" : fields[kind];
    if (field != "_key" && field != "text") {
      return range(field, boundFor(field), boundFor(field),
                   [](const Value& value, const Value& bound) -> std::optional<int> {
                     if (!value.number) return std::nullopt;
                     if (*value.number < *bound.number) return -1;
                     return *value.number > *bound.number + (bound.isDate ? kDay - 1 : 0) ? 1 : 0;
                   });
    }
    const auto some = [&] { return field == "text" ? text() : key().substr(0, 1 + below(4)); };
    if (below(2) == 0) {
      return range(field, {some()}, {some()},
                   [](const Value& value, const Value& bound) { return value.text.compare(bound.text); });
    }
    const std::string prefix = some();
    return anyValue(field, quotedInFull(prefix) + '*',
                    [=](const Value& value) { return value.text.starts_with(prefix); });
  }

  Question question(int depth) {
    const unsigned kind = depth == 0 ? 0 : below(6);
    if (kind < 2) return leaf();
    const Question a = question(depth - 1);
    if (kind == 2) return {"NOT (" + a.text + ')', [=](const auto&... row) { return !a.matches(row...); }};
    const Question b = question(depth - 1);
    return {fmt::format("({}) {} ({})", a.text, kind == 3 ? "OR" : "AND", b.text), [=](const auto&... row) {
              return kind == 3 ? a.matches(row...) || b.matches(row...)
                               : a.matches(row...) && b.matches(row...);
            }};
  }

  void check(const Question& asked) {
    Keys expected;
    for (const auto& [rowKey, row] : model) {
      if (asked.matches(rowKey, row)) expected.push_back(rowKey);
    }
    for (const char twin : {'A', 'B'}) {
      std::string query = asked.text;
      std::ranges::replace(query, '?', twin);
      Keys found = keysOf(table.query(asking(query).setKeysOnly().setCaching(100'000).build()).listRows());
      std::ranges::sort(found);
      ASSERT_EQ(found.size(), expected.size()) << query;
      ASSERT_EQ(found, expected) << query;
    }
  }

  // Uses up IDs of the first shard, so that the next rows run past the end of a block.
  void skipIds(uint64_t count) {
    BufferedWriter writer(server.connect(), "t");
    const Put put = rowOf("a", {{"tag", "0"}});
    const Delete deletion("a");
    for (; count > 0; --count) {
      writer.put(put);
      writer.remove(deletion);
    }
    writer.flush();
  }

  const std::vector<std::string> fields = {"small", "int", "price", "float", "time", "epoch", "hits", "text"};
  std::mt19937_64 random{static_cast<unsigned>(std::countr_zero(static_cast<uint64_t>(GetParam())))};
  EmbeddedServer server{32 << 20};
  const LemonTable table = server.createTable({"t", {}, rulesFor("A")}, {0, 2, {"m"}});
  std::map<std::string, Row> model;
};

TEST_P(RangeModelTest, DeclaredAndUndeclaredFieldsBothAnswerAsAPlainScan) {
  const Admin admin = server.admin();
  skipIds((GetParam() == hwy::SupportedAndGeneratedTargets()[0] ? 1 << 20 : 1 << 16) - 1500);
  writeBatch(3000);
  for (int step = 0; step < 24; ++step) {
    writeBatch(1 + below(step % 3 == 0 ? 1500 : 40));
    const unsigned event = below(10);
    if (event < 3) admin.flush("t");
    if (event == 3) admin.compact("t");
    if (event == 4 || event == 0) server.restart();
    if (step == 8 || step == 16) admin.setIndexRules("t", rulesFor(step == 8 ? "B" : "A"));
    if (step == 12) admin.splitShard("t", admin.describeTable("t").shards[0].id, "f");
    if (step == 20) admin.repairIndex("t");
    for (int i = 0; i < 12; ++i) ASSERT_NO_FATAL_FAILURE(check(question(i % 4)));
    if (step % 6 == 5) {
      ASSERT_EQ(admin.verify("t"), model.size());
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Simd, RangeModelTest, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace lemon

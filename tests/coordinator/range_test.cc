#include <fmt/core.h>

#include <future>

#include "base/clock.h"
#include "coordinator/embedded_server.h"
#include "model/typed_value.h"

namespace lemon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

IndexRule typed(const std::string& column, FieldType type) {
  IndexRule rule = IndexRule::forColumn("", column);
  rule.type = type;
  return rule;
}

IndexRule extracted(const std::string& column, Extractor extractor, bool foldCase = false) {
  IndexRule rule = IndexRule::forColumn("", column);
  rule.extractor = extractor;
  rule.foldCase = foldCase;
  return rule;
}

class RangeTest : public testing::Test {
 protected:
  // Row i is "ri", with the value in column v.
  LemonTable tableOf(const std::vector<std::string>& values, std::vector<IndexRule> rules = {},
                     const TableLayout& layout = {}) {
    LemonTable table = server.createTable({fmt::format("t{}", ++tables), {}, std::move(rules)}, layout);
    std::vector<Mutation> puts;
    puts.reserve(values.size());
    for (const std::string& value : values)
      puts.emplace_back(rowOf(fmt::format("r{}", puts.size()), {{"v", value}}));
    if (!puts.empty()) table.batch(puts);
    return table;
  }

  static std::vector<std::string> numbersUpTo(int last) {
    std::vector<std::string> values;
    for (int i = 1; i <= last; ++i) values.push_back(std::to_string(i));
    return values;
  }

  static testing::AssertionResult isRefused(const std::function<void()>& call, const std::string& text) {
    return throwsError(call, ErrorCode::kInvalidArgument, text);
  }

  EmbeddedServer server;
  const Admin admin = server.admin();
  int tables = 0;
};

TEST_F(RangeTest, WideBoundsAndNegativeNumbers) {
  for (const FieldType type : {FieldType::kText, FieldType::kInt, FieldType::kFloat}) {
    const LemonTable wide = tableOf(numbersUpTo(99), {typed("v", type)});
    EXPECT_EQ(wide.count("v:[4 TO 129]"), 96);
    EXPECT_EQ(wide.count("v:[4 TO 20000]"), 96);
    EXPECT_EQ(wide.count("v:{3.5 TO 1e30}"), 96);
    EXPECT_EQ(wide.count("v:(<3 OR >=98)"), 4);
    EXPECT_EQ(wide.count(R"(v:>=b"9")"), 11);
    EXPECT_THAT(matches(tableOf({"-15", "16"}, {typed("v", type)}), "v:<0"), ElementsAre("r0"));
  }
}

TEST_F(RangeTest, ADateCoversItsDayInUtc) {
  const std::vector<std::pair<FieldType, std::vector<std::string>>> forms = {
      {FieldType::kText,
       {"2019-07-05T07:59:59+08:00", "2019-07-05", "2019-07-05 23:59:59.999", "2019-07-05T19:00-05"}},
      {FieldType::kTimeSeconds, {"1562284799", "1562284800", "1562371199.999", "1562371200"}},
      {FieldType::kTimeMillis, {"1562284799000", "1562284800000", "1562371199999", "1562371200000"}}};
  for (const auto& [type, values] : forms) {
    const LemonTable table = tableOf(values, {typed("v", type)});
    EXPECT_THAT(matches(table, "v:[2019-07-05 TO 2019-07-05]"), ElementsAre("r1", "r2"));
    EXPECT_THAT(matches(table, "v:>2019-07-05"), ElementsAre("r3"));
    EXPECT_THAT(matches(table, "v:<2019-07-05T08:00+08:00"), ElementsAre("r0"));
  }
}

TEST_F(RangeTest, NowIsFixedForAQueryItsCountAndItsCursor) {
  const int64_t start = systemMillis();
  const LemonTable table = tableOf({formatTime((start - 31 * 86'400'000LL) * 1000),
                                    formatTime((start - 5000) * 1000), formatTime((start - 4000) * 1000)});
  const std::string query = "v:[now-30d TO now]";
  const ResultSet result = table.query(asking(query).setCaching(1).build());
  const std::string cursor = result.getCursor();
  const int64_t later = systemMillis() + 1;
  table.put(rowOf("later", {{"v", formatTime(later * 1000)}}));
  ASSERT_TRUE(eventually([&] { return table.count(query) == 3; }));
  EXPECT_EQ(result.getCount(), 2);
  EXPECT_THAT(keysOf(result.listRows(10)), ElementsAre("r1", "r2"));
  EXPECT_THAT(keysOf(table.query(asking(query).setCursor(cursor).build()).listRows(10)), ElementsAre("r2"));
}

TEST_F(RangeTest, ANetworkTakesItsAddressesAndItsOwnText) {
  const LemonTable table = tableOf({"10.0.0.0", "10.255.255.255", "11.0.0.0", "10.0.0.0/8", "::ffff:10.1.2.3",
                                    "2001:DB8::1", "2001:db9::", "10.0.0", R"(["9.0.0.1", "10.0.0.1"])"});
  EXPECT_THAT(matches(table, "v:10.0.0.0/8"), ElementsAre("r0", "r1", "r3", "r4", "r8"));
  EXPECT_THAT(matches(table, R"(v:"10.0.0.0/8")"), ElementsAre("r3"));
  EXPECT_THAT(matches(table, "v:(2001:db8::/32 OR 11.0.0.0/32)"), ElementsAre("r2", "r5"));
  EXPECT_THAT(matches(table, "v:2001:db8::/31"), ElementsAre("r5", "r6"));
  std::string blocklist = "v:(11.0.0.0/24";
  for (int i = 0; i < 50'000; ++i) blocklist += fmt::format(" OR 12.{}.{}.0/24", i / 256, i % 256);
  EXPECT_THAT(matches(table, blocklist + ')'), ElementsAre("r2"));
}

TEST_F(RangeTest, WordsMatchOneByOne) {
  const LemonTable table =
      tableOf({"ERROR: connection to 10.1.2.3 refused.", "no errors", R"(["Grüße\naus", "深圳"])"},
              {extracted("v", Extractor::kWords, true)});
  EXPECT_THAT(matches(table, "v:(error AND Refused AND 10.1.2.3 AND 10.0.0.0/8)"), ElementsAre("r0"));
  EXPECT_THAT(matches(table, "v:Err*"), ElementsAre("r0", "r1"));
  EXPECT_THAT(matches(table, "v:(GRÜSSE AND aus AND 圳)"), ElementsAre("r2"));
  EXPECT_TRUE(isRefused([&] { table.count(R"(v:"connection refused")"); }, "v:(connection AND refused)"));
}

TEST_F(RangeTest, RowKeysCompareAsBytes) {
  const LemonTable table = tableOf(numbersUpTo(3000), {}, {0, 3, {"r1", "r3"}});
  EXPECT_EQ(table.count("_key:[r1 TO r3}"), 2222);
  EXPECT_EQ(table.count("_key:[r10 TO r29}"), 2110);
  EXPECT_EQ(table.count("NOT _key:r2*"), 1889);
  EXPECT_EQ(table.count("_key:*"), 3000);
  EXPECT_THAT(matches(table, "_key:(r5 OR r2999 OR none OR r10) AND v:>6"), ElementsAre("r10", "r2999"));
  EXPECT_THAT(matches(table, "_key:>r5 AND _key:<r1"), IsEmpty());
}

TEST_F(RangeTest, ARangeIsAnErrorOnlyIfNoShardHasAValueThatParses) {
  const LemonTable table = tableOf({"young", "old"}, {}, {0, 3, {"r1", "s"}});
  EXPECT_TRUE(isRefused([&] { table.count("NOT v:>20"); }, "no value of field v is a number"));
  table.put(rowOf("z", {{"v", "5"}}));
  EXPECT_EQ(table.query(asking("NOT v:>20").setCaching(1).build()).listRows().size(), 1);
  EXPECT_TRUE(isRefused([&] { table.count("v:>2019-07-05"); }, "is a time"));
  for (const char* key : {"r0", "r1", "z"}) table.remove(Delete(key));
  EXPECT_EQ(table.count("v:>20"), 0);
}

TEST_F(RangeTest, AValueThatDoesNotFitIsRefusedWithItsRowAndColumn) {
  const LemonTable table = tableOf({"9223372036854775807"}, {typed("v", FieldType::kInt)});
  for (const char* value : {"abc", "2.5", "", " 1", "9223372036854775808", "NaN", "0x10", R"([1, "x"])"}) {
    EXPECT_TRUE(isRefused([&] { table.batch({rowOf("good", {{"v", "1"}}), rowOf("bad", {{"v", value}})}); },
                          R"(row "bad", column "d:v")"))
        << value;
  }
  EXPECT_TRUE(
      isRefused([&] { table.append(Append("r0").addColumn("d", "v", "0")); }, "does not fit the type int"));
  EXPECT_TRUE(isRefused([&] { table.increment(Increment("new").addColumn("d", "v", 1)); }, R"(row "new")"));
  EXPECT_THAT(matches(table, "*"), ElementsAre("r0"));
}

TEST_F(RangeTest, CountersAndJavasNumbersCompareAsNumbers) {
  const LemonTable counters = tableOf({}, {typed("v", FieldType::kInt64Be)});
  for (const int64_t amount : {5, -7, 1}) counters.increment(Increment("a").addColumn("d", "v", amount));
  EXPECT_THAT(matches(counters, "v:<0 AND v:-1 AND NOT v:5"), ElementsAre("a"));
  EXPECT_TRUE(isRefused([&] { counters.count("v:>abc"); }, "int64be"));
  EXPECT_THAT(matches(tableOf({"\xff\xff\xff\xfe", "[12]"}, {typed("v", FieldType::kInt32Be)}), "v:>-2"),
              ElementsAre("r1"));
  const LemonTable doubles = tableOf({encodeCounter(std::bit_cast<int64_t>(-2.5)), encodeCounter(-1)},
                                     {typed("v", FieldType::kFloat64Be)});
  EXPECT_THAT(matches(doubles, "v:[-inf TO inf]"), ElementsAre("r0"));
  EXPECT_THAT(matches(doubles, "v:-2.5"), ElementsAre("r0"));
}

TEST_F(RangeTest, StoredValuesThatDoNotFitANewTypeStayAndMatchAsBefore) {
  const LemonTable table = tableOf({"1", "2.5", "n/a", "4"});
  const IndexProgress done = admin.setIndexRules("t1", {typed("v", FieldType::kInt)});
  EXPECT_EQ(done.misfits, 2);
  EXPECT_THAT(done.misfitExample, HasSubstr(R"(row "r1", column "d:v")"));
  EXPECT_THAT(matches(table, "v:>2"), ElementsAre("r1", "r3"));
  EXPECT_THAT(matches(table, "v:n/a"), ElementsAre("r2"));
  EXPECT_TRUE(isRefused([&] { table.put(rowOf("r2", {{"v", "n/a"}})); }, "does not fit"));
  table.put(rowOf("r2", {{"w", "other columns can change"}}));
  table.put(rowOf("r1", {{"v", "0"}}));
  EXPECT_THAT(matches(table, "v:>2"), ElementsAre("r3"));
  EXPECT_EQ(admin.verify("t1"), 4);
}

TEST_F(RangeTest, RulesCanBeAddedChangedAndRemoved) {
  const LemonTable table = tableOf({"a,B"}, {extracted("v", Extractor::kNone)});
  IndexRule renamed = extracted("v", Extractor::kList, true);
  renamed.field = "letters";
  admin.setIndexRules("t1", {renamed});
  EXPECT_THAT(matches(table, "letters:b"), ElementsAre("r0"));
  table.put(rowOf("r0", {{"v", "c"}}));
  admin.setIndexRules("t1", {});
  EXPECT_THAT(matches(table, R"(v:c AND NOT v:"a,B")"), ElementsAre("r0"));
  EXPECT_TRUE(isRefused([&] { table.count("letters:c"); }, "has no field"));
  EXPECT_TRUE(isRefused([&] { admin.setIndexRules("t1", {IndexRule::forFamily("none")}); }, "has no family"));
  server.restart();
  EXPECT_EQ(admin.verify("t1"), 1);
}

TEST_F(RangeTest, NoQuerySeesHalfOfAChangeOfRules) {
  constexpr int kRows = 20'000;
  const LemonTable table = tableOf(std::vector<std::string>(kRows, "a,b"), {}, {0, 4, {"r15", "r2", "r8"}});
  std::atomic<bool> isDone = false;
  auto reader = std::async(std::launch::async, [&] {
    for (int i = 0; !isDone; ++i) {
      table.put(rowOf(fmt::format("r{}", i * 7 % kRows), {{"v", i % 2 == 0 ? "a,c" : "a,b"}}));
      ASSERT_THAT(table.count("v:a"), testing::AnyOf(0, kRows));
    }
  });
  admin.setIndexRules("t1", {extracted("v", Extractor::kList)});
  EXPECT_EQ(table.count("v:a"), kRows);
  admin.setIndexRules("t1", {});
  EXPECT_EQ(table.count("v:a"), 0);
  isDone = true;
  reader.get();
  EXPECT_EQ(admin.verify("t1"), kRows);
}

TEST_F(RangeTest, AChangeOfRulesGoesOnWithoutItsCallerAfterARestart) {
  const LemonTable table = tableOf(numbersUpTo(100'000));
  admin.beginSetIndexRules("t1", {typed("v", FieldType::kInt)});
  server.restart();
  ASSERT_TRUE(eventually([&] { return !admin.describeTable("t1").index.isBuilding; }));
  EXPECT_EQ(admin.describeTable("t1").index.rowsIndexed, 100'000);
  EXPECT_EQ(table.count("v:>1000"), 99'000);
  EXPECT_THAT(table.explain(asking("v:>1000").build()), HasSubstr("d.v:[1001 TO *], from slices"));
}

}  // namespace
}  // namespace lemon

#include <atomic>
#include <map>
#include <set>

#include "coordinator/embedded_server.h"

namespace lemon {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

// Each group as "value,value=count".
Keys shown(const BreakdownResult& result) {
  Keys lines;
  for (const Group& group : result.groups) {
    std::string line;
    for (const auto& value : group.values) line += (line.empty() ? "" : ",") + value.value_or("none");
    lines.push_back(fmt::format("{}={}", line, group.count));
  }
  return lines;
}

Keys allKeys(const LemonTable& table, const LemonQuery::Builder& query) {
  return keysOf(table.query(query.build()).listRows(UINT64_MAX));
}

std::string listOf(int items) {
  std::string list = "[0";
  for (int item = 1; item < items; ++item) list += fmt::format(",{}", item);
  return list + ']';
}

class AnalyticsTest : public testing::Test {
 protected:
  // One row for each value, under the keys r0, r1 and so on.
  void putAll(const std::string& field, const Keys& values) const {
    for (size_t i = 0; i < values.size(); ++i) table.put(rowOf(fmt::format("r{}", i), {{field, values[i]}}));
  }

  EmbeddedServer server;
  const LemonTable table = server.createTable({"t"}, {.shards = 3, .splitKeys = {"b", "c", "k5", "r2"}});
};

TEST_F(AnalyticsTest, RowsThatTieComeOnceEachWhileOthersAreInserted) {
  Keys tied;
  for (int i = 0; i < 25; ++i)
    table.put(rowOf(tied.emplace_back(fmt::format("{}{:02}", "akz"[i / 9], i)), {{"score", "5"}}));
  LemonQuery::Builder query = asking("*").addOrderBy("score", true).setLimit(10);
  Keys found;
  for (int page = 0; page < 3; ++page) {
    const ResultSet result = table.query(query.build());
    for (const std::string& key : keysOf(result.listRows())) found.push_back(key);
    query.setCursor(result.getCursor());
    table.put({rowOf(fmt::format("a-{}", page), {{"score", "5"}}),
               rowOf(fmt::format("z-{}", page), {{"score", "9"}})});
    EXPECT_EQ(result.getCursor().empty(), page == 2);
  }
  EXPECT_EQ(found, tied);
}

TEST_F(AnalyticsTest, AValueThatLeadsInNoShardMayLeadInAll) {
  for (const std::string shard : {"a", "k", "z"}) {
    for (int i = 0; i < 19; ++i)
      table.put(rowOf(shard + std::to_string(i), {{"v", i < 10 ? "only " + shard : "z"}}));
  }
  const BreakdownResult result = table.breakdown(Breakdown().by("v").setLimit(2));
  EXPECT_THAT(shown(result), ElementsAre("z=27", "only a=10"));
  EXPECT_EQ(result.groupCount, 4);
  EXPECT_EQ(table.countDistinct("NOT v:z", "V"), 3);
}

TEST_F(AnalyticsTest, ASampleIsUniformAcrossShardsAndRepeatable) {
  std::vector<Put> puts;
  puts.reserve(11'000);
  for (int i = 0; i < 11'000; ++i)
    puts.push_back(rowOf(fmt::format("{}{}", i < 9000 ? 'a' : 'z', i), {{"in", i < 10'000 ? "1" : "0"}}));
  table.put(puts);
  const Keys sample = allKeys(table, asking("in:1").setSample(2000, 7));
  ASSERT_EQ(std::set(sample.begin(), sample.end()).size(), 2000);
  // Each thousand should have 200, give or take 12.
  std::map<int, int> byThousand;
  for (const std::string& key : sample) ++byThousand[std::stoi(key.substr(1)) / 1000];
  ASSERT_EQ(byThousand.size(), 10);
  for (const auto& [thousand, rows] : byThousand) EXPECT_NEAR(rows, 200, 50) << thousand;

  server.restart();
  EXPECT_EQ(allKeys(table, asking("in:1").setSample(2000, 7).setCaching(333)), sample);
  EXPECT_EQ(allKeys(table, asking("in:1").setSample(2000, 7).setOffset(1990)),
            Keys(sample.end() - 10, sample.end()));
  EXPECT_NE(allKeys(table, asking("in:1").setSample(2000, 8)), sample);
  EXPECT_NE(allKeys(table, asking("in:1").setSample(50)), allKeys(table, asking("in:1").setSample(50)));
  EXPECT_EQ(allKeys(table, asking("in:0").setSample(5000)).size(), 1000);
  EXPECT_EQ(table.query(asking("in:1").setSample(5).build()).getCount(), 10'000);
}

TEST_F(AnalyticsTest, RegionsShareTheMatchesAmongThem) {
  for (int i = 0; i < 400; ++i)
    table.put(rowOf(fmt::format("{}{}", "abckrz"[i % 6], i), {{"odd", std::to_string(i / 6 % 2)}}));
  const std::vector<KeyRange> regions = table.listRegions();
  ASSERT_EQ(regions.size(), 5);
  Keys found;
  for (const KeyRange& region : regions) {
    const ResultSet result =
        table.query(asking("odd:1").setKeyRange(region).setCaching(7).setWithCount().build());
    const Keys keys = keysOf(result.listRows(UINT64_MAX));
    EXPECT_EQ(result.getCount(), keys.size());
    found.insert(found.end(), keys.begin(), keys.end());
  }
  EXPECT_EQ(found, matches(table, "odd:1"));
  EXPECT_THAT(allKeys(table, asking("*").setKeyRange({"z", "a"})), IsEmpty());
}

TEST_F(AnalyticsTest, ACursorIsRefusedByAnotherQuestionOrTable) {
  putAll("v", {"1", "2", "3"});
  const std::string cursor = table.query(asking("*").addOrderBy("v").setLimit(1).build()).getCursor();
  EXPECT_THAT(allKeys(table, asking("*").addOrderBy("v").setCursor(cursor)), ElementsAre("r1", "r2"));
  for (const LemonQuery::Builder& other :
       {asking("v:*").addOrderBy("v").setCursor(cursor), asking("*").addOrderBy("v", true).setCursor(cursor),
        asking("*").setCursor(cursor), asking("*").addOrderBy("v").setCursor(cursor.substr(0, 20)),
        asking("*").setCursor("?")}) {
    EXPECT_TRUE(throwsError([&] { table.query(other.build()); }, ErrorCode::kInvalidArgument,
                            "the cursor is damaged, or"));
  }
  IndexRule typed = IndexRule::forColumn("d", "v");
  typed.type = FieldType::kInt;
  server.admin().setIndexRules("t", {typed});
  EXPECT_TRUE(throwsError([&] { allKeys(table, asking("*").addOrderBy("v").setCursor(cursor)); },
                          ErrorCode::kInvalidArgument, "rules of table t have changed"));
  server.admin().dropTable("t");
  server.createTable({"t"});
  EXPECT_TRUE(throwsError([&] { allKeys(table, asking("*").addOrderBy("v").setCursor(cursor)); },
                          ErrorCode::kInvalidArgument, "created again"));
}

TEST_F(AnalyticsTest, MistakesAreNamed) {
  table.put(rowOf("z", {{"city", "SZ"}}));
  const auto refuses = [&](const Breakdown& breakdown, const std::string& text) {
    return throwsError([&] { table.breakdown(breakdown); }, ErrorCode::kInvalidArgument, text);
  };
  EXPECT_TRUE(refuses(Breakdown().by("ctiy"), "did you mean city?"));
  EXPECT_TRUE(refuses(Breakdown().by("\"City\""), "no field"));
  EXPECT_TRUE(refuses(Breakdown("ctiy:SZ").by("city"), "no field \"ctiy\""));
  EXPECT_TRUE(refuses(Breakdown().addStatistics("amount"), "no field \"amount\""));
  EXPECT_TRUE(refuses(Breakdown().by("_key"), "each row has its own"));
  EXPECT_TRUE(refuses(Breakdown().by("city").setOrder(GroupOrder::kSum, true), "has statistics"));
  for (const char* interval : {"0", "-1", "1x", "1.5d", "0d", "inf", "99999999999999999999d"})
    EXPECT_TRUE(refuses(Breakdown().byInterval("city", interval), "is no interval")) << interval;
  for (const char* zone : {"Mars/Olympus", "Asia", "Asia/../UTC", "+99"})
    EXPECT_TRUE(refuses(Breakdown().byInterval("city", "1d").setTimeZone(zone), "no time zone")) << zone;
  EXPECT_TRUE(throwsError([&] { allKeys(table, asking("*").addOrderBy("ctiy")); },
                          ErrorCode::kInvalidArgument, "no field"));
  EXPECT_THAT(allKeys(table, asking("*").addOrderBy("ctiy").setAllowUnknownFields()), ElementsAre("z"));
  EXPECT_THAT(allKeys(table, asking("city:SZ").setKeyRange({"", "a"})), IsEmpty());
}

TEST_F(AnalyticsTest, BarsStartAtTheirDecimalsAndAtLocalMidnights) {
  putAll("n", {"0.3", "0.29", "-0.01", "0.7", "x"});
  EXPECT_THAT(shown(table.breakdown(Breakdown().byInterval("n", "0.1").setWithMissing())),
              ElementsAre("-0.1=1", "0.2=1", "0.3=1", "0.7=1", "none=1"));
  // New York's clocks went back at 06:00 UTC on this Sunday.
  putAll("at", {"2019-11-03T05:30:00Z", "2019-11-03T06:30:00Z", "2019-11-04T04:30:00Z",
                "2019-11-04T05:00:00Z", "1969-12-31"});
  const auto bars = [&](const char* interval, const char* zone) {
    return shown(table.breakdown(Breakdown().byInterval("at", interval).setTimeZone(zone)));
  };
  EXPECT_THAT(bars("1d", "America/New_York"),
              ElementsAre("1969-12-30T00:00:00-05:00=1", "2019-11-03T00:00:00-04:00=3",
                          "2019-11-04T00:00:00-05:00=1"));
  EXPECT_THAT(bars("1h", "America/New_York"),
              testing::IsSupersetOf({"2019-11-03T01:00:00-04:00=1", "2019-11-03T01:00:00-05:00=1"}));
  EXPECT_THAT(bars("w", ""),
              ElementsAre("1969-12-29T00:00:00Z=1", "2019-10-28T00:00:00Z=2", "2019-11-04T00:00:00Z=2"));
  EXPECT_THAT(bars("3mo", "+08:00"),
              ElementsAre("1969-10-01T00:00:00+08:00=1", "2019-10-01T00:00:00+08:00=4"));
  const Statistics times =
      table.breakdown(Breakdown("at:>2019-11-03").addStatistics("at")).groups.at(0).statistics.at(0);
  EXPECT_THAT((Keys{times.sum, times.min, times.max, times.average}),
              ElementsAre("", "2019-11-04T04:30:00Z", "2019-11-04T05:00:00Z", "2019-11-04T04:45:00Z"));
}

TEST_F(AnalyticsTest, GroupsOrderByValueOrByAStatistic) {
  putAll("g", {"10", "9", "9", "x", "-1"});
  putAll("n", {"5", "1", "7", "none", "6"});
  const auto order = [&](GroupOrder by, bool descending) {
    return shown(table.breakdown(Breakdown().by("g").addStatistics("n").setOrder(by, descending)));
  };
  EXPECT_THAT(order(GroupOrder::kValue, false), ElementsAre("-1=1", "9=2", "10=1", "x=1"));
  EXPECT_THAT(order(GroupOrder::kSum, true), ElementsAre("9=2", "-1=1", "10=1", "x=1"));
  EXPECT_THAT(order(GroupOrder::kAverage, false), ElementsAre("9=2", "10=1", "-1=1", "x=1"));
  EXPECT_THAT(order(GroupOrder::kMin, true), ElementsAre("-1=1", "10=1", "9=2", "x=1"));
  EXPECT_THAT(order(GroupOrder::kMax, false), ElementsAre("10=1", "-1=1", "9=2", "x=1"));
  EXPECT_THAT(order(GroupOrder::kCount, false), ElementsAre("-1=1", "10=1", "x=1", "9=2"));
}

TEST_F(AnalyticsTest, CountersWordsAndChangedRulesGiveTheirValues) {
  for (const auto& [key, amount] : {std::pair{"a", -3}, {"b", 256}, {"z", 2}})
    table.increment(key, "d", "hits", amount);
  table.put(
      {rowOf("a", {{"text", "Zoo ant"}}), rowOf("b", {{"text", "Bee zoo"}}), rowOf("z", {{"text", "Cat"}})});
  EXPECT_THAT(shown(table.breakdown(Breakdown().by("text"))), ElementsAre("Bee zoo=1", "Cat=1", "Zoo ant=1"));
  std::vector<IndexRule> rules = {IndexRule::forColumn("d", "hits"), IndexRule::forColumn("d", "text")};
  rules[0].type = FieldType::kInt64Be;
  rules[1].extractor = Extractor::kWords;
  rules[1].foldCase = true;
  server.admin().setIndexRules("t", rules);
  EXPECT_THAT(allKeys(table, asking("*").addOrderBy("hits", true)), ElementsAre("b", "z", "a"));
  EXPECT_THAT(shown(table.breakdown(Breakdown().by("hits"))), ElementsAre("-3=1", "2=1", "256=1"));
  EXPECT_EQ(table.breakdown(Breakdown().addStatistics("hits")).groups.at(0).statistics.at(0).sum, "255");
  EXPECT_THAT(shown(table.breakdown(Breakdown().by("text"))),
              ElementsAre("zoo=2", "ant=1", "bee=1", "cat=1"));
  EXPECT_THAT(allKeys(table, asking("*").addOrderBy("text")), ElementsAre("b", "z", "a"));
}

TEST_F(AnalyticsTest, FieldsComeWithTheirCommonestValues) {
  table.put({rowOf("a", {{"City", "SZ"}, {"tags", R"(["x","y"])"}}), rowOf("k", {{"City", "SZ"}}),
             rowOf("z", {{"City", "GZ"}, {"cost", "1"}})});
  const std::vector<FieldSummary> fields = table.listFields({.values = 1});
  ASSERT_EQ(fields.size(), 3);
  EXPECT_EQ(fields[0].name, "City");
  EXPECT_EQ(fields[0].distinctValues, 2);
  EXPECT_THAT(fields[0].commonest, ElementsAre(Pair("SZ", 2)));
  EXPECT_EQ(fields[2].rows, 1);
  EXPECT_EQ(table.listFields({.prefix = "C"}).size(), 2);
  EXPECT_EQ(table.listFields({.limit = 2}).back().name, "cost");
}

TEST_F(AnalyticsTest, LargeRowsComeInOrderOverSeveralReplies) {
  Keys expected;
  for (int i = 0; i < 12; ++i)
    table.put(rowOf(expected.emplace_back(fmt::format("{}{}", "akz"[i % 3], i)),
                    {{"n", std::to_string(-i)}, {"blob", std::string(1 << 20, 'x')}}));
  EXPECT_EQ(allKeys(table, asking("*").addOrderBy("n", true)), expected);
}

TEST_F(AnalyticsTest, RowsAreThoseThatMatchedAndGroupsAddUpWhileRowsChange) {
  constexpr int kRows = 600;
  const auto write = [&](int row, int turn) {
    return rowOf(fmt::format("a{}", row),
                 {{"s", turn % 2 == 0 ? "x" : "y"}, {"n", std::to_string((row * 31 + turn * 17) % 1000)}});
  };
  for (int row = 0; row < kRows; ++row) table.put(write(row, row));
  const std::jthread writer([&](const std::stop_token& stop) {
    for (int turn = 0; !stop.stop_requested(); ++turn)
      table.put({write(turn * 7 % kRows, turn), write(turn * 13 % kRows, turn + 1)});
  });
  const auto read = [&] {
    for (int i = 0; i < 200; ++i) {
      const BreakdownResult result = table.breakdown(Breakdown("s:x").by("s"));
      ASSERT_THAT(shown(result), ElementsAre(fmt::format("x={}", result.matchCount)));
      std::vector<int> numbers;
      for (const EntityEntry& row :
           table.query(asking("s:x").addOrderBy("n").setCaching(20).build()).listRows()) {
        ASSERT_EQ(row.getValue("d", "s"), "x");
        numbers.push_back(std::stoi(row.getValue("d", "n").value_or("")));
      }
      ASSERT_TRUE(std::ranges::is_sorted(numbers));
    }
  };
  const std::jthread other(read);
  read();
}

TEST_F(AnalyticsTest, AQueryEndsAtItsTimeout) {
  // Each row is in 90,000 groups, so this is far more work than a millisecond, in little memory.
  std::vector<Put> puts;
  puts.reserve(500);
  for (int i = 0; i < 500; ++i) puts.push_back(rowOf(std::to_string(i), {{"a", listOf(300)}}));
  table.put(puts);
  EXPECT_TRUE(throwsError([&] { table.breakdown(Breakdown().by("a").by("a").setTimeout(1ms)); },
                          ErrorCode::kTimeout, ""));
  EXPECT_EQ(table.countDistinct("*", "a"), 300);
}

TEST(AnalyticsMemory, UniqueValuesFinishOrAreRefusedCleanly) {
  const EmbeddedServer server(40 << 20);
  const LemonTable table = server.createTable({"t"});
  BufferedWriter writer(server.connect(), "t");
  for (int i = 0; i < 200'000; ++i)
    writer.put(rowOf(std::to_string(i), {{"id", fmt::format("u{}", i)}, {"part", std::to_string(i % 100)}}));
  writer.put(rowOf("lists", {{"list", listOf(2000)}}));
  writer.flush();
  for (const Breakdown& large :
       {Breakdown().by("id").setLimit(1), Breakdown().by("list").by("list").by("list")})
    EXPECT_TRUE(throwsError([&] { table.breakdown(large); }, ErrorCode::kLimitExceeded,
                            "a share of the server's --memory"));
  EXPECT_EQ(table.count("id:u199999"), 1);
  EXPECT_EQ(table.countDistinct("part:7", "id"), 2000);
  EXPECT_THAT(allKeys(table, asking("*").addOrderBy("id", true).setLimit(2)), ElementsAre("99999", "99998"));
  EXPECT_EQ(table.breakdown(Breakdown().addStatistics("id")).groups.at(0).count, 200'001);
  const FieldSummary id = table.listFields({.prefix = "id", .values = 1}).at(0);
  EXPECT_EQ(id.rows, 200'000);
  EXPECT_EQ(id.distinctValues, std::nullopt);
}

}  // namespace
}  // namespace lemon

#include <set>

#include "coordinator/embedded_server.h"
#include "model/layout.h"

namespace lemon {
namespace {

constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;

class QueryTest : public testing::Test {
 protected:
  // Rows n000 to n999 in three shards, with x on those that divide by 3.
  LemonTable numbers() const {
    LemonTable table = server.createTable({"numbers", {"d", "e"}}, {0, 3, {"n400", "n410"}});
    std::vector<Put> puts;
    for (int i = 0; i < 1000; ++i) {
      puts.push_back(
          rowOf(fmt::format("n{:03}", i), {{"n", std::to_string(i)}, {"e:tens", std::to_string(i / 10)}}));
      if (i % 3 == 0) puts.back().addColumn("d", "x", "");
    }
    table.put(puts);
    return table;
  }

  EmbeddedServer server;
};

TEST_F(QueryTest, TheExampleHoldsAtEveryStageOfStorage) {
  for (const uint32_t shards : {1, 2}) {
    const std::string name = fmt::format("people{}", shards);
    const IndexRule brand = {.family = "Car", .qualifier = "Brand", .field = "CarBrand"};
    const LemonTable table = server.createTable({name, {"Info", "Car"}, {brand}}, {0, shards, {"E1"}});
    table.put({rowOf("E0", {{"Info:Gender", "Male"}, {"Info:Age", "20_25"}, {"Car:Brand", "Audi"}}),
               rowOf("E1", {{"Info:Gender", "Male"}, {"Info:Age", "25_30"}, {"Car:Brand", "Audi"}}),
               rowOf("E2", {{"Info:Gender", "Female"}, {"Info:Age", "25_30"}}),
               rowOf("E3", {{"Info:Gender", "Male"}, {"Info:Age", "20_25"}})});
    const std::vector<std::function<void()>> stages = {
        [] {}, [&] { server.restart(); }, [&] { server.admin().flush(name); },
        [&] { server.admin().compact(name); }, [&] { server.restart(); }};
    for (const auto& stage : stages) {
      stage();
      EXPECT_EQ(matches(table, "GENDER:Male AND (Age:25_30 OR CarBrand:Audi)"), (Keys{"E0", "E1"}));
    }
    EXPECT_EQ(matches(table, "Car.Brand:Audi"), (Keys{"E0", "E1"}));
    EXPECT_TRUE(throwsError([&] { table.count("Brand:Audi"); }, kInvalid, "did you mean CarBrand?"));
  }
}

TEST_F(QueryTest, OperatorsBindAsDocumented) {
  const LemonTable table = server.createTable({"t"});
  table.put({rowOf("r1", {{"a", "1"}, {"b", "1"}}), rowOf("r2", {{"c", "1"}, {"d", "1"}}),
             rowOf("r3", {{"a", "1"}})});
  EXPECT_EQ(matches(table, "a AND b OR c AND d"), (Keys{"r1", "r2"}));
  EXPECT_EQ(matches(table, "NOT a OR b"), (Keys{"r1", "r2"}));
  EXPECT_EQ(matches(table, "a AND (NOT b)"), Keys{"r3"});
  EXPECT_EQ(matches(table, "c OR NOT b"), (Keys{"r2", "r3"}));
  EXPECT_EQ(matches(table, "a c NOT b"), (Keys{"r2", "r3"}));
  EXPECT_EQ(matches(table, "NOT *"), Keys{});
}

TEST_F(QueryTest, NotIncludesRowsWithoutTheFieldAndABareNameLeavesOutFalse) {
  const LemonTable table = server.createTable({"t"});
  table.put({rowOf("a", {{"city", "SZ"}, {"married", "true"}}),
             rowOf("b", {{"city", "GZ"}, {"married", "false"}}), rowOf("c", {{"married", "[false]"}})});
  EXPECT_EQ(matches(table, "NOT city:SZ"), (Keys{"b", "c"}));
  EXPECT_EQ(matches(table, "married"), (Keys{"a", "c"}));
  EXPECT_EQ(matches(table, "married:*"), (Keys{"a", "b", "c"}));
  EXPECT_EQ(matches(table, "married:false"), (Keys{"b", "c"}));
}

TEST_F(QueryTest, OverwritesAndDeletesShowInTheVeryNextQuery) {
  const LemonTable table = server.createTable({"t"});
  table.put({rowOf("k", {{"vip", "yes"}}), rowOf("k", {{"vip", "no"}})});
  for (int i = 0; i < 10; ++i) table.put(rowOf(std::to_string(i), {{"m", "1"}}));
  EXPECT_EQ(table.count("m:1"), 10);
  table.remove({Delete("1"), Delete("4"), Delete("7")});
  table.put(rowOf("4", {{"other", "1"}}));
  for (int round = 0; round < 2; ++round, server.restart()) {
    EXPECT_EQ(matches(table, "vip:yes"), Keys{});
    EXPECT_EQ(matches(table, "vip:no"), Keys{"k"});
    EXPECT_EQ(matches(table, "m:1"), (Keys{"0", "2", "3", "5", "6", "8", "9"}));
  }
}

TEST_F(QueryTest, ColumnsThatShareANameKeepTheirOwnTerms) {
  const LemonTable table = server.createTable({"t", {"home", "work"}});
  table.put({rowOf("a", {{"home:city", "SZ"}, {"work:city", "SZ"}}), rowOf("b", {{"work:City", "SZ"}}),
             rowOf("c", {{"home:work.city", "SZ"}})});
  table.remove(Delete("a").addColumn("work", "city"));
  EXPECT_EQ(matches(table, "city:SZ"), (Keys{"a", "b"}));
  EXPECT_EQ(matches(table, "\"City\":SZ"), Keys{"b"});
  EXPECT_EQ(matches(table, "HOME.city:SZ"), Keys{"a"});
  EXPECT_EQ(matches(table, "work.city:SZ"), (Keys{"b", "c"}));
  EXPECT_EQ(matches(table, "work.\"City\":SZ"), Keys{"b"});
}

TEST_F(QueryTest, NamesAndValuesAreExactAtAnyLengthAndWithAnyBytes) {
  const LemonTable table = server.createTable({"t"});
  const std::string stem(5000, 'v');
  table.put({Put("1").addColumn("d", "a:b", "c"), Put("2").addColumn("d", "a", "b:c"),
             Put("3").addColumn("d", "a", stem + "1"), Put("4").addColumn("d", stem + "1", stem + "2"),
             Put("5").addColumn("d", stem + "2", std::string("\0\xff", 2)), Put("6").addColumn("d", "", "")});
  EXPECT_EQ(matches(table, "\"a:b\":c"), Keys{"1"});
  EXPECT_EQ(matches(table, "a:b:c"), Keys{"2"});
  EXPECT_EQ(matches(table, "a:" + stem + "1"), Keys{"3"});
  EXPECT_EQ(matches(table, "a:" + stem + "2 OR a:" + stem.substr(0, 64)), Keys{});
  EXPECT_EQ(matches(table, stem + "1"), Keys{"4"});
  EXPECT_EQ(matches(table, stem + R"(2:"\x00\xff")"), Keys{"5"});
  EXPECT_EQ(matches(table, R"("":"")"), Keys{"6"});
}

TEST_F(QueryTest, RulesShapeTheTermsAndWhatTheyLeaveOutIsAnError) {
  const LemonTable table =
      server.createTable({"t",
                          {"d", "raw"},
                          {{.family = "raw", .isPrefix = true, .extractor = Extractor::kNone},
                           {.qualifier = "photo", .extractor = Extractor::kName},
                           {.qualifier = "secret", .extractor = Extractor::kNone},
                           {.qualifier = "later"},
                           {.qualifier = "tag_",
                            .isPrefix = true,
                            .extractor = Extractor::kList,
                            .foldCase = true,
                            .field = "tag"}}});
  table.put({rowOf("a", {{"raw:body", "x"}, {"photo", "bytes"}, {"tag_1", "Red, Green"}}),
             rowOf("b", {{"tag_2", "GREEN"}})});
  EXPECT_EQ(matches(table, "tag:green"), (Keys{"a", "b"}));
  EXPECT_EQ(matches(table, "tag:RED AND photo"), Keys{"a"});
  EXPECT_EQ(matches(table, "NOT later AND NOT d.later"), (Keys{"a", "b"}));
  EXPECT_EQ(table.get(Get("a"))->getValue("d", "tag_1"), "Red, Green");
  EXPECT_TRUE(throwsError([&] { table.count("NOT body:x"); }, kInvalid, "rule for \"raw:*\" leaves it out"));
  EXPECT_TRUE(throwsError([&] { table.count("NOT secret"); }, kInvalid, "rule for \"secret\" leaves it out"));
  EXPECT_TRUE(throwsError([&] { table.count("NOT x.later"); }, kInvalid, "no field"));
  EXPECT_TRUE(throwsError([&] { table.count("photo:bytes"); }, kInvalid, "by name only"));
}

TEST_F(QueryTest, AFieldIsUnknownOnlyIfNoShardHasSeenIt) {
  const LemonTable table = numbers();
  EXPECT_TRUE(throwsError([&] { table.count("NOT opt_out"); }, kInvalid, "no field \"opt_out\""));
  table.put(rowOf("n999", {{"opt_out", "1"}}));
  EXPECT_EQ(table.query(asking("NOT opt_out").setCaching(5).build()).listRows().size(), 5);
  EXPECT_EQ(table.count("NOT opt_out"), 999);
  EXPECT_TRUE(throwsError([&] { table.query(asking("NOT optout").setCaching(5).build()); }, kInvalid,
                          "did you mean opt_out?"));
  EXPECT_EQ(table.query(asking("NOT optout").setAllowUnknownFields().build()).getCount(), 1000);
}

TEST_F(QueryTest, EveryWayOfPagingGivesTheSameOrder) {
  const LemonTable table = numbers();
  const Keys all = keysOf(table.query(asking("x").build()).listRows(UINT64_MAX));
  ASSERT_EQ(all.size(), 334);
  const auto part = [&](int from, int count) { return Keys(all.begin() + from, all.begin() + from + count); };

  const ResultSet result = table.query(asking("x").setCaching(10).build());
  EXPECT_EQ(keysOf(result.listRows()), part(0, 10));
  EXPECT_EQ(keysOf(result.listRows(100, 20)), part(100, 20));
  EXPECT_EQ(keysOf(result.listRows(120, 30)), part(120, 30));
  EXPECT_EQ(keysOf(result.listRows(330, 20)), part(330, 4));
  EXPECT_EQ(keysOf(result.listRows(UINT64_MAX, UINT64_MAX)), Keys{});
  EXPECT_EQ(keysOf(result.listRows(50, 5)), part(50, 5));
  EXPECT_EQ(keysOf(result.listRows(15)), part(0, 15));
  EXPECT_EQ(keysOf(result.listRows()), part(0, 15));
  EXPECT_EQ(result.getCount(), 334);

  const ResultSet window =
      table.query(asking("x").setOffset(130).setLimit(50).setCaching(7).setWithCount().build());
  table.put(rowOf("z", {{"x", ""}}));
  Keys streamed;
  while (const std::optional<EntityEntry> row = window.next()) streamed.push_back(row->getRow());
  EXPECT_EQ(streamed, part(130, 50));
  EXPECT_EQ(keysOf(window.listRows(45, 20)), part(175, 5));
  EXPECT_EQ(window.getCount(), 334);
  EXPECT_TRUE(table.query(asking("x").setCountOnly().build()).listRows(5).empty());
}

TEST_F(QueryTest, StreamingReturnsASteadyRowOnceWhileOthersComeAndGo) {
  const LemonTable table = numbers();
  const ResultSet result = table.query(asking("x").setCaching(9).setKeysOnly().build());
  std::multiset<std::string> seen;
  while (const std::optional<EntityEntry> row = result.next()) {
    seen.insert(row->getRow());
    if (seen.size() % 20 == 0) table.batch({Delete(row->getRow()), rowOf("a" + row->getRow(), {{"x", ""}})});
    if (seen.size() == 200) server.restart();
  }
  for (int i = 0; i < 1000; i += 3) EXPECT_EQ(seen.count(fmt::format("n{:03}", i)), 1) << i;
}

TEST_F(QueryTest, StreamingReturnsEachRowOnceThoughItsShardsSplit) {
  // Keys in another order than IDs, so that each child has rows on both sides of the cursor.
  const LemonTable table = server.createTable({"t"});
  std::vector<Put> puts;
  puts.reserve(1000);
  for (int i = 0; i < 1000; ++i) puts.push_back(rowOf(fmt::format("k{:03}", i * 377 % 1000), {{"x", ""}}));
  table.put(puts);
  const Admin admin = server.admin();
  const ResultSet sample = table.query(asking("x").setSampling().setCaching(10).build());
  const ResultSet result = table.query(asking("x").setCaching(10).build());
  Keys seen;
  while (const std::optional<EntityEntry> row = result.next()) {
    seen.push_back(row->getRow());
    if (seen.size() % 130 != 0) continue;
    for (const ShardInfo& shard : admin.describeTable("t").shards) {
      const bool isCurrent = shard.range.start <= seen.back() && isBeforeEnd(seen.back(), shard.range);
      if (isCurrent) admin.splitShard("t", shard.id);
    }
  }
  EXPECT_EQ(admin.describeTable("t").shards.size(), 8);
  std::ranges::sort(seen);
  EXPECT_EQ(seen, keysOf(table.scanAsync({}).get()));
  EXPECT_EQ(sample.listRows(2000).size(), 1000);
  EXPECT_EQ(admin.verify("t"), 1000);
}

TEST_F(QueryTest, SelectingColumnsDoesNotChangeWhichRowsMatch) {
  const LemonTable table = numbers();
  const std::vector<EntityEntry> rows = table.query(asking("tens:1").addColumn("d", "x").build()).listRows();
  ASSERT_EQ(rows.size(), 10);
  EXPECT_EQ(rows[0].getColumns().size(), 0);
  EXPECT_EQ(rows[2].getColumns().size(), 1);
  EXPECT_EQ(table.query(asking("n:12").addFamily("e").build()).listRows()[0].getColumns().at(0).qualifier,
            "tens");
  EXPECT_TRUE(table.query(asking("n:12").setKeysOnly().build()).listRows()[0].getColumns().empty());
  EXPECT_TRUE(
      throwsError([&] { table.query(asking("x").addFamily("f").build()); }, kInvalid, "no family \"f\""));
}

TEST_F(QueryTest, ASampleIsOneWholeShardChosenAtRandom) {
  const LemonTable table = numbers();
  std::set<uint64_t> counts;
  for (int i = 0; i < 200; ++i) {
    const ResultSet sample = table.query(asking("x").setSampling().setCaching(2).build());
    ASSERT_TRUE(sample.isSample());
    counts.insert(sample.getCount());
    ASSERT_EQ(sample.listRows(1000).size(), sample.getCount());
  }
  EXPECT_EQ(counts, (std::set<uint64_t>{3, 134, 197}));
}

TEST_F(QueryTest, ACursorDoesNotCarryOverToANewTableOfTheSameName) {
  const ResultSet result = numbers().query(asking("x").setCaching(5).build());
  server.admin().dropTable("numbers");
  numbers();
  EXPECT_TRUE(throwsError([&] { result.listRows(50); }, kInvalid, "dropped and created again"));
}

TEST_F(QueryTest, TheLargestAndTheDeepestQueriesRun) {
  const LemonTable table = numbers();
  std::string wide = "n:(";
  for (int i = 0; i < 100'000; ++i) wide += fmt::format("{} ", 2 * i);
  EXPECT_EQ(table.count(wide + ")"), 500);
  std::string deep = "n:0";
  for (int i = 1; i < 200; ++i) deep = fmt::format("(n:{} OR x AND {})", 3 * i, deep);
  EXPECT_EQ(table.count(deep), 200);
}

TEST_F(QueryTest, ExplainShowsTheStepsWithTheFewestRowsFirst) {
  const LemonTable table = server.createTable({"t"});
  table.put({rowOf("1", {{"a", "x"}, {"b", "y"}}), rowOf("2", {{"a", "x"}, {"c", "z"}})});
  EXPECT_EQ(table.explain(asking("a:x and b:y and not c:*").build()),
            "query: a:x AND b:y AND NOT c:*\n"
            "matches: 1\n"
            "shard 1, of 2 rows:\n"
            "           1  AND\n"
            "           1    d.b:y\n"
            "           2    d.a:x\n"
            "           1    NOT d.c:*\n");
}

TEST(ConcurrentQueries, RowsNeverBlinkWhileTheyAreUpdatedAndFlushed) {
  EmbeddedServer server;
  const LemonTable table = server.createTable({"t"}, {0, 2, {"5"}});
  const auto flip = [&](int first, int step, const char* state) {
    std::vector<Put> puts;
    for (int i = first; i < 1000; i += step) puts.push_back(rowOf(std::to_string(i), {{"s", state}}));
    table.put(puts);
  };
  flip(0, 1, "x");
  std::atomic<int> flushes = 0;
  std::atomic<int> writes = 0;
  const auto goesOn = [&] { return flushes < 20 || writes < 300; };
  std::vector<std::jthread> threads;
  threads.emplace_back([&] {
    for (const Admin admin = server.admin(); goesOn(); ++flushes) admin.flush("t");
  });
  for (int writer = 0; writer < 2; ++writer) {
    threads.emplace_back([&] {
      for (int n = 0; goesOn(); n = ++writes) flip(n % 7, 1 + n % 5, n % 2 == 0 ? "y" : "x");
    });
    threads.emplace_back([&] {
      while (goesOn()) {
        EXPECT_EQ(table.count("s:x OR s:y"), 1000);
        EXPECT_EQ(table.count("s:x AND s:y"), 0);
        for (const EntityEntry& row : table.query(asking("s:y").build()).listRows()) {
          EXPECT_EQ(row.getValue("d", "s"), "y");
        }
      }
    });
  }
  threads.clear();
  Keys stored;
  for (const EntityEntry& row : table.scanAsync({}).get()) {
    if (row.getValue("d", "s") == "y") stored.push_back(row.getRow());
  }
  EXPECT_EQ(matches(table, "s:y"), stored);
  EXPECT_EQ(server.admin().verify("t"), 1000);
}

}  // namespace
}  // namespace lemon

#include <random>

#include "filter/parser.h"
#include "model/layout.h"
#include "shard/filter_candidates.h"
#include "shard/test_shard.h"
#include "wire/convert.h"

namespace lemon {
namespace {

using Keys = std::vector<std::string>;

// 4,000 rows whose IDs are not in key order. In each column every 100th row has "rare", and the others
// "usual".
class FilteredShard : public ShardFixture {
 protected:
  FilteredShard() {
    TableSchema schema = {"t", {"d", "v"}};
    schema.families[1].maxVersions = 3;
    schema.rules = {IndexRule::forColumn("", "fold"), IndexRule::forColumn("", "name"),
                    IndexRule::forColumn("", "none")};
    schema.rules[0].foldCase = true;
    schema.rules[1].extractor = Extractor::kName;
    schema.rules[2].extractor = Extractor::kNone;
    wire::ShardDescriptor descriptor;
    *descriptor.mutable_schema()->mutable_schema() = toWire(schema);
    std::filesystem::create_directory(pathOf(1));
    must(Shard::create(pathOf(1), descriptor, resources));
    shard = open(1);

    wire::LogEntry entry;
    MutationBuilder builder;
    for (unsigned i = 0; i < kRows; ++i) {
      const unsigned number = i * 1237 % kRows;
      const std::string key = keyOf(number);
      const char* value = number % 100 == 0 ? "rare" : "usual";
      for (const char* qualifier : {"fold", "name", "none", "q"}) builder.add({"d", qualifier, value});
      builder.add({"d", "unique", key});
      builder.add({"v", "q", value});
      must(builder.finish(key, false, *entry.mutable_write()->mutable_mutations()));
    }
    must(apply(*shard, entry));
  }

  static std::string keyOf(unsigned number) { return fmt::format("{:04}", number); }

  void put(const std::string& key, const Cell& cell) {
    wire::LogEntry entry;
    MutationBuilder builder;
    builder.add(cell);
    must(builder.finish(key, false, *entry.mutable_write()->mutable_mutations()));
    must(apply(*shard, entry));
  }

  static std::string test(const std::string& arguments) {
    return "SingleColumnValueFilter(" + arguments + ")";
  }

  // -1 if the index cannot tell.
  int64_t candidates(const std::string& filter, const ColumnSelection& selection = {}) {
    const Candidates found =
        must(findCandidates(must(parseFilter(filter)), selection, *shard->view(), now, 500));
    return found.rows ? static_cast<int64_t>(found.rows->count()) : -1;
  }

  Keys scan(const std::string& filter, uint64_t pageSize = 7) {
    Keys keys;
    for (std::optional<std::string> next = ""; next;) {
      RowList rows;
      next = must(shard->view()->scan({*next, ""}, {.filter = filter}, pageSize, rows));
      for (ByteReader list(rows.bytes); !list.empty();) keys.emplace_back(KeyedRow::read(list).key);
    }
    return keys;
  }

  static constexpr unsigned kRows = 4000;
  const std::string rare = test("'d', 'q', =, 'binary:rare'");
};

TEST_F(FilteredShard, ProposesOnlyTheRowsWithTheValueOrWithoutTheColumn) {
  EXPECT_EQ(candidates(rare), 40);
  put("other", {"d", "x", "1"});
  EXPECT_EQ(candidates(rare), 41);
  EXPECT_EQ(candidates(test("'d', 'q', =, 'binary:rare', true, true")), 40);
  EXPECT_EQ(
      candidates(rare + " AND " + test("'d', 'unique', =, 'binary:0100', true, true") + " AND PageFilter(1)"),
      1);
  EXPECT_EQ(candidates("SKIP " + rare + " OR ColumnValueFilter('d', 'unique', =, 'binary:0101')"), 42);
  EXPECT_EQ(candidates(rare + " OR KeyOnlyFilter()"), -1);
  EXPECT_EQ(candidates("WHILE " + rare), -1);
}

TEST_F(FilteredShard, ProposesWhatEachRuleAllows) {
  put("0001", {"d", "fold", "RARE"});
  EXPECT_EQ(candidates(test("'d', 'fold', =, 'binary:RARE'")), 41);
  EXPECT_EQ(scan(test("'d', 'fold', =, 'binary:RARE'")), Keys{"0001"});
  EXPECT_EQ(candidates(test("'d', 'name', =, 'binary:rare'")), kRows);
  EXPECT_EQ(candidates(test("'d', 'none', =, 'binary:rare'")), -1);
  EXPECT_EQ(scan(test("'d', 'none', =, 'binary:rare'")), scan(rare));
}

TEST_F(FilteredShard, TellsAnArrayFromItsElements) {
  put("3001", {"d", "q", R"(["rare","usual"])"});
  EXPECT_EQ(scan(rare).size(), 40);
  EXPECT_EQ(scan(test(R"('d', 'q', =, 'binary:["rare","usual"]')")), Keys{"3001"});
  EXPECT_EQ(scan(test("'d', 'q', <, 'binary:a'")), Keys{"3001"});
  EXPECT_EQ(scan(test("'d', 'q', =, 'substring:\",\"'")), Keys{"3001"});
  EXPECT_EQ(scan(test("'d', 'q', !=, 'binary:usual'")).size(), 41);
}

TEST_F(FilteredShard, AnswersOtherComparisonsFromFewValues) {
  EXPECT_EQ(candidates(test("'d', 'q', !=, 'binary:usual'")), 40);
  EXPECT_EQ(candidates(test("'d', 'q', =, 'regexstring:r.r'")), 40);
  EXPECT_EQ(candidates(test("'d', 'unique', =, 'binaryprefix:123'")), 10);
  const std::string from = test("'d', 'unique', >=, 'binary:2000'");
  EXPECT_EQ(candidates(from), -1);
  EXPECT_EQ(candidates(from + " AND " + test("'d', 'unique', <, 'binary:2030'")), 30);
}

TEST_F(FilteredShard, AllowsForVersionsThatTheIndexDoesNotHave) {
  EXPECT_EQ(candidates(test("'v', 'q', =, 'binary:rare', true, true"), {.minTime = 1}), 40);
  EXPECT_EQ(candidates(test("'v', 'q', =, 'binary:rare', true, true"), {.maxTime = 5}), kRows);
  EXPECT_EQ(candidates(test("'v', 'q', =, 'binary:rare', true, false")), kRows);
  EXPECT_EQ(candidates(test("'d', 'q', =, 'binary:rare', true, false"), {.maxTime = 5}), 40);
  EXPECT_EQ(candidates(rare, {.minTime = 1}), -1);
  EXPECT_EQ(candidates(rare, {.families = {"v"}}), -1);
  EXPECT_EQ(candidates(test("'d', 'q', =, 'binary:rare', true, true"), {.families = {"v"}}), 0);
}

TEST_F(FilteredShard, FindsRowsWhoseCellsHaveExpiredAndAreStillIndexed) {
  const std::string newest = test("'v', 'q', =, 'binary:rare', true, true");
  put("3000", {.family = "v", .qualifier = "q", .value = "usual", .timestamp = 2, .timeToLive = 10});
  put("3001", {.family = "d", .qualifier = "q", .value = "usual", .timestamp = 2, .timeToLive = 10});
  EXPECT_EQ(scan(newest).size(), 39);
  EXPECT_EQ(scan(rare).size(), 40);
  now = 100;
  EXPECT_EQ(candidates(newest), 41);
  EXPECT_EQ(scan(newest).size(), 40);
  EXPECT_THAT(scan(rare), testing::AllOf(testing::SizeIs(41), testing::Contains("3001")));
}

TEST_F(FilteredShard, OrdersAnyMatchesByKeyWithinRanges) {
  std::mt19937 random(1);
  const std::shared_ptr<const ShardView> view = shard->view();
  for (int round = 0; round < 300; ++round) {
    const unsigned a = random() % kRows;
    const std::vector<KeyRange> ranges = {{keyOf(a / 3), keyOf(a / 2 + 1)},
                                          {keyOf(a + 2), round % 2 == 0 ? "" : keyOf(a + 90)}};
    const KeyOrder order = {ranges, random() % 2 == 0, 1 + random() % (1U << random() % 12)};
    // Some sets lie only at high keys, where a walk finds them late.
    const unsigned least = round % 3 == 0 ? random() % kRows : 0;
    const unsigned oneIn = 1U << random() % 11;
    MatchSet matches;
    std::vector<std::pair<std::string, RowId>> expected;
    for (RowId id = 0; id < kRows; ++id) {
      const unsigned number = id * 1237 % kRows;
      if (number < least || random() % oneIn != 0) continue;
      matches.add(id);
      if (contains(ranges[0], keyOf(number)) || contains(ranges[1], keyOf(number)))
        expected.emplace_back(keyOf(number), id);
    }
    std::ranges::sort(expected);
    if (order.reversed) std::ranges::reverse(expected);
    expected.resize(std::min<size_t>(expected.size(), order.limit));
    std::vector<std::pair<std::string, RowId>> found;
    for (const KeyedId& match : must(firstInKeyOrder(matches, view->index(), kRows, order)))
      found.emplace_back(match.key, match.id);
    ASSERT_EQ(found, expected) << "round " << round;
  }
}

}  // namespace
}  // namespace lemon

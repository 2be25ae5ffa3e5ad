#include <set>

#include "events/match_counter.h"
#include "events/workload.h"
#include "query/parser.h"
#include "support/assertions.h"
#include "support/files.h"

namespace lemon::events {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::Le;

constexpr uint64_t kSeed = 7;

bool matches(const Query& query, const Row& row) {
  const auto holds = [&](const Query& child) { return matches(child, row); };
  if (query.kind == Query::Kind::kAnd) return std::ranges::all_of(query.children, holds);
  if (query.kind == Query::Kind::kOr) return std::ranges::any_of(query.children, holds);
  if (query.kind == Query::Kind::kNot) return !holds(query.children[0]);
  return std::ranges::any_of(row.cells, [&](const Cell& cell) {
    return fields()[cell.field].name == query.field.name && valueText(cell.value) == query.value;
  });
}

TEST(Events, RowsAreAKilobyteOfDenseAndSparseFields) {
  constexpr double kRows = 2'000;
  std::set<std::string> keys;
  std::set<uint32_t> fieldsSeen;
  size_t cells = 0;
  size_t bytes = 0;
  for (uint64_t index = 0; index < static_cast<uint64_t>(kRows); ++index) {
    const Row row = makeRow(kSeed, index);
    ASSERT_EQ(row.key.size(), 16);
    ASSERT_TRUE(keys.insert(row.key).second);
    ASSERT_EQ(std::ranges::count_if(row.cells, [](const Cell& cell) { return cell.field < kDenseFields; }),
              20);
    ASSERT_FALSE(std::ranges::is_sorted(row.cells, {}, &Cell::field));
    for (const Cell& cell : row.cells) fieldsSeen.insert(cell.field);
    cells += row.cells.size();
    bytes += toJsonLine(row).size();
  }
  EXPECT_EQ(fieldsSeen.size(), 500);
  EXPECT_NEAR(cells / kRows, 60, 1);
  EXPECT_NEAR(bytes / kRows, 1000, 100);
}

TEST(Events, QueriesHaveTheStatedShapeAndMatches) {
  const std::vector<Conjunction> queries = makeQueries(kSeed, 2'000);
  EXPECT_EQ(std::set(queries.begin(), queries.end()).size(), 2'000);
  double groups = 0;
  double negated = 0;
  for (const Conjunction& query : queries) {
    size_t conditions = 0;
    for (const Group& group : query) {
      ASSERT_THAT(group.values.size(), AllOf(Ge(1), Le(3)));
      conditions += group.values.size();
      groups += 1;
      negated += group.negated ? 1 : 0;
    }
    ASSERT_THAT(conditions, AllOf(Ge(5), Le(8)));
  }
  EXPECT_NEAR(negated / groups, 0.2, 0.03);

  // A tenth of the million rows that the figures are stated for, so the rarest counts are less sure.
  MatchCounter counter(queries);
  for (uint64_t index = 0; index < 100'000; ++index) counter.add(makeRow(kSeed, index));
  std::vector<uint64_t> counts = counter.counts();
  std::ranges::sort(counts);
  EXPECT_GE(counts[10], 30);
  EXPECT_THAT(counts[1'000], AllOf(Ge(225), Le(275)));
  EXPECT_THAT(counts[1'800], AllOf(Ge(4'500), Le(5'500)));
}

TEST(Events, CountsAreThoseOfTheQueryText) {
  const std::vector<Conjunction> queries = makeQueries(kSeed, 40);
  MatchCounter counter(queries, queries.size());
  std::vector<Row> rows;
  for (uint64_t index = 0; index < 5'000; ++index) counter.add(rows.emplace_back(makeRow(kSeed, index)));
  for (size_t i = 0; i < queries.size(); ++i) {
    const Query query = must(parseQuery(toText(queries[i])));
    std::vector<uint64_t> byValue(50);
    for (const Row& row : rows) {
      if (matches(query, row)) ++byValue[std::ranges::find(row.cells, kBreakdownField, &Cell::field)->value];
    }
    EXPECT_EQ(counter.counts()[i], std::accumulate(byValue.begin(), byValue.end(), uint64_t{0}));
    EXPECT_EQ(counter.breakdowns()[i], byValue);
  }
}

TEST(Events, EachUpdateChangesAnotherRow) {
  std::set<std::string> keys;
  for (const Update& update : makeUpdates(kSeed, 500, 1'000)) {
    EXPECT_EQ(update.key, makeRow(kSeed, update.row).key);
    EXPECT_NE(update.after.value, update.before.value);
    keys.insert(update.key);
  }
  EXPECT_EQ(keys.size(), 500);
}

TEST(Events, FilesDependOnTheSeedAlone) {
  const TempDir dir;
  for (const auto& [name, seed] : {std::pair{"a", 1U}, {"b", 1U}, {"c", 2U}}) {
    writeWorkload({.seed = seed, .rows = 200, .updates = 50, .queries = 20}, dir / name);
  }
  for (const std::string file :
       {"/rows.jsonl", "/updates.jsonl", "/reverts.jsonl", "/queries.txt", "/queries.jsonl"}) {
    EXPECT_EQ(readFile(dir / "a" + file), readFile(dir / "b" + file)) << file;
    EXPECT_NE(readFile(dir / "a" + file), readFile(dir / "c" + file)) << file;
  }
}

}  // namespace
}  // namespace lemon::events

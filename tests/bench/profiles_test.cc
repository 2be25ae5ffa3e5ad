#include <fmt/format.h>

#include <set>
#include <sstream>

#include "profiles/queries.h"
#include "profiles/workload.h"
#include "support/assertions.h"
#include "support/files.h"

namespace lemon::profiles {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::Ge;
using testing::Le;

constexpr uint64_t kSeed = 7;

std::vector<Row> makeRows(uint64_t count) {
  std::vector<Row> rows;
  while (rows.size() < count) rows.push_back(makeRow(kSeed, rows.size()));
  return rows;
}

TEST(Profiles, RowsHaveUniqueIdsAndPlausibleValues) {
  std::set<std::string> unique;
  for (const Row& row : makeRows(5'000)) {
    ASSERT_TRUE(unique.insert(row.key).second && unique.insert(row.id).second);
    ASSERT_THAT(row[Measure::kAge], AllOf(Ge(16), Le(85)));
    ASSERT_THAT(row[Measure::kAmount], AllOf(Ge(0), Le(10'000'000)));
    ASSERT_TRUE(textOf(Measure::kSeen, row[Measure::kSeen]).starts_with("2026-"));
  }
  EXPECT_EQ(textOf(Measure::kAmount, 12'005), "120.05");
}

TEST(Profiles, QueriesSpreadFromRareToCommon) {
  const std::vector<Row> rows = makeRows(40'000);
  std::vector<int64_t> counts;
  for (const Audience& query : makeQueries(kSeed, 100)) {
    counts.push_back(std::ranges::count_if(rows, [&](const Row& row) { return query.holds(row); }));
  }
  std::ranges::sort(counts);
  EXPECT_THAT(counts[2], AllOf(Ge(10), Le(35)));
  EXPECT_THAT(counts[50], AllOf(Ge(230), Le(350)));
  EXPECT_THAT(counts[99], AllOf(Ge(3'300), Le(4'800)));
}

TEST(Profiles, TheStatedAnswersAreThoseOfAFullScan) {
  const TempDir dir;
  writeWorkload({.seed = kSeed, .rows = 3'000, .queries = 40, .topRows = 5}, dir.path());
  const std::vector<Row> rows = makeRows(3'000);
  std::istringstream records(readFile(dir / "queries.jsonl"));
  for (const Audience& query : makeQueries(kSeed, 40)) {
    std::multiset<int64_t, std::greater<>> amounts;
    for (const Row& row : rows) {
      if (query.holds(row)) amounts.insert(row[Measure::kAmount]);
    }
    std::vector<std::string> top;
    for (const int64_t amount : amounts) {
      if (top.size() < 5) top.push_back('"' + textOf(Measure::kAmount, amount) + '"');
    }
    std::string record;
    std::getline(records, record);
    EXPECT_THAT(record,
                EndsWith(fmt::format(R"("count":{},"top":[{}]}})", amounts.size(), fmt::join(top, ","))));
  }
}

}  // namespace
}  // namespace lemon::profiles

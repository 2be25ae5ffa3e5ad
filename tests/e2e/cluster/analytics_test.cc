#include <csignal>
#include <sstream>

#include "e2e/cluster/test_cluster.h"
#include "support/assertions.h"
#include "support/client_helpers.h"

namespace lemon {
namespace {

using namespace std::chrono_literals;

constexpr int kRows = 3000;

LemonTable createLoaded(const Connection& connection, uint32_t replicas) {
  IndexRule amount = IndexRule::forColumn("d", "amount");
  amount.type = FieldType::kFloat;
  TableLayout layout = {.shards = 6, .replicas = replicas};
  for (int shard = 1; shard < 6; ++shard) layout.splitKeys.push_back(fmt::format("k{:04}", shard * 500));
  Admin(connection).createTable({"t", {}, {amount}}, layout);
  std::vector<Put> puts;
  for (int i = 0; i < kRows; ++i) {
    puts.push_back(rowOf(fmt::format("k{:04}", i * 7 % kRows), {{"city", fmt::format("c{}", i * i % 11)},
                                                                {"serial", std::to_string(i * 7 % kRows)}}));
    if (i % 10 != 0) puts.back().addColumn("d", "amount", fmt::format("{}.25", i * 37 % 401 - 200));
  }
  LemonTable table(connection, "t");
  table.put(puts);
  return table;
}

// Unordered, by ties, by a field that follows the shards, by key, and a sample.
std::vector<LemonQuery::Builder> questions() {
  const LemonQuery::Builder all = asking("NOT city:c0");
  using Builder = LemonQuery::Builder;
  return {all, Builder(all).addOrderBy("city").addOrderBy("amount", true),
          Builder(all).addOrderBy("serial", true), Builder(all).addOrderBy("_key", true),
          Builder(all).setSample(2000, 5)};
}

TEST(ClusterAnalytics, SeveralServersGiveWhatOneGives) {
  const TestCluster cluster({"coordinator", "region", "region", "region"});
  const TestServer standalone;
  const auto answers = [&](const Connection& connection) {
    const LemonTable table = createLoaded(connection, 1);
    std::vector<Keys> all;
    for (LemonQuery::Builder& question : questions()) {
      for (const auto& [offset, caching] : {std::pair{0, 700}, {5, 90}, {1990, 400}, {5000, 10}}) {
        const ResultSet result =
            table.query(question.setOffset(offset).setCaching(caching).setWithCount().build());
        all.emplace_back();
        while (const std::optional<EntityEntry> row = result.next())
          all.back().push_back(row->getRow() + row->getValue("d", "city").value_or(""));
        all.push_back({std::to_string(result.getCount())});
      }
    }
    const Breakdown breakdown = Breakdown()
                                    .by("city")
                                    .byInterval("serial", "1000")
                                    .addStatistics("amount")
                                    .addDistinctCount("amount");
    for (const Group& group : table.breakdown(breakdown).groups) {
      const Statistics& amount = group.statistics.at(0);
      all.push_back({*group.values[0], *group.values[1], std::to_string(group.count), amount.sum, amount.min,
                     amount.max, amount.average, std::to_string(group.distinctCounts.at(0))});
    }
    for (const FieldSummary& field : table.listFields({.values = 1}))
      all.push_back({field.name, field.commonest.at(0).first});
    EXPECT_TRUE(throwsError([&] { table.countDistinct("*", "ctiy"); }, ErrorCode::kInvalidArgument,
                            "did you mean city"));
    return all;
  };
  const std::vector<Keys> expected = answers(Connection(standalone.address()));
  ASSERT_EQ(expected[0].size(), 2727);
  ASSERT_EQ(expected.back(), (Keys{"serial", "0"}));
  EXPECT_EQ(answers(cluster.connect()), expected);
}

TEST(ClusterAnalytics, CursorsOutlastAFailoverAndASplit) {
  TestCluster cluster({"all", "all", "all"});
  const LemonTable table = createLoaded(cluster.connect(), 3);
  cluster.awaitHealthy("t", 3);
  std::vector<LemonQuery::Builder> queries = questions();
  std::vector<Keys> expected;
  expected.reserve(queries.size());
  for (const LemonQuery::Builder& query : queries)
    expected.push_back(keysOf(table.query(query.build()).listRows(UINT64_MAX)));

  std::vector<Keys> found(queries.size());
  const auto readOn = [&](uint64_t rows) {
    for (size_t i = 0; i < queries.size(); ++i) {
      const ResultSet page =
          LemonTable(cluster.connect(), "t").query(queries[i].setLimit(rows).setCaching(rows).build());
      for (const std::string& key : keysOf(page.listRows())) found[i].push_back(key);
      queries[i].setCursor(page.getCursor());
    }
  };
  readOn(600);
  const ShardInfo shard = cluster.admin().describeTable("t").shards[1];
  cluster.server(primaryOf(shard)).stop(SIGKILL);
  readOn(100);
  cluster.admin().splitShard("t", shard.id);
  readOn(kRows);
  for (std::vector<Keys>* keys : {&found, &expected}) std::ranges::sort((*keys)[0]);
  EXPECT_EQ(found, expected);
}

// In ticks of the clock, over half a second.
uint64_t processorUse(Process& process) {
  const auto total = [&] {
    const std::string line = readFile(fmt::format("/proc/{}/stat", process.id()));
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    std::string skipped;
    for (int field = 3; field < 14; ++field) fields >> skipped;
    uint64_t user = 0;
    fields >> user;
    return user;
  };
  const uint64_t before = total();
  std::this_thread::sleep_for(500ms);
  return total() - before;
}

TEST(ClusterAnalytics, ARegionServerStopsAtTheTimeoutAndWhenTheClientLeaves) {
  TestCluster cluster({"coordinator", "region"}, {"--memory", "2G"});
  cluster.admin().createTable({"t"});
  const LemonTable table(cluster.connect(), "t");
  std::string list = "[0";
  for (int item = 1; item < 100; ++item) list += fmt::format(",{}", item);
  std::vector<Put> puts;
  puts.reserve(40'000);
  for (int i = 0; i < 40'000; ++i) puts.push_back(rowOf(std::to_string(i), {{"a", list + ']'}}));
  table.put(puts);
  Process& region = cluster.server(cluster.regionServers().at(0)).process();
  const auto isIdle = [&] { return processorUse(region) <= 1; };

  // Each row takes a million steps, so this is many minutes of work.
  const Breakdown endless = Breakdown().by("a").by("a").addDistinctCount("a");
  EXPECT_TRUE(
      throwsError([&] { table.breakdown(Breakdown(endless).setTimeout(700ms)); }, ErrorCode::kTimeout, ""));
  ASSERT_TRUE(eventually(isIdle));

  Process client({builtProgram("lemon"), "--server", cluster.coordinators().at(0), "breakdown", "t", "*",
                  "--by", "a,a", "--distinct", "a", "--timeout", "3600"});
  ASSERT_TRUE(eventually([&] { return processorUse(region) > 3; }));
  ASSERT_TRUE(client.isRunning());
  client.signal(SIGKILL);
  EXPECT_TRUE(eventually(isIdle));
}

}  // namespace
}  // namespace lemon

#include <csignal>

#include "e2e/cluster/test_cluster.h"
#include "support/client_helpers.h"

namespace lemon {
namespace {

TEST(ClusterRules, AnIndexIsBuiltOnEveryCopyThroughAFailover) {
  constexpr int kRows = 150'000;
  TestCluster cluster({"coordinator", "region", "region", "region"});
  const Admin admin = cluster.admin();
  admin.createTable({"t"}, {.shards = 2, .splitKeys = {"2"}, .replicas = 3});
  BufferedWriter writer(cluster.connect(), "t");
  for (int i = 0; i < kRows; ++i) writer.put(rowOf(std::to_string(i), {{"v", std::to_string(i) + ",-1"}}));
  writer.flush();

  IndexRule rule = IndexRule::forColumn("", "v");
  rule.extractor = Extractor::kList;
  rule.type = FieldType::kInt;
  const LemonTable table(cluster.connect(), "t");
  TestServer& primary = cluster.server(primaryOf(admin.describeTable("t").shards[0]));
  admin.beginSetIndexRules("t", {rule});
  primary.stop(SIGKILL);
  await("the new index", [&] {
    const uint64_t count = table.count("v:-1");
    EXPECT_TRUE(count == 0 || count == kRows) << count;
    return count == kRows;
  });
  primary.start();
  cluster.awaitHealthy("t", 3);
  EXPECT_EQ(table.count("v:[10 TO 1000}"), 990);
  EXPECT_EQ(admin.verify("t"), kRows);
}

TEST(ClusterQueries, AKeyRangeAsksOnlyItsShards) {
  TestCluster cluster({"coordinator", "region", "region"});
  cluster.admin().createTable({"t"}, {.shards = 2, .splitKeys = {"m"}, .replicas = 1});
  const LemonTable table(cluster.connect(), "t");
  table.put({rowOf("a", {{"v", "1"}}), rowOf("b", {{"v", "2"}}), rowOf("x", {{"v", "2"}})});
  const std::vector<ShardInfo> shards = cluster.admin().describeTable("t").shards;
  ASSERT_NE(primaryOf(shards[0]), primaryOf(shards[1]));
  cluster.server(primaryOf(shards[1])).stop(SIGKILL);
  EXPECT_EQ(matches(table, "_key:<m AND v:>1"), Keys{"b"});
  EXPECT_EQ(matches(table, "_key:(a* OR b)"), (Keys{"a", "b"}));
}

}  // namespace
}  // namespace lemon

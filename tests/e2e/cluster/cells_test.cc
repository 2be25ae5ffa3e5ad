#include <csignal>

#include "e2e/cluster/test_cluster.h"
#include "support/client_helpers.h"

namespace lemon {
namespace {

TEST(ClusterCells, CountersVersionsWideRowsAndExpiryOutliveThePrimary) {
  TestCluster cluster({"all", "all", "all"});
  cluster.admin().createTable({"t", {{"d", 2}}});
  cluster.awaitHealthy("t", 3);
  const LemonTable table(cluster.connect(), "t");
  table.put(Put("versions").addColumn("d", "q", "old", 1).addColumn("d", "q", "new", 2));
  Put wide("wide");
  for (int i = 0; i < 10'000; ++i) wide.addColumn("d", std::to_string(i), "value");
  table.put(wide);
  table.put(Put("wide").addColumn("d", "5000", "brief").setTimeToLive(std::chrono::seconds(2)));

  std::vector<std::future<EntityEntry>> increments;
  while (increments.size() < 500)
    increments.push_back(table.mutateRowAsync({Increment("counter").addColumn("d", "n", 1)}));
  increments[50].wait();
  cluster.server(primaryOf(cluster.admin().describeTable("t").shards[0])).stop(SIGKILL);
  std::set<int64_t> seen;
  for (auto& increment : increments)
    seen.insert(decodeCounter(increment.get().getValue("d", "n").value_or("")));
  EXPECT_EQ(seen.size(), 500);
  EXPECT_EQ(table.increment("counter", "d", "n", 0), 500);

  await("the cell has expired", [&] { return table.count("5000:value AND NOT 5000:brief") == 1; });
  table.remove(Delete("versions").addVersion("d", "q"));
  EXPECT_EQ(matches(table, "q:old"), Keys{"versions"});
  EXPECT_EQ(cluster.admin().verify("t"), 3);
}

}  // namespace
}  // namespace lemon

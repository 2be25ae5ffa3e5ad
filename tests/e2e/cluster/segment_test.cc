#include <fmt/core.h>

#include <csignal>

#include "e2e/cluster/test_cluster.h"
#include "support/client_helpers.h"

namespace lemon {
namespace {

TEST(ClusterSegments, OutliveAFailoverAsDoesAFilteredScan) {
  TestCluster cluster({"all", "all", "all"});
  cluster.admin().createTable({"t"}, {.shards = 2, .splitKeys = {"k5"}});
  cluster.awaitHealthy("t", 3);
  const LemonTable table(cluster.connect(), "t");
  std::vector<Put> puts;
  Keys thirds;
  for (int i = 0; i < 900; ++i) {
    puts.push_back(rowOf(fmt::format("k{:03}", i), {{"half", std::to_string(i % 2)}}));
    if (i % 3 == 0) thirds.push_back(puts.back().getRow());
  }
  table.put(puts);

  // Every coordinator sees a replacement at once.
  for (const int half : {0, 1, 0}) {
    table.segments().saveQuery("live", fmt::format("half:{}", half), {.replace = true});
    for (const std::string& address : cluster.coordinators())
      EXPECT_EQ(LemonTable(patientConnection({address}), "t").count("@live AND half:0"), half == 0 ? 450 : 0);
  }
  table.segments().saveSnapshot("odd", "NOT @live");
  const std::string upload = table.segments().beginUpload("thirds");
  table.segments().addKeys(upload, {thirds.begin(), thirds.begin() + 100});
  Scanner scanner = table.scan(Scan().setFilter("PageFilter(600)").setCaching(50));
  size_t scanned = scanner.nextPage(50).size();

  cluster.server(primaryOf(cluster.admin().describeTable("t").shards[0])).stop(SIGKILL);
  table.segments().addKeys(upload, {thirds.begin() + 100, thirds.end()});
  table.segments().finishUpload(upload);
  while (scanner.next()) ++scanned;
  EXPECT_EQ(scanned, 600);
  EXPECT_EQ(matches(table, "@thirds"), thirds);
  EXPECT_EQ(table.deleteByQuery("@odd AND NOT @thirds"), 300);
  EXPECT_EQ(table.count("@odd"), 150);
  await("the copies agree", [&] { return cluster.admin().verify("t") == 600; });
}

}  // namespace
}  // namespace lemon

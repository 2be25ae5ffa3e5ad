#include <fmt/core.h>
#include <thrift/transport/TTransportException.h>

#include <csignal>

#include "e2e/cluster/test_cluster.h"
#include "e2e/thrift/client.h"

namespace lemon {
namespace {

using Client = idl::LemonClient;

TEST(ThriftCluster, AScannerAndACounterGoOnThroughAFailover) {
  TestCluster cluster({"region", "region", "region", "coordinator", "coordinator"});
  cluster.admin().createTable({"t"}, {0, 2, {"50"}, 3});
  cluster.awaitHealthy("t", 3);
  Client client(connectThrift(cluster.server(cluster.coordinators().at(0)).thriftPort()));
  Client other(connectThrift(cluster.server(cluster.coordinators().at(1)).thriftPort()));
  EXPECT_EQ(resultOf(client, &Client::getClusterId), resultOf(other, &Client::getClusterId));
  EXPECT_THROW(connectThrift(cluster.server(cluster.regionServers().at(0)).thriftPort()),
               apache::thrift::transport::TTransportException);

  std::vector<hbase::BatchMutation> batch;
  Texts rows;
  for (int i = 10; i < 100; ++i) {
    batch.push_back(batchRow(std::to_string(i), {putCell("d:a", "1")}));
    rows.push_back(fmt::format("{} d:a=1", i));
  }
  client.mutateRows("t", batch, {});
  EXPECT_EQ(client.atomicIncrement("t", "10", "d:n", 1), 1);
  const hbase::ScannerID id = client.scannerOpen("t", "", {"d:a"}, {});
  EXPECT_EQ(textOf(resultOf(client, &Client::scannerGetList, id, 5)), Texts(rows.begin(), rows.begin() + 5));
  EXPECT_TRUE(throwsIllegalArgument([&] { other.scannerClose(id); }, "another server's"));

  cluster.server(primaryOf(cluster.admin().describeTable("t").shards.at(0))).stop(SIGKILL);
  EXPECT_EQ(textOf(resultOf(client, &Client::scannerGetList, id, 100)), Texts(rows.begin() + 5, rows.end()));
  EXPECT_EQ(other.atomicIncrement("t", "10", "d:n", 1), 2);
  EXPECT_EQ(other.count("t", "a:1"), 90);
}

}  // namespace
}  // namespace lemon

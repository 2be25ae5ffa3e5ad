#include <csignal>

#include "e2e/cluster/trial.h"
#include "support/assertions.h"
#include "support/client_helpers.h"

namespace lemon {
namespace {

using testing::HasSubstr;

const Words kSmallShards = {"--region-size", "512K", "--shard-size", "1M"};

TEST(Growth, ANewServerTakesItsShareWhileTheTableServes) {
  Trial trial({"all", "all", "all"});
  trial.split();
  trial.move();
  trial.workload().readThrough(trial.cluster().add("all").address());
  trial.settle("a new server");
  trial.balance();
  trial.move();
  trial.drain();
  trial.finish();
}

TEST(Growth, ReplicasChangeAndServersRestartWhileTheTableServes) {
  Trial trial({"all", "all", "all"});
  trial.changeReplicas();
  trial.restartInTurn();
  trial.finish();
}

// Fills a default table under ascending keys until it has three shards.
void growUnderTimeOrderedKeys(const Connection& connection) {
  constexpr uint64_t kMostRows = 20'000;
  const Admin admin(connection);
  admin.createTable({.name = "events", .rules = {{.qualifier = "noise", .extractor = Extractor::kNone}}});
  const LemonTable table(connection, "events");
  std::mt19937_64 random(1);
  Keys keys;
  await("the table has three shards", [&] {
    std::vector<Put> puts;
    while (puts.size() < 100 && keys.size() < kMostRows) {
      std::string noise(1000, ' ');
      std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
      keys.push_back(fmt::format("2030-01-01T{:06}", keys.size()));
      puts.push_back(rowOf(keys.back(), {{"kind", "event"}, {"noise", noise}}));
    }
    EXPECT_NO_THROW(table.put(puts));
    EXPECT_EQ(table.count("kind:event"), keys.size());
    return admin.describeTable("events").shards.size() >= 3;
  });
  EXPECT_TRUE(matches(table, "kind:event") == keys);
  EXPECT_EQ(admin.verify("events"), keys.size());
}

TEST(Growth, AStandaloneTableSplitsByItself) {
  const TestServer server(kSmallShards);
  growUnderTimeOrderedKeys(patientConnection({server.address()}));
}

TEST(Growth, AClustersTableSplitsByItself) {
  const TestCluster cluster({"all", "all", "all"}, kSmallShards);
  growUnderTimeOrderedKeys(cluster.connect());
  cluster.awaitHealthy("events", 3);
  cluster.awaitTidyDisks();
}

TEST(Growth, AStandaloneFolderBecomesAClustersFirstServer) {
  auto standalone = std::make_unique<TestServer>();
  const Words address = {standalone->address()};
  const Connection connection = patientConnection(address);
  for (const char* table : {"idle", "busy"})
    Admin(connection).createTable({table}, {.shards = 2, .splitKeys = {"50"}});
  Workload before(address, "idle");
  before.awaitProgress(address);
  before.finish();
  const Keys rows = matches({connection, "idle"}, "*");
  EXPECT_EQ(standalone->stop(SIGTERM).exitCode, 0);

  TestCluster cluster({});
  TestServer& first = cluster.adopt(std::move(standalone));
  cluster.awaitHealthy("busy", 1);
  Workload workload(address, "busy");
  for (int i = 0; i < 2; ++i) workload.readThrough(cluster.add("all").address());
  for (const char* table : {"idle", "busy"}) cluster.awaitHealthy(table, 3);
  workload.awaitProgress(cluster.coordinators());
  workload.finish();

  first.stop(SIGTERM);
  EXPECT_EQ(matches({cluster.connect(), "idle"}, "*"), rows);
  first.setFlags({});
  EXPECT_THAT([&] { first.start(); }, testing::ThrowsMessage<std::runtime_error>(HasSubstr("--zookeeper")));
}

}  // namespace
}  // namespace lemon

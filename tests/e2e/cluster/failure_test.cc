#include <csignal>
#include <future>

#include "e2e/cluster/trial.h"
#include "lemon/storage.pb.h"
#include "metadata/metadata_store.h"
#include "support/assertions.h"
#include "support/client_helpers.h"

namespace lemon {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::SizeIs;

TEST(Failure, OfAPrimaryABackupOrTheMasterGoesUnnoticed) {
  Trial trial({"all", "all", "all"});
  trial.killPrimary();
  trial.killBackup();
  trial.killMaster();
  trial.finish();
}

TEST(Failure, OfADiskOrZooKeeperOrByFreezingGoesUnnoticed) {
  Trial trial({"all", "all", "all"});
  trial.freezePrimary();
  trial.wipeDisk();
  trial.stopZooKeeper();
  trial.finish();
}

TEST(Failure, ForGoodHasTheCopiesRebuiltElsewhere) {
  Trial trial({"coordinator", "region", "region", "region", "region"}, {"--rebuild-after", "1"});
  TestServer& lost = trial.cluster().server(primaryOf(trial.shards().front()));
  lost.stop(SIGKILL);
  trial.settle("the loss of a primary");
  for (const ShardInfo& shard : trial.shards()) EXPECT_FALSE(hasCopyOn(shard, lost.address()));
  lost.start();
  trial.settle("its late return");
  trial.finish();
}

TEST(Failure, OfAShardsOnlyHolderIsAnErrorAndNeverASmallerCount) {
  TestCluster cluster({"coordinator", "region", "region"}, {"--rebuild-after", "1"});
  const Admin admin = cluster.admin();
  admin.createTable({"t"}, {.shards = 2, .splitKeys = {"m"}, .replicas = 1});
  const LemonTable patient(cluster.connect(), "t");
  patient.put({rowOf("a", {{"x", "1"}}), rowOf("z", {{"x", "1"}})});
  TestServer& holder = cluster.server(primaryOf(admin.describeTable("t").shards.back()));
  holder.stop(SIGKILL);

  const LemonTable table(Connection(cluster.coordinators().front(), {.retryFor = 200ms}), "t");
  const auto expectErrors = [&] {
    EXPECT_TRUE(throwsError([&] { table.count("x:1"); }, ErrorCode::kUnavailable, ""));
    EXPECT_TRUE(
        throwsError([&] { table.query(asking("x:1").build()).listRows(2); }, ErrorCode::kUnavailable, ""));
    EXPECT_TRUE(throwsError([&] { table.get(Get("z")); }, ErrorCode::kUnavailable, ""));
    EXPECT_TRUE(patient.get(Get("a")));
  };
  await("the holder is known to be dead", [&] {
    expectErrors();
    return std::ranges::count(admin.getStatus().servers, false, &ServerInfo::isLive) == 1;
  });
  std::this_thread::sleep_for(2s);  // Past --rebuild-after, which has nothing to rebuild from.
  expectErrors();
  EXPECT_EQ(cluster.master().lemon({"status"}).exitCode, 1);

  holder.start();
  EXPECT_THAT(matches(patient, "x:1"), ElementsAre("a", "z"));
}

std::optional<wire::TableRecord> recordOf(MetadataStore& metadata, const std::string& table) {
  const std::optional<Record> stored = must(metadata.get("tables/" + table));
  wire::TableRecord record;
  if (!stored || !record.ParseFromString(stored->value)) return std::nullopt;
  return record;
}

TEST(Failure, OfTheMasterHalfwayLeavesNothingHalfDone) {
  Trial trial({"coordinator", "coordinator", "region", "region", "region", "region"});
  TestCluster& cluster = trial.cluster();
  cluster.admin().createTable({"dropped"}, {.shards = 4});
  const auto metadata = must(openZooKeeperMetadata(cluster.zooKeeper().address(), 20s));

  // Each change needs the region server that is frozen here, so each is under way when the master dies.
  const std::vector<ShardInfo> shards = trial.shards();
  const ShardInfo& moved = shards.back();
  Words spare = cluster.regionServers();
  std::erase_if(spare, [&](const std::string& server) { return hasCopyOn(moved, server); });
  TestServer& frozen = cluster.server(spare.at(0));
  const ShardInfo& split = shards.front();
  cluster.admin().moveShard(Trial::kTable, split.id, frozen.address());
  TestServer& master = cluster.master();
  const Admin admin = cluster.admin();
  frozen.process().signal(SIGSTOP);

  std::array changes = {
      std::async(std::launch::async, [&] { admin.createTable({"created"}, {.shards = 4}); }),
      std::async(std::launch::async, [&] { admin.dropTable("dropped"); }),
      std::async(std::launch::async, [&] { admin.splitShard(Trial::kTable, split.id, "20"); }),
      std::async(std::launch::async, [&] { admin.moveShard(Trial::kTable, moved.id, frozen.address()); })};
  await("all four changes have begun", [&] {
    const wire::TableRecord table = *recordOf(*metadata, Trial::kTable);
    return recordOf(*metadata, "created") && !recordOf(*metadata, "dropped") && table.shards(0).has_split() &&
           !table.shards().rbegin()->placement().leaving().empty();
  });
  master.stop(SIGKILL);
  EXPECT_FALSE(recordOf(*metadata, "created")->is_ready());
  frozen.process().signal(SIGCONT);

  for (std::future<void>& change : changes) EXPECT_NO_THROW(change.get());
  trial.settle("kill -9 of the master during a create, a drop, a split and a move");
  EXPECT_THAT(admin.listTables(), ElementsAre("created", Trial::kTable));
  cluster.awaitHealthy("created", 3);
  EXPECT_EQ(admin.verify("created"), 0);
  const std::vector<ShardInfo> after = trial.shards();
  ASSERT_THAT(after, SizeIs(4));
  EXPECT_EQ(after.front().range.end, "20");
  EXPECT_EQ(primaryOf(after.back()), frozen.address());
  trial.finish();
}

}  // namespace
}  // namespace lemon

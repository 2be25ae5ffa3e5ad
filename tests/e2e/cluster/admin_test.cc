#include <csignal>
#include <future>

#include "e2e/cluster/test_cluster.h"
#include "lemon/storage.pb.h"
#include "metadata/metadata_store.h"
#include "support/assertions.h"
#include "support/client_helpers.h"

namespace lemon {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

void fill(const Connection& connection, const std::string& table) {
  LemonTable(connection, table)
      .put({rowOf("a", {{"x", "1"}, {"e:y", "2"}}), rowOf("z", {{"x", "1"}, {"e:y", "2"}})});
}

wire::TableRecord recordOf(MetadataStore& metadata, const std::string& table) {
  wire::TableRecord record;
  EXPECT_TRUE(record.ParseFromString(must(metadata.get("tables/" + table)).value_or(Record()).value));
  return record;
}

TEST(ClusterAdministration, ACoordinatorWithAnOldMapNeitherReadsNorWritesWhatIsDisabledOrTruncated) {
  TestCluster cluster({"coordinator", "coordinator", "region"});
  const Words coordinators = cluster.coordinators();
  const Admin admin(patientConnection({coordinators[0]}));
  admin.createNamespace("crm");
  for (const std::string table : {"crm:off", "crm:emptied"}) {
    admin.createTable({table, {"d", "e"}}, {.shards = 2, .splitKeys = {"m"}});
    fill(patientConnection({coordinators[1]}), table);
  }
  TestServer& stale = cluster.server(coordinators[1]);
  stale.process().signal(SIGSTOP);
  EXPECT_TRUE(admin.disableTable("crm:off"));
  admin.truncateTable("crm:emptied");
  cluster.zooKeeper().stop();
  stale.process().signal(SIGCONT);

  const Connection connection(stale.address(), {.retryFor = 100ms});
  const LemonTable disabled(connection, "crm:off");
  EXPECT_TRUE(throwsError([&] { disabled.count("x"); }, ErrorCode::kTableDisabled, "crm:off is disabled"));
  EXPECT_THROW(disabled.remove(Delete("a")), Error);
  EXPECT_THROW(LemonTable(connection, "crm:emptied").count("x"), Error);
  EXPECT_THROW(fill(connection, "crm:emptied"), Error);

  cluster.zooKeeper().start();
  await("the table is enabled again",
        [&] { return admin.enableTable("crm:off") || admin.isTableEnabled("crm:off"); });
  const Connection patient = patientConnection({stale.address()});
  await("the old map is replaced", [&] { return LemonTable(patient, "crm:off").count("x") == 2; });
  EXPECT_EQ(LemonTable(patient, "crm:emptied").count("*"), 0);
}

TEST(ClusterAdministration, ChangesOutliveTheirCoordinatorAndARegionServer) {
  TestCluster cluster({"coordinator", "coordinator", "region", "region", "region"});
  for (const std::string table : {"emptied", "narrowed", "off"}) {
    cluster.admin().createTable({table, {"d", "e"}}, {.shards = 3, .splitKeys = {"f", "m"}});
    fill(cluster.connect(), table);
    cluster.admin().modifyFamily(table, {"d", 2});
  }
  const auto metadata = must(openZooKeeperMetadata(cluster.zooKeeper().address(), 20s));
  TestServer& master = cluster.master();
  const Admin once(Connection(master.address(), {.retryFor = {}}));
  TestServer& lost = cluster.server(primaryOf(once.describeTable("narrowed").shards[0]));

  // The truncation places a copy on the frozen server, and so cannot finish as planned.
  lost.process().signal(SIGSTOP);
  std::array changes = {std::async(std::launch::async, [&] { once.truncateTable("emptied"); }),
                        std::async(std::launch::async, [&] { once.dropFamily("narrowed", "e"); }),
                        std::async(std::launch::async, [&] { once.disableTable("off"); })};
  await("the truncation is stored", [&] { return !recordOf(*metadata, "emptied").is_ready(); });
  lost.stop(SIGKILL);
  await("the other changes are stored", [&] {
    return recordOf(*metadata, "narrowed").schema().version() == 3 &&
           recordOf(*metadata, "off").schema().is_disabled();
  });
  master.stop(SIGKILL);
  for (std::future<void>& change : changes) change.wait();

  const Admin admin = cluster.admin();
  EXPECT_THAT(admin.listTables(), ElementsAre("emptied", "narrowed", "off"));
  EXPECT_EQ(LemonTable(cluster.connect(), "emptied").count("*"), 0);
  fill(cluster.connect(), "emptied");
  admin.addFamily("narrowed", "e");
  EXPECT_TRUE(throwsError([&] { fill(cluster.connect(), "off"); }, ErrorCode::kTableDisabled, "off"));

  lost.start();
  for (const std::string table : {"emptied", "narrowed", "off"}) {
    cluster.awaitHealthy(table, 3);
    EXPECT_EQ(admin.verify(table), 2);
  }
  EXPECT_EQ(LemonTable(cluster.connect(), "narrowed").count("y:2"), 0);
  cluster.awaitTidyDisks();
}

TEST(ClusterAdministration, AStandaloneServerBringsItsNamespaces) {
  auto standalone = std::make_unique<TestServer>();
  const Admin admin(patientConnection({standalone->address()}));
  for (const std::string name : {"crm", "spare"}) admin.createNamespace(name);
  admin.createTable({"crm:t"});
  standalone->stop(SIGTERM);

  TestCluster cluster({});
  cluster.adopt(std::move(standalone));
  EXPECT_THAT(admin.listNamespaces(), ElementsAre("crm", "default", "spare"));
  EXPECT_TRUE(
      throwsError([&] { admin.dropNamespace("crm"); }, ErrorCode::kInvalidArgument, "it has table crm:t"));
  admin.dropNamespace("spare");
  EXPECT_THAT(admin.listNamespaces(), ElementsAre("crm", "default"));
}

}  // namespace
}  // namespace lemon

#include <csignal>

#include "e2e/cluster/test_cluster.h"
#include "support/assertions.h"
#include "support/client_helpers.h"

namespace lemon {
namespace {

using testing::AllOf;
using testing::HasSubstr;

TEST(ClusterCommands, ShowAndChangeWhereShardsAre) {
  TestCluster cluster({"coordinator", "region", "region"});
  const TestServer& coordinator = cluster.master();
  const auto run = [&](const Words& words, const std::string& input = "") {
    const ProcessResult result = coordinator.lemon(words, input);
    EXPECT_EQ(result.exitCode, 0) << result.err;
    return result.out;
  };
  run({"import", "t", "-", "--replicas", "1"}, "_key,x\na,1\nz,1\n");
  const ShardInfo shard = cluster.admin().describeTable("t").shards.at(0);
  const std::string id = std::to_string(shard.id);
  const std::string from = primaryOf(shard);
  const Words servers = cluster.regionServers();
  const std::string& to = servers[servers[0] == from ? 1 : 0];

  run({"shard", "move", "t", id, "--to", to, "--from", from});
  EXPECT_THAT(run({"shard", "list"}),
              HasSubstr(fmt::format(R"("primary":"{0}","in_sync":["{0}"],"out_of_sync":[],"lag":0,)", to)));
  run({"server", "drain", to});
  EXPECT_THAT(run({"server", "list", "--format", "csv"}),
              AllOf(HasSubstr(coordinator.address() + ",coordinator,true,true,false,0,0,"),
                    HasSubstr(from + ",region,true,false,false,1,1,"),
                    HasSubstr(to + ",region,true,false,true,0,0,")));
  run({"server", "undrain", to});
  run({"table", "alter", "t", "--replicas", "2"});
  run({"shard", "balance"});
  EXPECT_THAT(run({"shard", "list", "t", "--copies", "--format", "csv"}),
              AllOf(HasSubstr(from + ",true,true,true,"), HasSubstr(to + ",false,true,true,")));
  EXPECT_THAT(run({"status"}),
              HasSubstr(fmt::format(R"("copies_out_of_sync":0,"master":"{}")", coordinator.address())));
  EXPECT_THAT(coordinator.lemon({"table", "verify", "t"}).err, HasSubstr("2 rows"));

  const ReservedPort unused;
  const std::string stranger = fmt::format("127.0.0.1:{}", unused.number());
  EXPECT_THAT(coordinator.lemon({"shard", "move", "t", id, "--to", stranger}).err, HasSubstr(stranger));
  EXPECT_THAT(coordinator.lemon({"server", "drain", stranger}).err, HasSubstr(stranger));
  EXPECT_THAT(coordinator.lemon({"table", "alter", "t", "--replicas", "3"}).err, HasSubstr("3 replicas"));
  EXPECT_THROW(Admin(Connection(from, {.retryFor = {}})).listTables(), Error);
}

TEST(ClusterCommands, TheTrialClusterServesUntilItIsInterrupted) {
  const TempDir temporary;
  Process script({"env", "--default-signal=INT", "TMPDIR=" + temporary.path(),
                  sourceFile("docs/examples/cluster.sh"), builtProgram("")});
  await("the script prints its line", [&] { return script.output().ends_with('\n') || !script.isRunning(); });
  const std::string lead = "export LEMON_SERVER=";
  const std::string line = script.output();
  ASSERT_TRUE(line.starts_with(lead)) << script.errors();
  const Admin admin(Connection(line.substr(lead.size(), line.size() - lead.size() - 1),
                               {.retryFor = std::chrono::seconds(1)}));
  await("three servers have joined", [&] { return admin.getStatus().servers.size() == 3; });

  script.signal(SIGINT);
  EXPECT_EQ(script.wait().exitCode, 128 + SIGINT);
  EXPECT_TRUE(std::filesystem::is_empty(temporary.path()));
  EXPECT_TRUE(throwsError([&] { admin.listTables(); }, ErrorCode::kUnavailable, ""));
}

}  // namespace
}  // namespace lemon

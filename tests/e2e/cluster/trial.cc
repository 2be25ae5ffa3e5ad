#include "e2e/cluster/trial.h"

#include <fmt/chrono.h>

#include <csignal>

#include "support/client_helpers.h"

namespace lemon {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongerThanASession = 6s;

std::string createTable(const TestCluster& cluster) {
  cluster.admin().createTable({Trial::kTable}, {.shards = 3, .splitKeys = {"33", "66"}});
  cluster.awaitHealthy(Trial::kTable, 3);
  return Trial::kTable;
}

// The difference between the servers with the most and the fewest.
int spread(const Words& servers, const std::function<int(const std::string&)>& count) {
  std::vector<int> counts;
  std::ranges::transform(servers, std::back_inserter(counts), count);
  return std::ranges::max(counts) - std::ranges::min(counts);
}

}  // namespace

Trial::Trial(const Words& roles, const Words& flags, uint64_t seed)
    : random_(seed), cluster_(roles, flags), workload_(cluster_.coordinators(), createTable(cluster_)) {
  settle("the start");
}

void Trial::settle(const std::string& after, size_t copies) {
  workload_.awaitProgress(cluster_.coordinators());
  cluster_.awaitHealthy(kTable, copies);
  cluster_.admin().verify(kTable);
  fmt::print("{:%T} After {}, the longest wait of a write was {:.2f} s\n", std::chrono::system_clock::now(),
             after, workload_.takeLongestWrite().count());
  std::fflush(stdout);
}

void Trial::finish() {
  workload_.finish();
  cluster_.awaitTidyDisks();
}

void Trial::awaitProgressWithout(const TestServer& server) {
  Words others = cluster_.coordinators();
  std::erase(others, server.address());
  workload_.awaitProgress(others);
}

void Trial::killAndRestart(TestServer& server, const std::string& what) {
  server.stop(SIGKILL);
  awaitProgressWithout(server);
  server.start();
  settle(fmt::format("kill -9 of {}, {}", what, server.address()));
}

void Trial::killPrimary() { killAndRestart(cluster_.server(primaryOf(pick(shards()))), "a primary"); }

void Trial::killBackup() {
  // Its own primaries go elsewhere first, so that it is nothing but a backup.
  const std::string backup = pick(pick(shards()).replicas).server;
  for (const ShardInfo& shard : shards()) {
    if (primaryOf(shard) != backup) continue;
    const auto other = std::ranges::find(shard.replicas, false, &ReplicaInfo::isPrimary);
    cluster_.admin().moveShard(kTable, shard.id, other->server);
  }
  killAndRestart(cluster_.server(backup), "a backup");
}

void Trial::killMaster() {
  TestServer& master = cluster_.master();
  master.stop(SIGKILL);
  await("another server is the master", [&] { return &cluster_.master() != &master; });
  killAndRestart(master, "the master");
}

void Trial::freezePrimary() {
  TestServer& primary = cluster_.server(primaryOf(pick(shards())));
  primary.process().signal(SIGSTOP);
  awaitProgressWithout(primary);
  primary.process().signal(SIGCONT);
  settle("SIGSTOP and SIGCONT of a primary, " + primary.address());
}

void Trial::wipeDisk() {
  TestServer& primary = cluster_.server(primaryOf(pick(shards())));
  primary.stop(SIGKILL);
  std::filesystem::remove_all(primary.dataFolder());
  primary.start();
  settle("a wiped disk, on " + primary.address());
}

void Trial::stopZooKeeper() {
  cluster_.zooKeeper().stop();
  std::this_thread::sleep_for(kLongerThanASession);
  workload_.awaitProgress(cluster_.coordinators());
  cluster_.zooKeeper().start();
  // Each reconnects in its own time, and until then refuses every change, this one included.
  for (const std::string& coordinator : cluster_.coordinators()) {
    const Admin admin(patientConnection({coordinator}));
    await(coordinator + " reaches ZooKeeper again", [&] {
      return static_cast<bool>(
          throwsError([&] { admin.dropTable("absent"); }, ErrorCode::kNotFound, "absent"));
    });
  }
  settle("an outage of ZooKeeper");
}

void Trial::split() {
  const std::vector<ShardInfo> before = shards();
  const ShardInfo& largest = *std::ranges::max_element(before, {}, &ShardInfo::rows);
  cluster_.admin().splitShard(kTable, largest.id);
  if (shards().size() != before.size() + 1)
    throw std::logic_error("the split returned before it was complete");
  settle(fmt::format("a split of shard {}", largest.id));
}

void Trial::move() {
  const size_t index = random_() % shards().size();
  const ShardInfo shard = shards().at(index);
  Words targets = cluster_.regionServers();
  const bool hasSpare = targets.size() > shard.replicas.size();
  std::erase_if(targets, [&](const std::string& server) {
    return hasSpare ? hasCopyOn(shard, server) : server == primaryOf(shard);
  });
  const std::string target = pick(targets);
  cluster_.admin().moveShard(kTable, shard.id, target);
  if (const ShardInfo moved = shards().at(index);
      primaryOf(moved) != target || hasCopyOn(moved, primaryOf(shard)) == hasSpare) {
    throw std::logic_error(
        fmt::format("shard {} has not moved from {} to {}", shard.id, primaryOf(shard), target));
  }
  settle(fmt::format("a move of shard {} to {}", shard.id, target));
}

void Trial::balance() {
  cluster_.admin().balance();
  const std::vector<ShardInfo> all = shards();
  const int copies = spread(cluster_.regionServers(), [&](const std::string& server) {
    return std::ranges::count_if(all, [&](const ShardInfo& shard) { return hasCopyOn(shard, server); });
  });
  const int primaries = spread(cluster_.regionServers(), [&](const std::string& server) {
    return std::ranges::count(all, server, primaryOf);
  });
  if (copies > 1 || primaries > 1) {
    throw std::logic_error(
        fmt::format("after balancing, servers differ by {} copies and {} primaries", copies, primaries));
  }
  settle("balancing");
}

void Trial::drain() {
  const std::string server = primaryOf(pick(shards()));
  cluster_.admin().drainServer(server);
  for (const ShardInfo& shard : shards()) {
    if (hasCopyOn(shard, server))
      throw std::logic_error(fmt::format("the drained {} holds shard {}", server, shard.id));
  }
  settle("draining " + server);
  cluster_.admin().undrainServer(server);
}

void Trial::changeReplicas() {
  for (const uint32_t copies : {static_cast<uint32_t>(1 + random_() % 2), 3U}) {
    cluster_.admin().setReplicas(kTable, copies);
    settle(fmt::format("a change to {} replicas", copies), copies);
  }
}

void Trial::restartInTurn() {
  for (const std::string& address : cluster_.regionServers()) {
    TestServer& server = cluster_.server(address);
    if (server.stop(SIGTERM).exitCode != 0) throw std::logic_error(address + " did not stop cleanly");
    if (std::ranges::count(shards(), address, primaryOf) != 0)
      throw std::logic_error(address + " stopped as a primary");
    server.start();
    settle("a restart of " + address);
  }
}

}  // namespace lemon

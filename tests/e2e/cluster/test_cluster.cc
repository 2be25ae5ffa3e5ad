#include "e2e/cluster/test_cluster.h"

#include <fmt/format.h>

#include "support/assertions.h"

namespace lemon {

using namespace std::chrono_literals;

void await(const std::string& what, const std::function<bool()>& condition) {
  std::string lastError;
  const bool cameTrue = eventually([&] {
    try {
      if (condition()) return true;
    } catch (const Error& error) {
      lastError = fmt::format("; the last error was: {}", error.what());
    }
    std::this_thread::sleep_for(50ms);
    return false;
  });
  if (!cameTrue) throw std::runtime_error(fmt::format("waited in vain until {}{}", what, lastError));
}

Connection patientConnection(const Words& addresses) {
  return Connection(fmt::format("{}", fmt::join(addresses, ",")), {.timeout = 50s, .retryFor = 50s});
}

std::string primaryOf(const ShardInfo& shard) {
  const auto primary = std::ranges::find_if(shard.replicas, &ReplicaInfo::isPrimary);
  return primary != shard.replicas.end() ? primary->server : "";
}

bool hasCopyOn(const ShardInfo& shard, const std::string& server) {
  return std::ranges::count(shard.replicas, server, &ReplicaInfo::server) != 0;
}

TestCluster::TestCluster(const Words& roles, Words flags) : flags_(std::move(flags)) {
  for (const std::string& role : roles) add(role);
  if (roles.empty()) return;
  await("all servers have joined", [&] { return knowsItsServers(admin().getStatus()); });
}

TestCluster::~TestCluster() {
  if (!testing::Test::HasFailure() && std::uncaught_exceptions() == 0) return;
  for (const auto& [role, server] : members_) {
    fmt::print(stderr, "---- The log of {}, whose role is {}\n{}", server->address(), role, server->log());
  }
  if (const Words running = coordinators(); !running.empty()) {
    const Words command = {"timeout", "10",  builtProgram("lemon"), "--server", running.front(),
                           "shard",   "list"};
    fmt::print(stderr, "---- The shards\n{}", Process(command).wait().out);
  }
}

Words TestCluster::flagsFor(const std::string& role) const {
  Words flags = {"--zookeeper", zooKeeper_.address(), "--role", role};
  if (std::ranges::count(flags_, "--memory") == 0) flags.insert(flags.end(), {"--memory", "64M"});
  flags.insert(flags.end(), flags_.begin(), flags_.end());
  return flags;
}

TestServer& TestCluster::add(const std::string& role) {
  members_.push_back({role, std::make_unique<TestServer>(flagsFor(role))});
  return *members_.back().server;
}

TestServer& TestCluster::adopt(std::unique_ptr<TestServer> server) {
  server->setFlags(flagsFor("all"));
  server->start();
  members_.push_back({"all", std::move(server)});
  return *members_.back().server;
}

TestServer& TestCluster::server(const std::string& address) {
  for (const Member& member : members_) {
    if (member.server->address() == address) return *member.server;
  }
  throw std::runtime_error(fmt::format("no server has the address '{}'", address));
}

TestServer& TestCluster::master() {
  std::string address;
  await("there is a master", [&] {
    for (const ServerInfo& info : admin().getStatus().servers) {
      if (info.isMaster) address = info.address;
    }
    return !address.empty();
  });
  return server(address);
}

Words TestCluster::runningExcept(const std::string& role) const {
  Words addresses;
  for (const Member& member : members_) {
    if (member.role != role && member.server->process().isRunning())
      addresses.push_back(member.server->address());
  }
  return addresses;
}

Words TestCluster::coordinators() const { return runningExcept("region"); }

Words TestCluster::regionServers() const { return runningExcept("coordinator"); }

bool TestCluster::knowsItsServers(const ServerStatus& status) const {
  Words live;
  for (const ServerInfo& info : status.servers) {
    if (info.isLive) live.push_back(info.address);
  }
  return std::ranges::is_permutation(live, runningExcept("")) &&
         std::ranges::count(status.servers, true, &ServerInfo::isMaster) == 1;
}

void TestCluster::awaitHealthy(const std::string& table, size_t copies) const {
  const auto isHealthy = [&](const ShardInfo& shard) {
    return shard.problem.empty() && shard.replicas.size() == copies &&
           std::ranges::all_of(shard.replicas,
                               [](const ReplicaInfo& copy) { return copy.isInSync && copy.answers; });
  };
  const Admin client = admin();
  await("exactly the running servers are live, and one is the master",
        [&] { return knowsItsServers(client.getStatus()); });
  await(fmt::format("each shard of {} serves with {} copies in sync", table, copies),
        [&] { return std::ranges::all_of(client.describeTable(table).shards, isHealthy); });
}

void TestCluster::awaitTidyDisks() const {
  const Admin client = admin();
  for (const auto& [role, server] : members_) {
    if (role == "coordinator" || !server->process().isRunning()) continue;
    const std::string address = server->address();
    const std::string folder = server->dataFolder() + "/shards";
    await(address + " has one folder for each of its copies", [&] {
      ptrdiff_t copies = 0;
      for (const TableDescription& table : client.getStatus().tables) {
        copies += std::ranges::count_if(table.shards,
                                        [&](const ShardInfo& shard) { return hasCopyOn(shard, address); });
      }
      return std::distance(std::filesystem::directory_iterator(folder), {}) == copies;
    });
  }
}

}  // namespace lemon

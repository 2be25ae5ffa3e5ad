#pragma once

#include <lemon/lemon.h>

#include <functional>

#include "support/zookeeper.h"

namespace lemon {

using Words = std::vector<std::string>;

// Throws unless the condition comes true within a minute. An Error counts as not yet.
void await(const std::string& what, const std::function<bool()>& condition);

// A connection that waits long enough for no test to depend on the speed of the machine.
Connection patientConnection(const Words& addresses);

// The primary's address.
std::string primaryOf(const ShardInfo& shard);
bool hasCopyOn(const ShardInfo& shard, const std::string& server);

// Real servers around a real ZooKeeper. If the test fails, their logs are printed. For one thread, since a
// process ends with the thread that started it.
class TestCluster {
 public:
  // One server for each role, all with these flags.
  explicit TestCluster(const Words& roles, Words flags = {});
  ~TestCluster();

  TestServer& add(const std::string& role);
  // Restarts a stopped standalone server as a member.
  TestServer& adopt(std::unique_ptr<TestServer> server);

  TestZooKeeper& zooKeeper() { return zooKeeper_; }
  TestServer& server(const std::string& address);
  TestServer& master();
  // The addresses of those that run.
  Words coordinators() const;
  Words regionServers() const;

  // Through the coordinators that run now.
  Connection connect() const { return patientConnection(coordinators()); }
  Admin admin() const { return Admin(connect()); }

  // Waits until there is a master, exactly the running servers are live, and each of the table's shards
  // serves with this many copies, all in sync.
  void awaitHealthy(const std::string& table, size_t copies) const;
  // Waits until each running server has a folder for each of its copies and no other.
  void awaitTidyDisks() const;

 private:
  struct Member {
    std::string role;
    std::unique_ptr<TestServer> server;
  };

  Words flagsFor(const std::string& role) const;
  Words runningExcept(const std::string& role) const;
  bool knowsItsServers(const ServerStatus& status) const;

  const Words flags_;
  TestZooKeeper zooKeeper_;
  std::vector<Member> members_;
};

}  // namespace lemon

#pragma once

#include <random>

#include "e2e/cluster/workload.h"

namespace lemon {

// A cluster with a table of three shards and three copies under the workload, and the things that may happen
// to it. Each step begins and ends with a healthy cluster, and throws if a promise is broken.
class Trial {
 public:
  static constexpr const char* kTable = "t";

  explicit Trial(const Words& roles, const Words& flags = {}, uint64_t seed = 1);

  TestCluster& cluster() { return cluster_; }
  Workload& workload() { return workload_; }
  std::vector<ShardInfo> shards() const { return cluster_.admin().describeTable(kTable).shards; }

  void killPrimary();
  void killBackup();
  void killMaster();
  // Until its successor has taken writes.
  void freezePrimary();
  void wipeDisk();
  // For longer than a session.
  void stopZooKeeper();

  void split();
  // To a server that has no copy, if there is one.
  void move();
  void balance();
  // Needs a fourth region server.
  void drain();
  void changeReplicas();
  void restartInTurn();

  // Waits until the cluster is healthy and all clients go on, verifies the table, and prints the longest wait
  // of a write.
  void settle(const std::string& after, size_t copies = 3);
  void finish();

 private:
  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices.at(random_() % choices.size());
  }
  void awaitProgressWithout(const TestServer& server);
  void killAndRestart(TestServer& server, const std::string& what);

  std::mt19937_64 random_;
  TestCluster cluster_;
  Workload workload_;
};

}  // namespace lemon

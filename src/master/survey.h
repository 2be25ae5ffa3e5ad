#pragma once

#include <map>
#include <set>

#include "cluster/cluster_map.h"
#include "master/placement.h"
#include "replication/shard_service.h"

namespace lemon {

// The region servers as the map has them. Those in `deadTooLong` are lost, and so is a dead one whose
// address another has taken.
ServerStates serverStates(const ClusterMap& map, const std::set<ServerId>& deadTooLong = {});

// Whether no server that has the shard in sync is running.
bool isDown(const ClusterMap& map, const wire::TableRecord::Shard& shard);

// What the live region servers say of their copies.
class Survey {
 public:
  // Asks those that hold a copy of the table or, without one, all.
  Survey(const Router& router, const ClusterMap& map, const Table* table, bool withRegions = false);

  bool hasAnswered(ServerId server) const { return answered_.contains(server); }
  // Null if the server has not answered or has no such copy.
  const wire::ShardReply::Copy* find(ServerId server, ShardId shard) const;
  // Why the shard does not serve reads and writes, or nothing.
  std::string problemOf(const Table::ShardPlace& shard) const;

 private:
  const ClusterMap& map_;
  std::set<ServerId> answered_;
  std::map<std::pair<ServerId, ShardId>, wire::ShardReply::Copy> copies_;
};

}  // namespace lemon

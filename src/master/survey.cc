#include "master/survey.h"

namespace lemon {

ServerStates serverStates(const ClusterMap& map, const std::set<ServerId>& deadTooLong) {
  ServerStates states;
  for (const auto& [id, server] : map.servers) {
    if (!server.record.holds_shards()) continue;
    // One that was replaced counts as draining, so that the two are not taken for two servers.
    const bool isReplaced = !server.isLive && map.isLive(map.findServer(server.record.address()).value_or(0));
    states[id] = {server.isLive, server.record.is_draining() || isReplaced,
                  isReplaced || deadTooLong.contains(id)};
  }
  for (const auto& entry : map.shards) {
    const wire::Placement& placement = entry.second.shard->placement();
    for (const ServerId server : placement.replicas()) {
      const auto state = states.find(server);
      if (state == states.end()) continue;
      state->second.copies += holds(placement.leaving(), server) ? 0 : 1;
      state->second.primaries += server == placement.primary() ? 1 : 0;
    }
  }
  return states;
}

bool isDown(const ClusterMap& map, const wire::TableRecord::Shard& shard) {
  return std::ranges::none_of(shard.placement().in_sync(),
                              [&](ServerId server) { return map.isLive(server); });
}

Survey::Survey(const Router& router, const ClusterMap& map, const Table* table, bool withRegions)
    : map_(map) {
  std::map<ServerId, wire::ShardRequest> requests;
  for (const auto& [id, server] : map.servers) {
    const ServerId serverId = id;
    const auto isHeld = [&](const Table::ShardPlace& shard) {
      return holds(shard.record->placement().replicas(), serverId);
    };
    if (server.isLive && server.record.holds_shards() &&
        (table == nullptr || std::ranges::any_of(table->shards, isHeld))) {
      requests[id].mutable_report()->set_with_regions(withRegions);
    }
  }
  for (auto& [server, reply] : router.callAll(std::move(requests))) {
    if (!reply.ok()) continue;
    answered_.insert(server);
    for (wire::ShardReply::Copy& copy : *reply->mutable_copies()) {
      const ShardId shard = copy.shard();
      copies_[{server, shard}] = std::move(copy);
    }
  }
}

const wire::ShardReply::Copy* Survey::find(ServerId server, ShardId shard) const {
  const auto found = copies_.find({server, shard});
  return found != copies_.end() ? &found->second : nullptr;
}

std::string Survey::problemOf(const Table::ShardPlace& shard) const {
  const wire::ShardReply::Copy* copy = find(shard.primary(), shard.id);
  if (copy != nullptr && (copy->has_data() || copy->is_broken())) return copy->problem();
  return fmt::format("its primary, {}, {}", map_.addressOf(shard.primary()),
                     hasAnswered(shard.primary()) ? "has not opened it" : "does not answer");
}

}  // namespace lemon

#include "master/master.h"

#include <spdlog/spdlog.h>

#include "master/survey.h"

namespace lemon {

void Master::start() {
  repairer_.start(std::chrono::milliseconds(500), [this] { repair(); });
  inspector_.start(std::chrono::milliseconds(2000), [this] { inspect(); });
}

void Master::repair() {
  const std::shared_ptr<const ClusterMap> map = cluster_.map();
  const Instant now = Instant::clock::now();
  std::erase_if(deadSince_, [&](const auto& entry) {
    return map->isLive(entry.first) || !map->servers.contains(entry.first);
  });
  std::set<ServerId> lost;
  for (const auto& [id, server] : map->servers) {
    if (!server.isLive && now - deadSince_.try_emplace(id, now).first->second >= options_.rebuildAfter)
      lost.insert(id);
  }
  if (!presence_.isMaster()) return;

  ServerStates servers = serverStates(*map, lost);
  forgetEmptyServers(*map, servers);
  for (const auto& [name, table] : map->tables) {
    if (!table->record.is_ready()) continue;
    wire::TableRecord record = table->record;
    repairShards(record, servers);
    const std::string repaired = record.SerializeAsString();
    // A write that fails, or finds a newer record, is decided anew in the next round.
    if (repaired == table->stored.value ||
        !cluster_.store().write(tablePath(name), table->stored, repaired).ok())
      continue;
    for (int i = 0; i < record.shards_size(); ++i) {
      const ServerId before = table->shards[i].primary();
      const ServerId after = record.shards(i).placement().primary();
      if (before == after) continue;
      spdlog::info("shard {} of table {} goes from {} to {}", table->shards[i].id, name,
                   map->addressOf(before), map->addressOf(after));
    }
  }
}

void Master::forgetEmptyServers(const ClusterMap& map, const ServerStates& servers) {
  for (const auto& [id, state] : servers) {
    const ServerId server = id;
    const auto isHeld = [&](const auto& entry) {
      return holds(entry.second.shard->placement().replicas(), server);
    };
    if (state.isLive || !(state.isDraining || state.isLost) || std::ranges::any_of(map.shards, isHeld))
      continue;
    const auto remove = [](std::optional<std::string>& value) {
      value.reset();
      return absl::OkStatus();
    };
    if (updateRecord(cluster_.store(), serverPath(id), remove).ok())
      spdlog::info("forgot server {}", map.addressOf(id));
  }
}

void Master::inspect() {
  if (!presence_.isMaster()) return;
  // A table's creator has a round's time to finish it, and to learn why if it cannot be.
  const std::set<uint64_t> seenBefore = std::exchange(unfinishedTables_, {});
  const std::shared_ptr<const ClusterMap> map = cluster_.map();
  for (const auto& [name, table] : map->tables) {
    if (table->record.is_ready()) {
      administrator_.finishRuleChange(*table).IgnoreError();
      continue;
    }
    unfinishedTables_.insert(table->record.incarnation());
    if (seenBefore.contains(table->record.incarnation())) administrator_.finishCreating(*table).IgnoreError();
  }
  splitLargeShards(cluster_, router_, options_.splitSizes);
}

}  // namespace lemon

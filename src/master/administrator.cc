#include "master/administrator.h"

#include "base/text.h"
#include "master/splits.h"
#include "master/survey.h"
#include "model/mutation.h"
#include "wire/convert.h"

namespace lemon {
namespace {

absl::Status checkEnoughServers(const wire::TableRecord& table, const ServerStates& servers) {
  const int wanted = wantedCopies(table, servers);
  if (countUsable(servers) >= wanted) return absl::OkStatus();
  return invalidArgument("{} replicas need as many region servers, and there are {} running", wanted,
                         countUsable(servers));
}

absl::Status beginMove(const ClusterMap& map, wire::TableRecord::Shard& shard, ServerId to,
                       std::optional<ServerId> from) {
  wire::Placement& placement = *shard.mutable_placement();
  const ServerId source = from.value_or(placement.primary());
  if (!holds(placement.replicas(), to)) {
    if (!holds(placement.replicas(), source)) {
      return invalidArgument("{} has no copy of shard {}", map.addressOf(source), shard.id());
    }
    if (!placement.leaving().empty()) return alreadyExists("shard {} is being moved already", shard.id());
    ServerStates uncounted;
    moveCopy(placement, source, to, uncounted);
  } else if (!from) {
    if (to != placement.primary()) placement.set_next_primary(to);
  } else if (holds(placement.replicas(), source) && !holds(placement.leaving(), source)) {
    return invalidArgument("{} has a copy of shard {} already", map.addressOf(to), shard.id());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Table>> Administrator::freshTable(const std::string& name) {
  LEMON_RETURN_IF_ERROR(cluster_.refresh());
  return cluster_.map()->findTable(name);
}

absl::Status Administrator::waitUntil(absl::FunctionRef<absl::StatusOr<bool>(const ClusterMap&)> isDone) {
  return pollUntil(std::chrono::milliseconds::max(),
                   [&]() -> absl::StatusOr<bool> {
                     if (isClosing_)
                       return unavailable("the server is stopping; the change goes on without it");
                     return isDone(*cluster_.map());
                   })
      .status();
}

absl::Status Administrator::settle(absl::FunctionRef<bool(const ClusterMap::ShardEntry&)> isWatched) {
  return waitUntil([&](const ClusterMap& map) -> absl::StatusOr<bool> {
    const ServerStates servers = serverStates(map);
    std::optional<Survey> survey;
    for (const auto& [id, entry] : map.shards) {
      if (!isWatched(entry) || isSettled(entry.table->record, *entry.shard, servers)) continue;
      if (isDown(map, *entry.shard)) {
        return unavailable("every server with shard {} in sync is down; the change goes on when one returns",
                           id);
      }
      if (!survey) survey.emplace(router_, map, nullptr);
      for (const ServerId server : entry.shard->placement().replicas()) {
        const wire::ShardReply::Copy* copy = survey->find(server, id);
        if (copy != nullptr && copy->has_data() && copy->is_broken()) {
          return unavailable("the change waits for {}: {}", map.addressOf(server), copy->problem());
        }
      }
    }
    return !survey;
  });
}

void Administrator::awaitService(const std::string* table, std::chrono::milliseconds patience) {
  const auto serves = [&] {
    const std::shared_ptr<const ClusterMap> map = cluster_.map();
    const Survey survey(router_, *map, nullptr);
    for (const auto& [name, candidate] : map->tables) {
      if (!candidate->record.is_ready() || (table != nullptr && name != *table)) continue;
      for (const Table::ShardPlace& shard : candidate->shards) {
        const wire::ShardReply::Copy* copy = survey.find(shard.primary(), shard.id);
        if (!survey.problemOf(shard).empty() && (copy == nullptr || !copy->is_broken()))
          return isClosing_.load();
      }
    }
    return true;
  };
  pollUntil(patience, serves).IgnoreError();
}

absl::Status Administrator::split(const wire::SplitRequest& request) {
  LEMON_ASSIGN_OR_RETURN(const auto table, freshTable(request.table()));
  const auto shard = std::ranges::find(table->shards, request.shard(), &Table::ShardPlace::id);
  if (shard == table->shards.end())
    return notFound("table {} has no shard {}", request.table(), request.shard());
  const WireRegions& regions = shard->record->regions();
  std::string key = request.key();
  if (key.empty() && shard->record->has_split()) key = shard->record->split().key();
  if (key.empty() && regions.size() > 1) key = regions[regions.size() / 2].start();
  if (key.empty()) {
    LEMON_ASSIGN_OR_RETURN(key, medianKey(router_, *shard, shard->range));
    if (key.empty()) return invalidArgument("shard {} has too few rows for a median: give a key", shard->id);
  }
  LEMON_RETURN_IF_ERROR(checkKey(key));
  LEMON_RETURN_IF_ERROR(beginSplit(cluster_, *table, shard->id, key));
  LEMON_RETURN_IF_ERROR(
      settle([&](const ClusterMap::ShardEntry& entry) { return entry.shard->id() == shard->id; }));
  awaitService(&table->schema.name, kPatience);
  return absl::OkStatus();
}

absl::Status Administrator::move(const wire::MoveRequest& request) {
  LEMON_ASSIGN_OR_RETURN(const auto table, freshTable(request.table()));
  const std::shared_ptr<const ClusterMap> map = cluster_.map();
  LEMON_ASSIGN_OR_RETURN(const ServerId to, map->findServer(request.to()));
  std::optional<ServerId> from;
  if (!request.from().empty()) {
    LEMON_ASSIGN_OR_RETURN(from, map->findServer(request.from()));
  }
  if (!map->isLive(to) || map->servers.at(to).record.is_draining()) {
    return invalidArgument("{} is {}", request.to(), map->isLive(to) ? "draining" : "not running");
  }
  KeyRange range;
  std::optional<ServerId> source;
  LEMON_RETURN_IF_ERROR(cluster_.updateTable(*table, [&](wire::TableRecord& record) {
    LEMON_ASSIGN_OR_RETURN(wire::TableRecord::Shard * shard, findShard(record, request.shard()));
    range = rangeOf(fromWire(shard->regions()));
    if (!holds(shard->placement().replicas(), to)) source = from.value_or(shard->placement().primary());
    return beginMove(*map, *shard, to, from);
  }));
  // By its keys, since it may split meanwhile.
  const auto isMoved = [&](const ClusterMap::ShardEntry& entry) {
    const std::string& start = entry.shard->regions(0).start();
    return entry.table->schema.name == table->schema.name && start >= range.start &&
           isBeforeEnd(start, range);
  };
  LEMON_RETURN_IF_ERROR(settle(isMoved));
  const std::shared_ptr<const ClusterMap> after = cluster_.map();
  for (const auto& [id, entry] : after->shards) {
    if (!isMoved(entry)) continue;
    if (!holds(entry.shard->placement().in_sync(), to)) {
      return unavailable("shard {} did not move, because {} stopped", id, request.to());
    }
    if (source && holds(entry.shard->placement().replicas(), *source)) {
      return unavailable("{} has a copy of shard {} now, but {} keeps its own in place of a lost one",
                         request.to(), id, map->addressOf(*source));
    }
  }
  awaitService(&table->schema.name, kPatience);
  return absl::OkStatus();
}

absl::Status Administrator::balance() {
  const auto all = [](const ClusterMap::ShardEntry& entry) { return entry.table->record.is_ready(); };
  LEMON_RETURN_IF_ERROR(cluster_.refresh());
  LEMON_RETURN_IF_ERROR(settle(all));
  const std::shared_ptr<const ClusterMap> map = cluster_.map();
  ServerStates servers = serverStates(*map);
  for (const auto& entry : map->tables) {
    if (!entry.second->record.is_ready()) continue;
    const ServerStates before = servers;
    const absl::Status status = cluster_.updateTable(*entry.second, [&](wire::TableRecord& record) {
      balanceShards(record, servers = before);
      return absl::OkStatus();
    });
    if (!absl::IsNotFound(status)) LEMON_RETURN_IF_ERROR(status);
  }
  LEMON_RETURN_IF_ERROR(settle(all));
  awaitService(nullptr, kPatience);
  return absl::OkStatus();
}

absl::Status Administrator::setReplicas(const wire::SetReplicasRequest& request) {
  LEMON_ASSIGN_OR_RETURN(const auto table, freshTable(request.table()));
  LEMON_RETURN_IF_ERROR(cluster_.updateTable(*table, [&](wire::TableRecord& record) {
    record.set_replicas(request.replicas());
    return checkEnoughServers(record, serverStates(*cluster_.map()));
  }));
  return settle(
      [&](const ClusterMap::ShardEntry& entry) { return entry.table->schema.name == table->schema.name; });
}

absl::Status Administrator::drain(const wire::DrainRequest& request) {
  LEMON_RETURN_IF_ERROR(cluster_.refresh());
  const std::shared_ptr<const ClusterMap> map = cluster_.map();
  LEMON_ASSIGN_OR_RETURN(const ServerId server, map->findServer(request.server()));
  if (request.drain()) {
    ServerStates others = serverStates(*map);
    others.erase(server);
    for (const auto& [name, table] : map->tables) {
      LEMON_RETURN_IF_ERROR(withContext(checkEnoughServers(table->record, others),
                                        fmt::format("without {}, table {}", request.server(), name)));
    }
  }
  LEMON_RETURN_IF_ERROR(
      updateRecord(cluster_.store(), serverPath(server), [&](std::optional<std::string>& value) {
        if (wire::ServerRecord record; value && record.ParseFromString(*value)) {
          record.set_is_draining(request.drain());
          value = record.SerializeAsString();
        }
        return absl::OkStatus();
      }));
  LEMON_RETURN_IF_ERROR(cluster_.refresh());
  if (!request.drain()) return absl::OkStatus();
  LEMON_RETURN_IF_ERROR(settle([&](const ClusterMap::ShardEntry& entry) {
    return holds(entry.shard->placement().replicas(), server);
  }));
  awaitService(nullptr, kPatience);
  return absl::OkStatus();
}

}  // namespace lemon

#include "master/administrator.h"

#include <spdlog/spdlog.h>

#include "base/random.h"
#include "base/text.h"
#include "master/splits.h"
#include "master/survey.h"
#include "model/mutation.h"
#include "model/schema.h"
#include "wire/convert.h"

namespace lemon {
namespace {

// After a change is made, how long to wait for the servers to show it.
constexpr std::chrono::seconds kPatience(10);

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
      if (std::ranges::none_of(entry.shard->placement().in_sync(),
                               [&](ServerId server) { return map.isLive(server); })) {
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

absl::Status Administrator::createTable(const wire::CreateTableRequest& request) {
  LEMON_ASSIGN_OR_RETURN(const TableSchema schema, completeSchema(fromWire(request.schema())));
  LEMON_ASSIGN_OR_RETURN(
      const std::vector<Regions> plan,
      planShards(
          {request.regions(), request.shards(), {request.split_keys().begin(), request.split_keys().end()}}));
  wire::TableRecord record;
  record.set_incarnation(request.token() != 0 ? request.token() : randomNumber());
  record.set_replicas(request.replicas());
  record.mutable_schema()->set_version(1);
  *record.mutable_schema()->mutable_schema() = toWire(schema);

  LEMON_RETURN_IF_ERROR(cluster_.refresh());
  if (!cluster_.map()->tables.contains(schema.name)) {
    for (const Regions& regions : plan) *record.add_shards()->mutable_regions() = toWire(regions);
    ServerStates servers = serverStates(*cluster_.map());
    LEMON_RETURN_IF_ERROR(placeShards(record, servers));
    LEMON_RETURN_IF_ERROR(checkRecordSize(record, 0));
    LEMON_ASSIGN_OR_RETURN(ShardId id, cluster_.allocateShardIds(plan.size()));
    for (wire::TableRecord::Shard& shard : *record.mutable_shards()) shard.set_id(id++);
    LEMON_RETURN_IF_ERROR(
        updateRecord(cluster_.store(), tablePath(schema.name), [&](std::optional<std::string>& value) {
          if (!value) value = record.SerializeAsString();
          return absl::OkStatus();
        }));
    LEMON_RETURN_IF_ERROR(cluster_.refresh());
  }
  // Whoever's table it is, it can be used when this returns.
  bool isOurs = false;
  const absl::Status created = waitUntil([&](const ClusterMap& map) -> absl::StatusOr<bool> {
    const auto found = map.tables.find(schema.name);
    if (found == map.tables.end()) return aborted("its creation was given up");
    isOurs = found->second->record.incarnation() == record.incarnation();
    return found->second->record.is_ready() ? true : finishCreating(*found->second);
  });
  LEMON_RETURN_IF_ERROR(withContext(created, "cannot create table " + schema.name));
  if (!isOurs) return alreadyExists("table {} exists already", schema.name);
  awaitService(&schema.name, kPatience);
  spdlog::info("created table {} with {} shard(s)", schema.name, plan.size());
  return absl::OkStatus();
}

absl::StatusOr<bool> Administrator::finishCreating(const Table& table) {
  const std::shared_ptr<const ClusterMap> map = cluster_.map();
  const Survey survey(router_, *map, &table);
  absl::Status failure;
  bool isComplete = true;
  for (const Table::ShardPlace& shard : table.shards) {
    for (const ServerId server : shard.record->placement().replicas()) {
      const wire::ShardReply::Copy* copy = survey.find(server, shard.id);
      if (!map->isLive(server)) failure = aborted("server {} has stopped", map->addressOf(server));
      if (copy != nullptr && copy->is_broken()) failure = unavailable("{}", copy->problem());
      isComplete &= copy != nullptr && copy->has_data();
    }
  }
  if (!failure.ok()) {
    // Only if it still is not ready.
    const bool isRemoved =
        cluster_.store().write(tablePath(table.schema.name), table.stored, std::nullopt).ok();
    LEMON_RETURN_IF_ERROR(cluster_.refresh());
    if (isRemoved) return failure;
    return false;
  }
  if (!isComplete) return false;
  LEMON_RETURN_IF_ERROR(cluster_.updateTable(table, [](wire::TableRecord& record) {
    record.set_is_ready(true);
    return absl::OkStatus();
  }));
  return true;
}

absl::Status Administrator::addFamily(const wire::AddFamilyRequest& request) {
  LEMON_ASSIGN_OR_RETURN(const auto table, freshTable(request.table()));
  if (checkFamily(table->schema, request.family().name()).ok()) {
    return alreadyExists("table {} has family {} already", request.table(),
                         quotedBriefly(request.family().name()));
  }
  return cluster_.updateTable(*table, [&](wire::TableRecord& record) {
    TableSchema schema = fromWire(record.schema().schema());
    if (checkFamily(schema, request.family().name()).ok()) return absl::OkStatus();
    schema.families.push_back(fromWire(request.family()));
    LEMON_ASSIGN_OR_RETURN(schema, completeSchema(std::move(schema)));
    record.mutable_schema()->set_version(record.schema().version() + 1);
    *record.mutable_schema()->mutable_schema() = toWire(schema);
    return absl::OkStatus();
  });
}

absl::Status Administrator::dropTable(const std::string& name) {
  LEMON_ASSIGN_OR_RETURN(const auto table, freshTable(name));
  LEMON_RETURN_IF_ERROR(cluster_.removeTable(*table));
  spdlog::info("dropped table {}", name);
  // Until its servers have let go, a coordinator with an old map could still read it.
  const auto isGone = [&] {
    const std::shared_ptr<const ClusterMap> map = cluster_.map();
    const Survey survey(router_, *map, table.get());
    return isClosing_ || std::ranges::all_of(table->shards, [&](const Table::ShardPlace& shard) {
             return std::ranges::none_of(shard.record->placement().replicas(), [&](ServerId server) {
               return survey.find(server, shard.id) != nullptr;
             });
           });
  };
  return pollUntil(kPatience, isGone).status();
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
  awaitService(&request.table(), kPatience);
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
    return entry.table->schema.name == request.table() && start >= range.start && isBeforeEnd(start, range);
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
  awaitService(&request.table(), kPatience);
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
      [&](const ClusterMap::ShardEntry& entry) { return entry.table->schema.name == request.table(); });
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

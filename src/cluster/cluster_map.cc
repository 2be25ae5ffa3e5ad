#include "cluster/cluster_map.h"

#include <algorithm>

#include "base/text.h"
#include "model/table_name.h"
#include "wire/convert.h"

namespace lemon {

std::string tablePath(std::string_view name) { return fmt::format("tables/{}", name); }
std::string namespacePath(std::string_view name) { return fmt::format("namespaces/{}", name); }
std::string serverPath(ServerId server) { return fmt::format("servers/{}", server); }
std::string livePath(ServerId server) { return fmt::format("live/{}", server); }

absl::StatusOr<std::shared_ptr<const Table>> Table::parse(const Record& stored) {
  auto table = std::make_shared<Table>();
  table->stored = stored;
  if (!table->record.ParseFromString(stored.value) || table->record.shards().empty()) {
    return dataLoss("its record is damaged");
  }
  table->schema = fromWire(table->record.schema().schema());
  table->rules = std::make_unique<const RuleBook>(table->schema.rules);
  for (const wire::TableRecord::Shard& shard : table->record.shards()) {
    table->shards.push_back({shard.id(), rangeOf(fromWire(shard.regions())), &shard});
  }
  return table;
}

size_t Table::shardOf(std::string_view key) const {
  const auto after = std::ranges::upper_bound(
      shards, key, {}, [](const ShardPlace& shard) -> std::string_view { return shard.range.start; });
  return after - shards.begin() - 1;
}

absl::StatusOr<std::shared_ptr<const Table>> ClusterMap::findTable(const std::string& name) const {
  const auto found = tables.find(canonicalTableName(name));
  if (found == tables.end() || !found->second->isListed()) {
    return notFound("there is no table {}", quotedBriefly(name));
  }
  if (!found->second->record.is_ready()) return aborted("table {} is being truncated", found->first);
  return found->second;
}

bool ClusterMap::isLive(ServerId server) const {
  const auto found = servers.find(server);
  return found != servers.end() && found->second.isLive;
}

std::string ClusterMap::addressOf(ServerId server) const {
  const auto found = servers.find(server);
  return found != servers.end() ? found->second.record.address() : fmt::format("server {}", server);
}

absl::StatusOr<ServerId> ClusterMap::findServer(const std::string& address) const {
  absl::StatusOr<ServerId> result = invalidArgument("there is no region server {}", quotedBriefly(address));
  for (const auto& [id, server] : servers) {
    if (server.record.holds_shards() && server.record.address() == address && (!result.ok() || server.isLive))
      result = id;
  }
  return result;
}

}  // namespace lemon

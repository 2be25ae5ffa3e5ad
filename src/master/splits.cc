#include "master/splits.h"

#include <spdlog/spdlog.h>

#include <numeric>

#include "base/text.h"
#include "master/survey.h"
#include "model/limits.h"
#include "wire/convert.h"

namespace lemon {
namespace {

absl::Status addBoundary(wire::TableRecord& table, wire::TableRecord::Shard& shard, const std::string& key) {
  Regions regions = fromWire(shard.regions());
  if (key <= regions.front().start || !isBeforeEnd(key, regions.back())) {
    return invalidArgument("key {} is not inside shard {}", quotedBriefly(key), shard.id());
  }
  const auto region = std::ranges::upper_bound(regions, key, {}, &KeyRange::start) - 1;
  if (region->start == key) return absl::OkStatus();
  LEMON_RETURN_IF_ERROR(checkRecordSize(table, 6 * key.size()));
  regions.insert(region + 1, {key, std::exchange(region->end, key)});
  *shard.mutable_regions() = toWire(regions);
  return absl::OkStatus();
}

absl::Status splitIfLarge(Cluster& cluster, const Router& router, const SplitSizes& sizes, const Table& table,
                          const Table::ShardPlace& shard, std::span<const uint64_t> regionBytes) {
  const WireRegions& regions = shard.record->regions();
  const uint64_t total = std::accumulate(regionBytes.begin(), regionBytes.end(), uint64_t{0});
  const auto largest = std::ranges::max_element(regionBytes);
  const bool isShardLarge = total > sizes.shardBytes && table.shards.size() < kMaxShardsPerTable;
  // A large shard goes first, but needs a boundary near its middle.
  if (*largest > (isShardLarge ? total / 4 * 3 : sizes.regionBytes)) {
    const KeyRange range = fromWire(regions[static_cast<int>(largest - regionBytes.begin())]);
    LEMON_ASSIGN_OR_RETURN(const std::string key, medianKey(router, shard, range));
    if (!key.empty()) {
      return cluster.updateTable(table, [&](wire::TableRecord& record) {
        LEMON_ASSIGN_OR_RETURN(wire::TableRecord::Shard * stored, findShard(record, shard.id));
        return addBoundary(record, *stored, key);
      });
    }
  }
  if (!isShardLarge || regions.size() < 2) return absl::OkStatus();
  int boundary = 1;
  for (uint64_t left = regionBytes[0];
       boundary + 1 < regions.size() && left + regionBytes[boundary] / 2 < total / 2;) {
    left += regionBytes[boundary++];
  }
  return beginSplit(cluster, table, shard.id, regions[boundary].start());
}

}  // namespace

absl::Status checkRecordSize(const wire::TableRecord& table, size_t moreBytes) {
  constexpr size_t kLimit = MetadataStore::kMaxRecordBytes / 10 * 9;
  if (table.ByteSizeLong() + moreBytes <= kLimit) return absl::OkStatus();
  return limitExceeded("the table's families, rules and split keys are past the limit of {} bytes", kLimit);
}

absl::StatusOr<wire::TableRecord::Shard*> findShard(wire::TableRecord& table, ShardId shard) {
  for (wire::TableRecord::Shard& candidate : *table.mutable_shards()) {
    if (candidate.id() == shard) return &candidate;
  }
  return notFound("table {} has no shard {}", table.schema().schema().name(), shard);
}

absl::StatusOr<std::string> medianKey(const Router& router, const Table::ShardPlace& shard,
                                      const KeyRange& range) {
  wire::ShardRequest request;
  request.set_to(shard.primary());
  request.mutable_median()->set_shard(shard.id);
  *request.mutable_median()->mutable_range() = toWire(range);
  LEMON_ASSIGN_OR_RETURN(const wire::ShardReply reply, router.call(std::move(request))->next());
  return reply.parts(0).key();
}

absl::Status beginSplit(Cluster& cluster, const Table& table, ShardId shard, const std::string& key) {
  LEMON_ASSIGN_OR_RETURN(const ShardId firstId, cluster.allocateShardIds(2));
  LEMON_RETURN_IF_ERROR(cluster.updateTable(table, [&](wire::TableRecord& record) {
    if (findShard(record, firstId).ok()) return absl::OkStatus();
    LEMON_ASSIGN_OR_RETURN(wire::TableRecord::Shard * stored, findShard(record, shard));
    if (stored->has_split()) {
      return stored->split().key() == key ? absl::OkStatus()
                                          : alreadyExists("shard {} is splitting already", shard);
    }
    const auto splitting = std::ranges::count_if(record.shards(), &wire::TableRecord::Shard::has_split);
    if (static_cast<size_t>(record.shards_size() + splitting) >= kMaxShardsPerTable) {
      return limitExceeded("the table has reached the limit of {} shards", kMaxShardsPerTable);
    }
    LEMON_RETURN_IF_ERROR(addBoundary(record, *stored, key));
    stored->mutable_split()->set_key(key);
    stored->mutable_split()->set_left_id(firstId);
    stored->mutable_split()->set_right_id(firstId + 1);
    return absl::OkStatus();
  }));
  spdlog::info("splitting shard {} of table {}", shard, table.schema.name);
  return absl::OkStatus();
}

void splitLargeShards(Cluster& cluster, const Router& router, const SplitSizes& sizes) {
  const std::shared_ptr<const ClusterMap> map = cluster.map();
  const Survey survey(router, *map, nullptr, true);
  const ServerStates servers = serverStates(*map);
  for (const auto& [name, table] : map->tables) {
    for (const Table::ShardPlace& shard : table->shards) {
      const wire::ShardReply::Copy* copy = survey.find(shard.primary(), shard.id);
      if (copy == nullptr || copy->region_bytes_size() != shard.record->regions_size() ||
          !isSettled(table->record, *shard.record, servers)) {
        continue;
      }
      const absl::Status status =
          splitIfLarge(cluster, router, sizes, *table, shard,
                       std::span(copy->region_bytes().data(), copy->region_bytes().size()));
      if (!status.ok()) spdlog::debug("cannot split shard {}: {}", shard.id, messageOf(status));
    }
  }
}

}  // namespace lemon

#include "replication/proposer.h"

#include <spdlog/spdlog.h>

#include <set>

namespace lemon {
namespace {

// The master has made the split's key a boundary of regions.
void addChildren(const wire::TableRecord::Shard& parent, wire::TableRecord& table) {
  for (const bool isLeft : {true, false}) {
    wire::TableRecord::Shard& child = *table.add_shards();
    child.set_id(isLeft ? parent.split().left_id() : parent.split().right_id());
    *child.mutable_placement() = parent.placement();
    promote(*child.mutable_placement(), parent.placement().primary());
    for (const wire::KeyRange& region : parent.regions()) {
      if ((region.start() < parent.split().key()) == isLeft) *child.add_regions() = region;
    }
  }
}

}  // namespace

Proposer::Proposer(Cluster& cluster) : cluster_(cluster) {
  ticker_.start(std::chrono::hours(1), [this] { storeAll(); });
}

void Proposer::propose(ShardId shard, const wire::Placement& next) { add(shard, {next, false}); }

void Proposer::finishSplit(ShardId shard, const wire::Placement& current) {
  Proposal proposal = {current, true};
  proposal.next.set_version(current.version() + 1);
  add(shard, std::move(proposal));
}

void Proposer::add(ShardId shard, Proposal proposal) {
  const std::lock_guard lock(mutex_);
  proposals_[shard] = std::move(proposal);
  ticker_.wake();
}

void Proposer::storeAll() {
  std::unique_lock lock(mutex_);
  const std::map<ShardId, Proposal> proposals = std::exchange(proposals_, {});
  lock.unlock();
  const std::shared_ptr<const ClusterMap> map = cluster_.map();
  std::set<const Table*> tables;
  for (const auto& entry : proposals) {
    if (const auto found = map->shards.find(entry.first); found != map->shards.end())
      tables.insert(found->second.table);
  }

  const auto change = [&](wire::TableRecord& table) {
    google::protobuf::RepeatedPtrField<wire::TableRecord::Shard> shards;
    shards.Swap(table.mutable_shards());
    for (wire::TableRecord::Shard& shard : shards) {
      wire::Placement& placement = *shard.mutable_placement();
      const auto found = proposals.find(shard.id());
      if (found != proposals.end() && found->second.next.version() == placement.version() + 1) {
        if (found->second.finishesSplit) {
          addChildren(shard, table);
          continue;
        }
        const wire::Placement& next = found->second.next;
        placement.set_version(next.version());
        placement.set_epoch(next.epoch());
        placement.set_primary(next.primary());
        placement.set_claim(next.claim());
        *placement.mutable_in_sync() = next.in_sync();
      }
      *table.add_shards() = std::move(shard);
    }
    return absl::OkStatus();
  };
  for (const Table* table : tables) {
    const absl::Status status = cluster_.updateTable(*table, change);
    if (!status.ok())
      spdlog::debug("cannot change a placement of {}: {}", table->schema.name, messageOf(status));
  }
}

}  // namespace lemon

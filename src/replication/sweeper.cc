#include "replication/sweeper.h"

#include <spdlog/spdlog.h>

#include "region/expiry_queue.h"

namespace lemon {
namespace {

using std::chrono::milliseconds;

// Mutations that tidy the rows from `nextKey` on, which it moves behind them.
absl::Status tidyNextRows(const ShardView& view, std::optional<std::string>& nextKey,
                          std::string& mutations) {
  constexpr size_t kMostRows = 2048;
  constexpr size_t kMostBytes = 8 << 20;
  const KeyRange range = {*std::exchange(nextKey, std::nullopt), view.identity()->range.end};
  size_t rows = 0;
  size_t bytes = 0;
  return view.index().reader.scan(Space::kRows, range, StoreReader::Caching::kFill,
                                  [&](std::string_view key, std::string_view value) {
                                    if (++rows > kMostRows || bytes > kMostBytes) {
                                      nextKey = key;
                                      return false;
                                    }
                                    bytes += key.size() + RowHead::read(value).value_or(RowHead()).bytes;
                                    PackedMutation{key}.appendTo(mutations);
                                    return true;
                                  });
}

}  // namespace

Sweeper::Sweeper(std::function<std::vector<std::shared_ptr<Replica>>()> replicas)
    : replicas_(std::move(replicas)) {
  ticker_.start(milliseconds(100), [this] {
    while (!isStopping_ && sweepAll()) {
    }
  });
}

Sweeper::~Sweeper() {
  isStopping_ = true;
  ticker_.stop();
}

// Each shard has one write on its way, so that users' writes take turns with the sweep.
bool Sweeper::sweepAll() {
  std::map<ShardId, Progress> busy;
  bool hasMore = false;
  for (const std::shared_ptr<Replica>& replica : replicas_()) {
    auto known = shards_.extract(replica->id());
    Progress progress = known.empty() ? Progress() : std::move(known.mapped());
    hasMore |= sweep(*replica, progress);
    if (progress.outcome.valid()) busy.emplace(replica->id(), std::move(progress));
  }
  shards_ = std::move(busy);
  if (!shards_.empty()) shards_.begin()->second.outcome.wait_for(milliseconds(5));
  return hasMore;
}

bool Sweeper::sweep(Replica& replica, Progress& progress) {
  if (progress.outcome.valid()) {
    if (progress.outcome.wait_for(milliseconds(0)) != std::future_status::ready) return true;
    if (!progress.outcome.get().ok()) return false;
  }
  if (!replica.openStatus().ok() || !replica.shard().view()->needsSweep()) return false;
  const absl::StatusOr<std::shared_ptr<const ShardView>> view = replica.viewForRead();
  if (!view.ok()) return false;
  absl::StatusOr<std::optional<wire::LogEntry>> entry = nextEntry(**view, progress);
  if (!entry.ok()) spdlog::debug("cannot sweep shard {}: {}", replica.id(), messageOf(entry.status()));
  if (!entry.ok() || !entry->has_value()) return false;
  progress.outcome = replica.submit(**std::move(entry));
  return true;
}

absl::StatusOr<std::optional<wire::LogEntry>> Sweeper::nextEntry(const ShardView& view, Progress& progress) {
  const ShardIdentity& identity = *view.identity();
  wire::LogEntry entry;
  // Even with nothing left in the queue, the write makes the shard look for its next time.
  const bool isDue = view.nextExpiry() <= view.now();
  const bool hasOtherWork = isDue || identity.sweptVersion != identity.schemaVersion;
  progress.hasJustIndexed = identity.isBuildingIndex && !(hasOtherWork && progress.hasJustIndexed);
  if (progress.hasJustIndexed) {
    entry.mutable_index_rows();
    return entry;
  }
  std::string& mutations = *entry.mutable_write()->mutable_mutations();
  if (isDue) {
    LEMON_ASSIGN_OR_RETURN(mutations, readDueMutations(view.index().reader, view.nextExpiry(), view.now()));
  }
  if (identity.sweptVersion == identity.schemaVersion) return isDue ? std::optional(entry) : std::nullopt;
  if (std::exchange(progress.schemaVersion, identity.schemaVersion) != identity.schemaVersion)
    progress.nextKey = identity.range.start;
  if (progress.nextKey) {
    LEMON_RETURN_IF_ERROR(tidyNextRows(view, progress.nextKey, mutations));
  } else {
    entry.set_swept_version(identity.schemaVersion);
  }
  return entry;
}

}  // namespace lemon

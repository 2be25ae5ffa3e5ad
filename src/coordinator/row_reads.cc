#include "coordinator/row_reads.h"

#include "base/budget.h"
#include "coordinator/fan_out.h"
#include "filter/filter_run.h"
#include "filter/key_bounds.h"
#include "filter/parser.h"
#include "model/mutation.h"
#include "wire/convert.h"

namespace lemon {
namespace {

// The indexes of the shards that hold any of some ranges, which ascend.
std::vector<size_t> shardsWith(const Table& table, const std::vector<KeyRange>& ranges) {
  std::vector<size_t> shards;
  for (const KeyRange& range : ranges) {
    for (size_t shard = table.shardOf(range.start);
         shard < table.shards.size() && isBeforeEnd(table.shards[shard].range.start, range); ++shard) {
      if (shards.empty() || shards.back() < shard) shards.push_back(shard);
    }
  }
  return shards;
}

}  // namespace

absl::Status runGet(const Router& router, const Table& table, const wire::GetRequest& request,
                    wire::Rows& reply) {
  // The shards in the order of their first keys, so that the first key is answered however large the rows
  // are.
  std::vector<size_t> shards;
  std::vector<wire::ShardRequest::Get::Part> asked;
  absl::flat_hash_map<size_t, size_t> partOfShard;
  std::vector<size_t> partOfKey;
  for (const std::string& key : request.keys()) {
    LEMON_RETURN_IF_ERROR(checkKey(key));
    const auto [entry, isNew] = partOfShard.try_emplace(table.shardOf(key), shards.size());
    if (isNew) asked.emplace_back().set_shard(table.shards[shards.emplace_back(entry->first)].id);
    asked[partOfKey.emplace_back(entry->second)].add_keys(key);
  }
  LEMON_ASSIGN_OR_RETURN(auto parts,
                         fanOut(router, table, shards, [&](wire::ShardRequest& message, size_t n) {
                           if (!message.has_get())
                             *message.mutable_get()->mutable_selection() = request.selection();
                           *message.mutable_get()->add_parts() = std::move(asked[n]);
                         }));
  if (parts.size() == 1) {
    takeRows(parts[0], reply);
    return absl::OkStatus();
  }
  std::vector<ByteReader> rows;
  rows.reserve(parts.size());
  for (const wire::ShardReply::Part& part : parts) rows.emplace_back(part.rows());
  for (const size_t part : partOfKey) {
    if (rows[part].empty()) break;
    KeyedRow::read(rows[part]).appendTo(*reply.mutable_rows());
    reply.set_row_count(reply.row_count() + 1);
  }
  return absl::OkStatus();
}

absl::Status runScan(const Router& router, const Table& table, const wire::ScanRequest& request,
                     wire::Rows& reply) {
  // However few rows pass, a call ends soon.
  const auto enough = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  std::vector<KeyRange> ranges = {fromWire(request.range())};
  Filter filter;
  std::optional<FilterRun> run;
  if (!request.selection().filter().empty()) {
    LEMON_ASSIGN_OR_RETURN(filter, parseFilter(request.selection().filter()));
    ranges = rangesToRead(filter, ranges[0], request.reversed());
    LEMON_RETURN_IF_ERROR(run.emplace(filter, request.reversed()).restore(request.filter_state()));
    if (run->isFinished()) return absl::OkStatus();
  }
  reply.set_filter_state(request.filter_state());
  std::vector<size_t> shards = shardsWith(table, ranges);
  if (request.reversed()) std::ranges::reverse(shards);

  for (const size_t shard : shards) {
    LEMON_RETURN_IF_ERROR(Budget::check());
    const Table::ShardPlace& place = table.shards[shard];
    if (shard != shards[0] && (reply.row_count() >= request.limit() || isFull(reply) ||
                               std::chrono::steady_clock::now() > enough)) {
      reply.set_cursor(request.reversed() ? place.range.end : place.range.start);
      break;
    }
    LEMON_ASSIGN_OR_RETURN(auto parts,
                           fanOut(router, table, {&shard, 1}, [&](wire::ShardRequest& message, size_t) {
                             wire::ShardRequest::Scan& scan = *message.mutable_scan();
                             scan.set_shard(place.id);
                             scan.set_reversed(request.reversed());
                             *scan.mutable_range() = request.range();
                             *scan.mutable_selection() = request.selection();
                             scan.set_limit(request.limit() - reply.row_count());
                             scan.set_filter_state(reply.filter_state());
                           }));
    takeRows(parts[0], reply);
    reply.set_cursor(parts[0].key());
    reply.set_filter_state(parts[0].filter_state());
    if (run) LEMON_RETURN_IF_ERROR(run->restore(reply.filter_state()));
    if (!reply.cursor().empty() || (run && run->isFinished())) break;
  }
  return absl::OkStatus();
}

}  // namespace lemon

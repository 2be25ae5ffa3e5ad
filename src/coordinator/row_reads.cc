#include "coordinator/row_reads.h"

#include "coordinator/fan_out.h"
#include "model/mutation.h"
#include "wire/convert.h"

namespace lemon {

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
  const KeyRange range = fromWire(request.range());
  size_t first = table.shardOf(range.start);
  if (request.reversed()) {
    first = range.end.empty() ? table.shards.size() - 1 : table.shardOf(range.end);
    if (first > 0 && table.shards[first].range.start == range.end) --first;
  }
  // In reverse, the index wraps around below 0.
  for (size_t shard = first; shard < table.shards.size(); request.reversed() ? --shard : ++shard) {
    const Table::ShardPlace& place = table.shards[shard];
    if (!isBeforeEnd(place.range.start, range) || !isBeforeEnd(range.start, place.range)) break;
    if (shard != first && (reply.row_count() >= request.limit() || isFull(reply))) {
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
                           }));
    takeRows(parts[0], reply);
    reply.set_cursor(parts[0].key());
    if (!reply.cursor().empty()) break;
  }
  return absl::OkStatus();
}

}  // namespace lemon

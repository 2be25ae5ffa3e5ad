#include "coordinator/segments.h"

#include "base/clock.h"
#include "coordinator/cursor.h"
#include "coordinator/fan_out.h"
#include "coordinator/query_runner.h"
#include "index/type_check.h"
#include "master/segment_catalog.h"

namespace lemon {

absl::Status checkWrite(const PackedMutation& mutation, const Table& table) {
  CellReader cells(mutation.cells);
  cells.next();
  const Cell cell = cells.cell();
  const bool isMarker = cell.family == kMarkerFamily && cell.kind == CellKind::kValue && cell.value.empty() &&
                        cell.timestamp == kServerTime && cell.timeToLive == 0;
  if (!isMarker || mutation.deletesRow || cells.next() || !cells.ok())
    return checkMutation(mutation, table.schema);
  LEMON_RETURN_IF_ERROR(checkKey(mutation.key));
  return checkBeingFilled(table.record.schema(), cell.qualifier);
}

absl::Status checkQuery(const Router& router, const Table& table, const std::string& query,
                        bool allowUnknownFields) {
  wire::QueryRequest request;
  request.set_query(query);
  request.set_allow_unknown_fields(allowUnknownFields);
  wire::Rows none;
  return runQuery(router, table, request, none);
}

absl::Status runWriteByQuery(const Router& router, const Table& table,
                             const wire::WriteByQueryRequest& request, wire::Rows& reply) {
  ByteReader packed(request.mutation());
  const PackedMutation mutation = PackedMutation::read(packed);
  if (!packed.ok() || !packed.empty()) return invalidArgument("the packed mutation is malformed");
  LEMON_RETURN_IF_ERROR(checkWrite(mutation, table));
  LEMON_RETURN_IF_ERROR(checkCellTypes(*table.rules, mutation.key, mutation.cells));

  const wire::QueryRequest& query = request.query();
  Cursor cursor(0);
  // The cursor begins with the schema's version. Under another, a field of the query may be unknown.
  const uint64_t version = table.record.schema().version();
  ByteReader given(query.cursor());
  if (given.varint() != version)
    LEMON_RETURN_IF_ERROR(checkQuery(router, table, query.query(), query.allow_unknown_fields()));
  if (!query.cursor().empty()) {
    LEMON_ASSIGN_OR_RETURN(cursor, Cursor::decode(table, given.rest()));
  }
  reply.set_now(query.now() != 0 ? query.now() : systemMillis());
  // One batch a call, so that the client learns of each.
  const auto enough = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (reply.row_count() == 0 && cursor.shard() < table.shards.size() &&
         std::chrono::steady_clock::now() < enough) {
    const size_t shard = cursor.shard();
    LEMON_ASSIGN_OR_RETURN(const auto parts,
                           fanOut(router, table, {&shard, 1}, [&](wire::ShardRequest& message, size_t) {
                             wire::ShardRequest::WriteByQuery& write = *message.mutable_write_by_query();
                             write.set_shard(table.shards[shard].id);
                             write.set_first_id(cursor.firstId(table, shard));
                             write.set_query(query.query());
                             write.set_now(reply.now());
                             write.set_mutation(request.mutation());
                             write.set_schema_version(version);
                           }));
    reply.set_row_count(parts[0].row_count());
    cursor.moveTo(table, parts[0].has_resume_at() ? shard : shard + 1, parts[0].resume_at());
  }
  if (cursor.shard() < table.shards.size()) {
    appendVarint(*reply.mutable_cursor(), version);
    reply.mutable_cursor()->append(cursor.encode(table));
  }
  return absl::OkStatus();
}

}  // namespace lemon

#include "replication/write_by_query.h"

#include "base/budget.h"
#include "query/parser.h"
#include "wire/convert.h"

namespace lemon {

absl::StatusOr<Replica::Outcome> beginWriteByQuery(RegionServer& server,
                                                   const wire::ShardRequest::WriteByQuery& request,
                                                   wire::ShardReply& reply) {
  // Other writes wait for one such batch.
  constexpr uint64_t kMostRows = 10'000;
  const Budget budget(0, server.resources().queries);
  LEMON_ASSIGN_OR_RETURN(const Query query, parseQuery(request.query(), request.now()));
  const ColumnSelection keysOnly = {.keysOnly = true};
  ByteReader packed(request.mutation());
  PackedMutation mutation = PackedMutation::read(packed);

  LEMON_ASSIGN_OR_RETURN(const auto replica, server.find(request.shard()));
  wire::ShardReply::Part& part = *reply.add_parts();
  part.set_shard(request.shard());
  const auto find = [&](const ShardView& view, uint64_t limit, RowList& keys) -> absl::StatusOr<ShardAnswer> {
    if (view.identity()->schemaVersion != request.schema_version())
      return aborted("the schema of shard {} has just changed", request.shard());
    *part.mutable_range() = toWire(view.identity()->range);
    return view.query({.query = query, .selection = keysOnly, .firstId = request.first_id(), .limit = limit},
                      keys);
  };

  // A shard without matches holds up no write.
  LEMON_ASSIGN_OR_RETURN(auto current, replica->viewForQuery());
  if (RowList any; request.first_id() == 0) {
    LEMON_RETURN_IF_ERROR(find(*current, 1, any).status());
    if (any.count == 0) return Replica::Outcome();
  }
  current.reset();

  return replica->submitDerived([&](const ShardView& view, wire::LogEntry& entry) -> absl::Status {
    RowList keys;
    const uint64_t limit = std::clamp<uint64_t>(kReplyBytes / (mutation.cells.size() + 1), 1, kMostRows);
    LEMON_ASSIGN_OR_RETURN(const ShardAnswer answer, find(view, limit, keys));
    part.set_row_count(keys.count);
    if (answer.resumeAt) part.set_resume_at(*answer.resumeAt);
    wire::LogEntry::Write& write = *entry.mutable_write();
    write.set_schema_version(request.schema_version());
    for (ByteReader list(keys.bytes); !list.empty();) {
      mutation.key = KeyedRow::read(list).key;
      mutation.appendTo(*write.mutable_mutations());
    }
    return absl::OkStatus();
  });
}

}  // namespace lemon

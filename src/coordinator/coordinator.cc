#include "coordinator/coordinator.h"

#include "base/text.h"
#include "coordinator/query_runner.h"
#include "model/mutation.h"
#include "model/selection.h"
#include "wire/convert.h"

namespace lemon {

absl::Status PendingWrite::wait() {
  absl::Status status;
  for (std::future<absl::Status>& part : parts_) status.Update(part.get());
  return status;
}

absl::Status Coordinator::handle(wire::Request& request, wire::Reply& reply) {
  switch (request.kind_case()) {
    case wire::Request::kWrite: {
      LEMON_ASSIGN_OR_RETURN(PendingWrite write, beginWrite(*request.mutable_write()));
      return write.wait();
    }
    case wire::Request::kGet:
      return get(request.get(), *reply.mutable_rows());
    case wire::Request::kScan:
      return scan(request.scan(), *reply.mutable_rows());
    case wire::Request::kQuery: {
      LEMON_ASSIGN_OR_RETURN(const auto table, master_.find(request.query().table()));
      return runQuery(*table, server_, request.query(), *reply.mutable_rows());
    }
    case wire::Request::kExplain: {
      LEMON_ASSIGN_OR_RETURN(const auto table, master_.find(request.explain().table()));
      return explainQuery(*table, server_, request.explain(), *reply.mutable_explanation());
    }
    case wire::Request::kCreateTable: {
      const wire::CreateTableRequest& create = request.create_table();
      return master_.createTable(
          fromWire(create.schema()),
          {create.regions(), create.shards(), {create.split_keys().begin(), create.split_keys().end()}});
    }
    case wire::Request::kAddFamily:
      return master_.addFamily(request.add_family().table(), request.add_family().family());
    case wire::Request::kDropTable:
      return master_.dropTable(request.drop_table().table());
    case wire::Request::kDescribe:
      return describe(request.describe(), *reply.mutable_description());
    case wire::Request::kMaintain:
      return maintain(request.maintain(), reply);
    case wire::Request::KIND_NOT_SET:
      break;
  }
  return unsupported("LemonTable {} does not know this kind of request", productVersion());
}

absl::StatusOr<PendingWrite> Coordinator::beginWrite(wire::WriteRequest& request) {
  constexpr size_t kLongestWriterId = 64;
  LEMON_RETURN_IF_ERROR(checkRequestSize(request.mutations().size()));
  if (request.has_retry_id() &&
      (request.retry_id().writer().empty() || request.retry_id().writer().size() > kLongestWriterId)) {
    return invalidArgument("a retry ID names its writer with 1 to {} bytes", kLongestWriterId);
  }
  LEMON_ASSIGN_OR_RETURN(const auto table, master_.find(request.table()));
  std::vector<std::string> batches(table->shards.size());
  for (ByteReader reader(request.mutations()); !reader.empty();) {
    const PackedMutation mutation = PackedMutation::read(reader);
    if (!reader.ok()) return invalidArgument("the packed mutations are malformed");
    LEMON_RETURN_IF_ERROR(checkMutation(mutation, table->schema));
    if (batches.size() > 1) mutation.appendTo(batches[table->shardOf(mutation.key)]);
  }
  if (batches.size() == 1) batches[0] = std::move(*request.mutable_mutations());

  std::vector<std::shared_ptr<Replica>> replicas(batches.size());
  for (size_t i = 0; i < batches.size(); ++i) {
    if (batches[i].empty()) continue;
    LEMON_ASSIGN_OR_RETURN(replicas[i], server_.find(table->shards[i].id));
  }
  PendingWrite write;
  for (size_t i = 0; i < batches.size(); ++i) {
    if (replicas[i] == nullptr) continue;
    wire::LogEntry entry;
    entry.mutable_write()->set_mutations(std::move(batches[i]));
    if (request.has_retry_id()) *entry.mutable_write()->mutable_retry_id() = request.retry_id();
    write.parts_.push_back(replicas[i]->submit(std::move(entry)));
  }
  return write;
}

absl::Status Coordinator::get(const wire::GetRequest& request, wire::Rows& reply) {
  LEMON_ASSIGN_OR_RETURN(const auto table, master_.find(request.table()));
  const ColumnSelection selection = fromWire(request.selection());
  LEMON_RETURN_IF_ERROR(checkSelection(selection, table->schema));
  const std::vector<std::string_view> keys(request.keys().begin(), request.keys().end());
  for (const std::string_view key : keys) LEMON_RETURN_IF_ERROR(checkKey(key));

  RowList rows;
  while (rows.count < keys.size() && !rows.isFull()) {
    const std::span<const std::string_view> rest = std::span(keys).subspan(rows.count);
    const size_t shard = table->shardOf(rest[0]);
    const auto elsewhere =
        std::ranges::find_if(rest, [&](std::string_view key) { return table->shardOf(key) != shard; });
    LEMON_ASSIGN_OR_RETURN(const auto replica, server_.find(table->shards[shard].id));
    LEMON_RETURN_IF_ERROR(replica->shard().view()->get({rest.begin(), elsewhere}, selection, rows));
  }
  moveRows(rows, reply);
  return absl::OkStatus();
}

absl::Status Coordinator::scan(const wire::ScanRequest& request, wire::Rows& reply) {
  LEMON_ASSIGN_OR_RETURN(const auto table, master_.find(request.table()));
  const ColumnSelection selection = fromWire(request.selection());
  LEMON_RETURN_IF_ERROR(checkSelection(selection, table->schema));
  const KeyRange range = fromWire(request.range());

  RowList rows;
  for (const Table::ShardPlace& shard : std::span(table->shards).subspan(table->shardOf(range.start))) {
    if (!isBeforeEnd(shard.range.start, range)) break;
    LEMON_ASSIGN_OR_RETURN(const auto replica, server_.find(shard.id));
    LEMON_ASSIGN_OR_RETURN(
        std::optional<std::string> next,
        replica->shard().view()->scan(intersect(range, shard.range), selection, request.limit(), rows));
    if (next) {
      reply.set_cursor(*std::move(next));
      break;
    }
  }
  moveRows(rows, reply);
  return absl::OkStatus();
}

absl::Status Coordinator::describe(const wire::DescribeRequest& request, wire::Description& reply) {
  std::vector<std::shared_ptr<const Table>> tables;
  if (request.has_table()) {
    LEMON_ASSIGN_OR_RETURN(tables.emplace_back(), master_.find(request.table()));
  } else {
    tables = master_.tables();
  }
  reply.set_version(std::string(productVersion()));
  for (const std::shared_ptr<const Table>& table : tables) {
    wire::Description::Table& described = *reply.add_tables();
    *described.mutable_schema() = table->record.schema().schema();
    if (!request.with_shards()) continue;
    for (const wire::TableRecord::Shard& place : table->record.shards()) {
      wire::Description::Shard& shard = *described.add_shards();
      shard.set_id(place.id());
      *shard.mutable_regions() = place.regions();
      const absl::StatusOr<std::shared_ptr<Replica>> replica = server_.find(place.id());
      shard.set_problem(
          std::string(messageOf(replica.ok() ? (*replica)->shard().failure() : replica.status())));
      if (!replica.ok()) continue;
      shard.set_rows((*replica)->shard().view()->rowCount());
      shard.set_disk_bytes((*replica)->diskBytes());
    }
  }
  return absl::OkStatus();
}

absl::Status Coordinator::maintain(const wire::MaintainRequest& request, wire::Reply& reply) {
  LEMON_ASSIGN_OR_RETURN(const auto table, master_.find(request.table()));
  std::atomic<uint64_t> verifiedRows = 0;
  const auto maintainShard = [&](ShardId id) -> absl::Status {
    LEMON_ASSIGN_OR_RETURN(const auto replica, server_.find(id));
    if (request.action() == wire::MaintainRequest::VERIFY) {
      LEMON_ASSIGN_OR_RETURN(const uint64_t rows, replica->shard().verify());
      verifiedRows += rows;
      return absl::OkStatus();
    }
    LEMON_RETURN_IF_ERROR(replica->flush());
    return request.action() == wire::MaintainRequest::COMPACT ? replica->shard().compact() : absl::OkStatus();
  };
  LEMON_RETURN_IF_ERROR(server_.workers().forEach(table->shards.size(), [&](size_t i) {
    return withContext(maintainShard(table->shards[i].id), fmt::format("shard {}", table->shards[i].id));
  }));
  reply.set_verified_rows(verifiedRows);
  return absl::OkStatus();
}

}  // namespace lemon

#include "master/master.h"

#include <spdlog/spdlog.h>

#include "base/random.h"
#include "base/text.h"
#include "model/schema.h"
#include "wire/convert.h"

namespace lemon {
namespace {

constexpr const char* kTablePrefix = "tables/";

const std::string& nameOf(const wire::TableRecord& record) { return record.schema().schema().name(); }

// By incarnation, so that a doomed table which cannot be removed yet does not block its name.
std::string recordName(const wire::TableRecord& record) {
  return fmt::format("{}{:016x}", kTablePrefix, record.incarnation());
}

}  // namespace

absl::Status Master::start() {
  const std::lock_guard lock(changeMutex_);
  LEMON_ASSIGN_OR_RETURN(const auto stored, metadata_.list(kTablePrefix));
  for (const auto& [key, bytes] : stored) {
    wire::TableRecord record;
    if (!record.ParseFromString(bytes)) return dataLoss("the record of table {} is damaged", key);
    for (const auto& shard : record.shards()) lastShardId_ = std::max(lastShardId_, shard.id());
    if (record.state() == wire::TableRecord::DOOMED) {
      LEMON_RETURN_IF_ERROR(destroy(record));
      continue;
    }
    absl::Status status;
    for (const auto& shard : record.shards()) {
      const absl::Status opened = server_.open(shard.id());
      if (absl::IsUnimplemented(opened)) return opened;
      status.Update(opened);
    }
    status.Update(spreadSchema(record));
    if (!status.ok()) spdlog::error("table {}: {}", nameOf(record), messageOf(status));
    publish(record);
  }
  return absl::OkStatus();
}

absl::Status Master::createTable(TableSchema schema, const TableLayout& layout) {
  LEMON_ASSIGN_OR_RETURN(schema, completeSchema(std::move(schema)));
  LEMON_ASSIGN_OR_RETURN(const std::vector<Regions> plan, planShards(layout));
  const std::lock_guard lock(changeMutex_);
  if (find(schema.name).ok()) return alreadyExists("table {} exists already", schema.name);

  wire::TableRecord record;
  record.set_state(wire::TableRecord::DOOMED);
  record.set_incarnation(randomNumber());
  record.mutable_schema()->set_version(1);
  *record.mutable_schema()->mutable_schema() = toWire(schema);
  for (const Regions& regions : plan) {
    wire::TableRecord::Shard& shard = *record.add_shards();
    shard.set_id(++lastShardId_);
    *shard.mutable_regions() = toWire(regions);
  }
  LEMON_RETURN_IF_ERROR(save(record));

  const absl::Status created = server_.workers().forEach(plan.size(), [&](size_t i) {
    const wire::TableRecord::Shard& shard = record.shards(static_cast<int>(i));
    wire::ShardDescriptor descriptor;
    descriptor.set_id(shard.id());
    *descriptor.mutable_schema() = record.schema();
    *descriptor.mutable_regions() = shard.regions();
    return server_.create(descriptor);
  });
  if (!created.ok()) {
    destroy(record).IgnoreError();  // The next start tries again.
    return withContext(created, "cannot create table " + schema.name);
  }
  record.set_state(wire::TableRecord::READY);
  LEMON_RETURN_IF_ERROR(save(record));
  publish(record);
  spdlog::info("created table {} with {} shard(s)", schema.name, plan.size());
  return absl::OkStatus();
}

absl::Status Master::addFamily(const std::string& name, const std::string& family) {
  const std::lock_guard lock(changeMutex_);
  LEMON_ASSIGN_OR_RETURN(const std::shared_ptr<const Table> table, find(name));
  if (checkFamily(table->schema, family).ok()) {
    return alreadyExists("table {} has family {} already", name, quotedBriefly(family));
  }
  TableSchema schema = table->schema;
  schema.families.push_back(family);
  LEMON_ASSIGN_OR_RETURN(schema, completeSchema(std::move(schema)));

  wire::TableRecord record = table->record;
  record.mutable_schema()->set_version(record.schema().version() + 1);
  *record.mutable_schema()->mutable_schema() = toWire(schema);
  LEMON_RETURN_IF_ERROR(save(record));
  absl::Status spread = spreadSchema(record);
  publish(record);
  return spread;
}

absl::Status Master::dropTable(const std::string& name) {
  const std::lock_guard lock(changeMutex_);
  LEMON_ASSIGN_OR_RETURN(const std::shared_ptr<const Table> table, find(name));
  wire::TableRecord record = table->record;
  record.set_state(wire::TableRecord::DOOMED);
  LEMON_RETURN_IF_ERROR(save(record));
  {
    const std::lock_guard tablesLock(tablesMutex_);
    tables_.erase(name);
  }
  spdlog::info("dropped table {}", name);
  return destroy(record);
}

absl::Status Master::save(const wire::TableRecord& record) {
  return metadata_.put(recordName(record), record.SerializeAsString());
}

absl::Status Master::destroy(const wire::TableRecord& record) {
  for (const auto& shard : record.shards()) LEMON_RETURN_IF_ERROR(server_.drop(shard.id()));
  return metadata_.remove(recordName(record));
}

absl::Status Master::spreadSchema(const wire::TableRecord& record) {
  for (const auto& shard : record.shards()) {
    LEMON_ASSIGN_OR_RETURN(const std::shared_ptr<Replica> replica, server_.find(shard.id()));
    if (replica->shard().descriptor().schema().version() >= record.schema().version()) continue;
    wire::LogEntry entry;
    *entry.mutable_set_schema() = record.schema();
    LEMON_RETURN_IF_ERROR(replica->submit(std::move(entry)).get());
  }
  return absl::OkStatus();
}

void Master::publish(const wire::TableRecord& record) {
  auto table = std::make_shared<const Table>(record);
  const std::lock_guard lock(tablesMutex_);
  tables_[nameOf(record)] = std::move(table);
}

absl::StatusOr<std::shared_ptr<const Table>> Master::find(const std::string& name) const {
  const std::lock_guard lock(tablesMutex_);
  const auto found = tables_.find(name);
  if (found == tables_.end()) return notFound("there is no table {}", quotedBriefly(name));
  return found->second;
}

std::vector<std::shared_ptr<const Table>> Master::tables() const {
  const std::lock_guard lock(tablesMutex_);
  std::vector<std::shared_ptr<const Table>> all;
  all.reserve(tables_.size());
  for (const auto& entry : tables_) all.push_back(entry.second);
  return all;
}

}  // namespace lemon

#include <lemon/admin.h>

#include <algorithm>

#include "base/random.h"
#include "client/transport.h"
#include "model/table_name.h"
#include "wire/convert.h"

namespace lemon {
namespace {

ServerStatus describe(const Connection& connection, const std::string* table, bool withShards) {
  wire::Request request;
  request.mutable_describe()->set_with_shards(withShards);
  if (table != nullptr) request.mutable_describe()->set_table(*table);
  const wire::Reply reply = Transport::of(connection).call(request);

  ServerStatus status = {reply.description().version()};
  for (const wire::Description::Table& message : reply.description().tables()) {
    TableDescription& description = status.tables.emplace_back(fromWire(message.schema()));
    description.replicas = message.replicas();
    description.isEnabled = !message.is_disabled();
    const wire::IndexProgress& index = message.index();
    description.index = {index.is_building(), fromWire(index.rules()), index.rows_indexed(), 0,
                         index.misfits(),     index.misfit_example()};
    for (const wire::Description::Shard& shard : message.shards()) {
      const Regions regions = fromWire(shard.regions());
      ShardInfo& info =
          description.shards.emplace_back(description.schema.name, shard.id(), rangeOf(regions), regions,
                                          shard.rows(), shard.disk_bytes(), shard.problem(), shard.epoch());
      description.index.rows += shard.rows();
      for (const wire::Description::Replica& copy : shard.replicas()) {
        info.replicas.push_back({copy.server(), copy.is_primary(), copy.is_in_sync(), copy.answers(),
                                 copy.lag(), copy.disk_bytes()});
      }
    }
  }
  for (const wire::Description::Server& server : reply.description().servers()) {
    status.servers.push_back({server.address(), server.holds_shards(), server.coordinates(),
                              server.is_master(), server.is_live(), server.is_draining()});
  }
  return status;
}

void drain(const Connection& connection, const std::string& server, bool isDraining) {
  wire::Request request;
  request.mutable_drain()->set_server(server);
  request.mutable_drain()->set_drain(isDraining);
  Transport::of(connection).call(request);
}

wire::Reply maintain(const Connection& connection, const std::string& table,
                     wire::MaintainRequest::Action action) {
  wire::Request request;
  request.mutable_maintain()->set_table(table);
  request.mutable_maintain()->set_action(action);
  return Transport::of(connection).call(request);
}

bool alter(const Connection& connection, const std::string& table, wire::AlterTableRequest change) {
  wire::Request request;
  change.set_table(table);
  change.set_token(randomNumber());
  *request.mutable_alter_table() = std::move(change);
  return Transport::of(connection).call(request).changed();
}

bool setEnabled(const Connection& connection, const std::string& table, bool isEnabled) {
  wire::AlterTableRequest change;
  change.set_set_enabled(isEnabled);
  return alter(connection, table, std::move(change));
}

}  // namespace

void Admin::createTable(const TableSchema& schema, const TableLayout& layout) const {
  wire::Request request;
  wire::CreateTableRequest& message = *request.mutable_create_table();
  *message.mutable_schema() = toWire(schema);
  message.set_regions(layout.regions);
  message.set_shards(layout.shards);
  message.set_replicas(layout.replicas);
  message.set_token(randomNumber());
  message.mutable_split_keys()->Add(layout.splitKeys.begin(), layout.splitKeys.end());
  Transport::of(connection_).call(request);
}

void Admin::addFamily(const std::string& table, const ColumnFamily& family) const {
  wire::AlterTableRequest change;
  *change.mutable_add_family() = toWire(family);
  alter(connection_, table, std::move(change));
}

void Admin::modifyFamily(const std::string& table, const ColumnFamily& family) const {
  wire::AlterTableRequest change;
  *change.mutable_modify_family() = toWire(family);
  alter(connection_, table, std::move(change));
}

void Admin::dropFamily(const std::string& table, const std::string& family) const {
  wire::AlterTableRequest change;
  change.set_drop_family(family);
  alter(connection_, table, std::move(change));
}

bool Admin::disableTable(const std::string& table) const { return setEnabled(connection_, table, false); }
bool Admin::enableTable(const std::string& table) const { return setEnabled(connection_, table, true); }

void Admin::truncateTable(const std::string& table) const {
  wire::Request request;
  request.mutable_truncate()->set_table(table);
  request.mutable_truncate()->set_token(randomNumber());
  Transport::of(connection_).call(request);
}

void Admin::dropTable(const std::string& table) const {
  wire::Request request;
  request.mutable_drop_table()->set_table(table);
  Transport::of(connection_).call(request);
}

void Admin::createNamespace(const std::string& name) const {
  wire::Request request;
  request.mutable_create_namespace()->set_name(name);
  Transport::of(connection_).call(request);
}

void Admin::dropNamespace(const std::string& name) const {
  wire::Request request;
  request.mutable_drop_namespace()->set_name(name);
  Transport::of(connection_).call(request);
}

std::vector<std::string> Admin::listNamespaces() const {
  wire::Request request;
  request.mutable_list_namespaces();
  const wire::Reply reply = Transport::of(connection_).call(request);
  return {reply.namespaces().names().begin(), reply.namespaces().names().end()};
}

bool Admin::tableExists(const std::string& table) const {
  return std::ranges::binary_search(listTables(), canonicalTableName(table));
}

std::vector<std::string> Admin::listTables() const {
  std::vector<std::string> names;
  for (const TableDescription& table : describe(connection_, nullptr, false).tables) {
    names.push_back(table.schema.name);
  }
  return names;
}

TableDescription Admin::describeTable(const std::string& table) const {
  return describe(connection_, &table, true).tables.at(0);
}

TableSchema Admin::getSchema(const std::string& table) const {
  return describe(connection_, &table, false).tables.at(0).schema;
}

bool Admin::isTableEnabled(const std::string& table) const {
  return describe(connection_, &table, false).tables.at(0).isEnabled;
}

ServerStatus Admin::getStatus(bool withShards) const { return describe(connection_, nullptr, withShards); }

void Admin::flush(const std::string& table) const {
  maintain(connection_, table, wire::MaintainRequest::FLUSH);
}

void Admin::compact(const std::string& table) const {
  maintain(connection_, table, wire::MaintainRequest::COMPACT);
}

uint64_t Admin::verify(const std::string& table) const {
  return maintain(connection_, table, wire::MaintainRequest::VERIFY).verified_rows();
}

void Admin::splitShard(const std::string& table, uint64_t shard, const std::string& key) const {
  wire::Request request;
  request.mutable_split()->set_table(table);
  request.mutable_split()->set_shard(shard);
  request.mutable_split()->set_key(key);
  Transport::of(connection_).call(request);
}

void Admin::moveShard(const std::string& table, uint64_t shard, const std::string& to,
                      const std::string& from) const {
  wire::Request request;
  request.mutable_move()->set_table(table);
  request.mutable_move()->set_shard(shard);
  request.mutable_move()->set_to(to);
  request.mutable_move()->set_from(from);
  Transport::of(connection_).call(request);
}

void Admin::balance() const {
  wire::Request request;
  request.mutable_balance();
  Transport::of(connection_).call(request);
}

void Admin::setReplicas(const std::string& table, uint32_t replicas) const {
  wire::Request request;
  request.mutable_set_replicas()->set_table(table);
  request.mutable_set_replicas()->set_replicas(replicas);
  Transport::of(connection_).call(request);
}

void Admin::drainServer(const std::string& server) const { drain(connection_, server, true); }
void Admin::undrainServer(const std::string& server) const { drain(connection_, server, false); }

}  // namespace lemon

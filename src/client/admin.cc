#include <lemon/admin.h>

#include <algorithm>

#include "base/random.h"
#include "client/transport.h"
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
    for (const wire::Description::Shard& shard : message.shards()) {
      const Regions regions = fromWire(shard.regions());
      ShardInfo& info =
          description.shards.emplace_back(description.schema.name, shard.id(), rangeOf(regions), regions,
                                          shard.rows(), shard.disk_bytes(), shard.problem(), shard.epoch());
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
  wire::Request request;
  request.mutable_add_family()->set_table(table);
  *request.mutable_add_family()->mutable_family() = toWire(family);
  Transport::of(connection_).call(request);
}

void Admin::dropTable(const std::string& table) const {
  wire::Request request;
  request.mutable_drop_table()->set_table(table);
  Transport::of(connection_).call(request);
}

bool Admin::tableExists(const std::string& table) const {
  return std::ranges::binary_search(listTables(), table);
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

ServerStatus Admin::getStatus() const { return describe(connection_, nullptr, true); }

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

#include "e2e/thrift/client.h"

#include <fmt/core.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSocket.h>

namespace lemon {

std::vector<Dialect> everyDialect() {
  return {{false, false}, {true, false},        {false, true},
          {true, true},   {false, false, true}, {true, false, true}};
}

std::shared_ptr<apache::thrift::protocol::TProtocol> connectThrift(uint16_t port, Dialect dialect) {
  using namespace apache::thrift::protocol;
  using namespace apache::thrift::transport;
  const auto unlimited = std::make_shared<apache::thrift::TConfiguration>(INT32_MAX, INT32_MAX);
  const auto socket = std::make_shared<TSocket>("127.0.0.1", port, unlimited);
  socket->setRecvTimeout(120'000);
  socket->open();
  std::shared_ptr<TTransport> transport = std::make_shared<TBufferedTransport>(socket, 64 << 10, unlimited);
  if (dialect.isFramed) transport = std::make_shared<TFramedTransport>(socket, unlimited);
  if (dialect.isCompact) return std::make_shared<TCompactProtocol>(transport);
  return std::make_shared<TBinaryProtocol>(transport, 0, 0, true, !dialect.hasOldHeader);
}

hbase::ColumnDescriptor family(const std::string& name, int32_t maxVersions) {
  hbase::ColumnDescriptor descriptor;
  descriptor.name = name;
  descriptor.maxVersions = maxVersions;
  return descriptor;
}

hbase::Mutation putCell(const std::string& column, const std::string& value) {
  hbase::Mutation mutation;
  mutation.column = column;
  mutation.value = value;
  return mutation;
}

hbase::Mutation deleteCells(const std::string& column) {
  hbase::Mutation mutation = putCell(column, "ignored");
  mutation.isDelete = true;
  return mutation;
}

hbase::BatchMutation batchRow(const std::string& row, const std::vector<hbase::Mutation>& mutations) {
  hbase::BatchMutation batch;
  batch.row = row;
  batch.mutations = mutations;
  return batch;
}

Texts textOf(const Rows& rows) {
  Texts texts;
  for (const hbase::TRowResult& row : rows) {
    EXPECT_NE(row.__isset.columns, row.__isset.sortedColumns);
    std::string& text = texts.emplace_back(row.row);
    for (const auto& [name, cell] : row.columns) text += fmt::format(" {}={}", name, cell.value);
    for (const auto& column : row.sortedColumns)
      text += fmt::format(" {}={}", column.columnName, column.cell.value);
  }
  return texts;
}

Texts textOf(const std::vector<hbase::TCell>& cells) {
  Texts texts;
  for (const hbase::TCell& cell : cells) texts.push_back(fmt::format("{}@{}", cell.value, cell.timestamp));
  return texts;
}

Texts ThriftTest::drain(hbase::ScannerID id, int32_t step) {
  Texts all;
  for (Texts more; !(more = textOf(call(&Client::scannerGetList, id, step))).empty();) {
    all.insert(all.end(), more.begin(), more.end());
  }
  client.scannerClose(id);
  return all;
}

}  // namespace lemon

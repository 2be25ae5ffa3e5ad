#include "import/hbase_connection.h"

#include <idl/Hbase.h>
#include <thrift/TOutput.h>

#include <algorithm>
#include <charconv>
#include <deque>
#include <mutex>
#include <set>

#include "base/text.h"
#include "idl/families.h"

namespace lemon {
namespace {

// HBase's messages are Java stack traces.
std::string firstLine(std::string_view message) { return escaped(message.substr(0, message.find('\n'))); }

std::string causeOf(const apache::thrift::TException& error) {
  using Broken = apache::thrift::transport::TTransportException;
  const auto* broken = dynamic_cast<const Broken*>(&error);
  if (broken != nullptr && broken->getType() == Broken::END_OF_FILE) return "the connection was closed";
  return firstLine(error.what());
}

Column toColumn(std::string_view name, hbase::TCell& cell) {
  const size_t colon = std::min(name.find(':'), name.size());
  return {std::string(name.substr(0, colon)), std::string(name.substr(std::min(colon + 1, name.size()))),
          std::move(cell.value), cell.timestamp};
}

std::vector<SourceRow> toRows(std::vector<hbase::TRowResult>& results) {
  std::vector<SourceRow> rows;
  rows.reserve(results.size());
  for (hbase::TRowResult& result : results) {
    std::vector<Column>& cells = rows.emplace_back(std::move(result.row)).cells;
    cells.reserve(result.sortedColumns.size() + result.columns.size());
    for (hbase::TColumn& column : result.sortedColumns)
      cells.push_back(toColumn(column.columnName, column.cell));
    for (auto& [name, cell] : result.columns) cells.push_back(toColumn(name, cell));
    if (!result.columns.empty()) std::ranges::sort(cells, {}, placeOf<Column>);
  }
  return rows;
}

// The calls that await their replies stay within a socket's buffer. Past that both ends could wait to write.
template <typename Call, typename SizeOf, typename Send, typename Receive>
void pipeline(std::span<const Call> calls, SizeOf sizeOf, Send send, Receive receive) {
  constexpr size_t kWindowBytes = 32 << 10;
  constexpr size_t kBytesAroundCall = 384;
  std::deque<size_t> awaited;
  size_t awaitedBytes = 0;
  const auto receiveOne = [&] {
    receive();
    awaitedBytes -= awaited.front();
    awaited.pop_front();
  };
  for (const Call& call : calls) {
    const size_t bytes = sizeOf(call) + kBytesAroundCall;
    while (!awaited.empty() && awaitedBytes + bytes > kWindowBytes) receiveOne();
    send(call);
    awaitedBytes += awaited.emplace_back(bytes);
  }
  while (!awaited.empty()) receiveOne();
}

size_t wireSize(const std::vector<std::string>& texts) {
  size_t bytes = 0;
  for (const std::string& text : texts) bytes += sizeof(int32_t) + text.size();
  return bytes;
}

}  // namespace

absl::StatusOr<HbaseTable> HbaseTable::parse(std::string_view address, std::string_view defaultName) {
  std::string_view server = address.substr(std::min(kHbaseScheme.size(), address.size()));
  HbaseTable table{.name = std::string(defaultName)};
  if (const size_t slash = server.find('/'); slash != std::string_view::npos) {
    if (slash + 1 != server.size()) table.name = server.substr(slash + 1);
    server = server.substr(0, slash);
  }
  bool isValid = address.starts_with(kHbaseScheme);
  if (const size_t colon = server.rfind(':'); colon != std::string_view::npos && !server.ends_with(']')) {
    const auto [end, error] = std::from_chars(server.begin() + colon + 1, server.end(), table.endpoint.port);
    isValid &= error == std::errc() && end == server.end() && table.endpoint.port != 0;
    server = server.substr(0, colon);
  }
  const bool isBracketed = server.starts_with('[') && server.ends_with(']');
  table.endpoint.host = isBracketed ? server.substr(1, server.size() - 2) : server;
  if (!isValid || table.endpoint.host.empty() ||
      (!isBracketed && server.find(':') != std::string_view::npos)) {
    return invalidArgument("{} is not a Thrift server's address: write {}HOST[:PORT][/TABLE]",
                           quotedBriefly(address), kHbaseScheme);
  }
  return table;
}

std::string HbaseTable::address() const {
  const bool isIpv6 = endpoint.host.find(':') != std::string::npos;
  return fmt::format("{}{}:{}/{}", kHbaseScheme, isIpv6 ? '[' + endpoint.host + ']' : endpoint.host,
                     endpoint.port, name);
}

template <typename Call>
absl::Status HbaseConnection::guarded(const Call& call) {
  const bool wasConnected = client_ != nullptr;
  absl::Status status;
  try {
    call();
    hasAnswered_ = wasConnected;
  } catch (const hbase::IOError& error) {
    status = unavailable("{}", firstLine(error.message));
  } catch (const hbase::IllegalArgument& error) {
    status = unavailable("{}", firstLine(error.message));  // Such as a scanner that has expired.
  } catch (const apache::thrift::TApplicationException& error) {
    status = error.getType() == apache::thrift::TApplicationException::UNKNOWN_METHOD
                 ? unsupported("the server does not offer HBase's Thrift1 service; Thrift2 will not do")
                 : unavailable("{}", firstLine(error.what()));
  } catch (const apache::thrift::TException& error) {
    status = unavailable(
        "{}{}", causeOf(error),
        !wasConnected || hasAnswered_
            ? ""
            : " (is it a Thrift server, and do --framed and --compact match how it was started?)");
  }
  return withContext(status, escaped(table_.address()));
}

HbaseConnection::HbaseConnection(HbaseTable table) : table_(std::move(table)) {}
HbaseConnection::~HbaseConnection() = default;

absl::StatusOr<std::unique_ptr<HbaseConnection>> HbaseConnection::open(const HbaseTable& table) {
  // Thrift would also print each failure that it throws.
  static std::once_flag silenced;
  std::call_once(silenced, [] { apache::thrift::GlobalOutput.setOutputFunction([](const char*) {}); });
  std::unique_ptr<HbaseConnection> connection(new HbaseConnection(table));
  LEMON_RETURN_IF_ERROR(connection->guarded([&] { connection->client_ = dial(table.endpoint); }));
  return connection;
}

absl::StatusOr<std::vector<ColumnFamily>> HbaseConnection::families() {
  std::map<std::string, hbase::ColumnDescriptor> descriptors;
  LEMON_RETURN_IF_ERROR(guarded([&] { client_->getColumnDescriptors(descriptors, table_.name); }));
  std::vector<ColumnFamily> all;
  all.reserve(descriptors.size());
  for (const auto& entry : descriptors) all.push_back(toFamily(entry.second));
  std::ranges::sort(all, {}, &ColumnFamily::name);
  return all;
}

absl::StatusOr<std::vector<std::string>> HbaseConnection::splitKeys() {
  std::vector<hbase::TRegionInfo> regions;
  LEMON_RETURN_IF_ERROR(guarded([&] { client_->getTableRegions(regions, table_.name); }));
  std::set<std::string> starts;
  for (const hbase::TRegionInfo& region : regions) starts.insert(region.startKey);
  starts.erase("");
  return std::vector(starts.begin(), starts.end());
}

absl::Status HbaseConnection::openScanner(const KeyRange& range) {
  constexpr int32_t kRowsAtOnce = 1000;
  hbase::TScan scan;
  if (!range.start.empty()) scan.__set_startRow(range.start);
  if (!range.end.empty()) scan.__set_stopRow(range.end);
  scan.__set_caching(kRowsAtOnce);
  scan.__set_batchSize(kPieceCells);
  scan.__set_sortColumns(true);
  scan.__set_cacheBlocks(false);
  return guarded([&] { scanner_ = client_->scannerOpenWithScan(table_.name, scan, {}); });
}

absl::Status HbaseConnection::requestRows(size_t count) {
  return guarded([&] { client_->send_scannerGetList(scanner_, static_cast<int32_t>(count)); });
}

absl::StatusOr<std::vector<SourceRow>> HbaseConnection::receiveRows() {
  std::vector<hbase::TRowResult> results;
  LEMON_RETURN_IF_ERROR(guarded([&] {
    client_->recv_scannerGetList(results);
    if (results.empty()) client_->scannerClose(scanner_);
  }));
  return toRows(results);
}

absl::StatusOr<std::vector<std::vector<SourceRow>>> HbaseConnection::getRows(
    std::span<const RowsBefore> calls) {
  std::vector<std::vector<SourceRow>> replies;
  const auto sizeOf = [](const RowsBefore& call) { return wireSize(call.keys) + wireSize(call.columns); };
  const auto send = [&](const RowsBefore& call) {
    client_->send_getRowsWithColumnsTs(table_.name, call.keys, call.columns, call.before, {});
  };
  const auto receive = [&] {
    std::vector<hbase::TRowResult> results;
    client_->recv_getRowsWithColumnsTs(results);
    replies.push_back(toRows(results));
  };
  LEMON_RETURN_IF_ERROR(guarded([&] { pipeline(calls, sizeOf, send, receive); }));
  return replies;
}

absl::StatusOr<std::vector<std::vector<Column>>> HbaseConnection::getVersions(
    std::span<const VersionsBefore> calls) {
  std::vector<std::vector<Column>> replies;
  const auto sizeOf = [](const VersionsBefore& call) {
    return call.key.size() + call.family.size() + call.qualifier.size();
  };
  const auto send = [&](const VersionsBefore& call) {
    client_->send_getVerTs(table_.name, std::string(call.key),
                           fmt::format("{}:{}", call.family, call.qualifier), call.before,
                           static_cast<int32_t>(call.count), {});
  };
  const auto receive = [&] {
    const VersionsBefore& call = calls[replies.size()];
    std::vector<hbase::TCell> cells;
    client_->recv_getVerTs(cells);
    std::vector<Column>& versions = replies.emplace_back();
    for (hbase::TCell& cell : cells) {
      versions.push_back(
          {std::string(call.family), std::string(call.qualifier), std::move(cell.value), cell.timestamp});
    }
  };
  LEMON_RETURN_IF_ERROR(guarded([&] { pipeline(calls, sizeOf, send, receive); }));
  return replies;
}

}  // namespace lemon

#include "calls/client.h"

#include <idl/Hbase.h>
#include <lemon/lemon.h>

#include "idl/dial.h"

namespace lemon::calls {
namespace {

constexpr size_t kPageRows = 1000;

class NativeClient final : public Client {
 public:
  NativeClient(const std::string& server, const std::string& table) : table_(Connection(server), table) {}

  void get(const std::vector<std::string>& keys, const std::string& qualifier, Sink& sink) override {
    std::vector<Get> gets;
    for (const std::string& key : keys) {
      Get& read = gets.emplace_back(key);
      if (!qualifier.empty()) read.addColumn(std::string(kFamily), qualifier);
    }
    for (const std::optional<EntityEntry>& row : table_.get(gets)) {
      if (row) hand(*row, sink);
    }
  }

  void put(const std::string& key, const Cells& cells) override {
    Put row(key);
    for (const auto& [qualifier, value] : cells) row.addColumn(kFamily, qualifier, value);
    table_.put(row);
  }

  void scan(const std::string& start, const std::string& filter, size_t limit, Sink& sink) override {
    Scanner scanner =
        table_.scan(Scan().withStartRow(start).setFilter(filter).setLimit(limit).setCaching(kPageRows));
    while (const std::optional<EntityEntry> row = scanner.next()) hand(*row, sink);
  }

 private:
  static void hand(const EntityEntry& row, Sink& sink) {
    sink.row(row.getRowView());
    row.forEachColumn([&](const ColumnView& column) { sink.cell(column.qualifier, column.value); });
  }

  const LemonTable table_;
};

// It makes the calls that happybase does.
class ThriftClient final : public Client {
 public:
  ThriftClient(uint16_t port, std::string table)
      : client_(dial({"127.0.0.1", port})), table_(std::move(table)) {}

  void get(const std::vector<std::string>& keys, const std::string& qualifier, Sink& sink) override {
    std::vector<std::string> columns;
    if (!qualifier.empty()) columns.push_back(columnOf(qualifier));
    if (keys.size() == 1) {
      client_->getRowWithColumns(rows_, table_, keys[0], columns, {});
    } else {
      client_->getRowsWithColumns(rows_, table_, keys, columns, {});
    }
    hand(sink);
  }

  void put(const std::string& key, const Cells& cells) override {
    std::vector<hbase::BatchMutation> batch(1);
    batch[0].row = key;
    for (const auto& [qualifier, value] : cells) {
      hbase::Mutation& mutation = batch[0].mutations.emplace_back();
      mutation.column = columnOf(qualifier);
      mutation.value = value;
    }
    client_->mutateRows(table_, batch, {});
  }

  void scan(const std::string& start, const std::string& filter, size_t limit, Sink& sink) override {
    hbase::TScan request;
    request.__set_startRow(start);
    request.__set_caching(kPageRows);
    request.__set_sortColumns(true);
    if (!filter.empty()) request.__set_filterString(filter);
    const hbase::ScannerID scanner = client_->scannerOpenWithScan(table_, request, {});
    do {
      client_->scannerGetList(rows_, scanner, static_cast<int32_t>(std::min(limit, kPageRows)));
      hand(sink);
    } while (!rows_.empty() && (limit -= rows_.size()) > 0);
    client_->scannerClose(scanner);
  }

 private:
  static std::string columnOf(const std::string& qualifier) { return std::string(kFamily) + ':' + qualifier; }

  void hand(Sink& sink) const {
    const auto cell = [&](std::string_view name, const hbase::TCell& content) {
      sink.cell(name.substr(kFamily.size() + 1), content.value);
    };
    for (const hbase::TRowResult& row : rows_) {
      sink.row(row.row);
      for (const auto& [name, content] : row.columns) cell(name, content);
      for (const hbase::TColumn& column : row.sortedColumns) cell(column.columnName, column.cell);
    }
  }

  const std::unique_ptr<hbase::HbaseClient> client_;
  const std::string table_;
  std::vector<hbase::TRowResult> rows_;
};

}  // namespace

std::unique_ptr<Client> connectNatively(const std::string& server, const std::string& table) {
  return std::make_unique<NativeClient>(server, table);
}

std::unique_ptr<Client> connectThroughThrift(uint16_t port, const std::string& table) {
  return std::make_unique<ThriftClient>(port, table);
}

}  // namespace lemon::calls

#pragma once

#include <lemon/connection.h>
#include <lemon/schema.h>

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace lemon {

// Manages tables. Safe to share across threads.
class Admin {
 public:
  explicit Admin(Connection connection) : connection_(std::move(connection)) {}

  void createTable(const TableSchema& schema, const TableLayout& layout = {}) const;
  void addFamily(const std::string& table, const std::string& family) const;
  // Deletes the table and its rows for good.
  void dropTable(const std::string& table) const;

  bool tableExists(const std::string& table) const;
  std::vector<std::string> listTables() const;
  TableDescription describeTable(const std::string& table) const;
  ServerStatus getStatus() const;

  // Moves what is in memory into the table's files, and trims its logs. No write needs this to be safe.
  void flush(const std::string& table) const;
  // Flushes, then merges the table's files, and gives back the space of what was deleted.
  void compact(const std::string& table) const;
  // Checks the index against every row, and returns the number of rows. A difference is a kDataLoss error.
  uint64_t verify(const std::string& table) const;

 private:
  Connection connection_;
};

}  // namespace lemon

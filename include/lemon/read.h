#pragma once

#include <lemon/connection.h>
#include <lemon/entity.h>
#include <lemon/schema.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace lemon {

// The columns that a read returns: all of them, unless some are named.
struct ColumnSelection {
  std::vector<std::string> families;
  std::vector<std::pair<std::string, std::string>> columns;  // Family and qualifier.
  bool keysOnly = false;
};

// Gives Get, Scan and the query builder their ways of selecting columns.
template <typename Self>
class SelectsColumns {
 public:
  Self& addFamily(std::string family) {
    selection_.families.push_back(std::move(family));
    return static_cast<Self&>(*this);
  }
  Self& addColumn(std::string family, std::string qualifier) {
    selection_.columns.emplace_back(std::move(family), std::move(qualifier));
    return static_cast<Self&>(*this);
  }
  Self& setKeysOnly(bool keysOnly = true) {
    selection_.keysOnly = keysOnly;
    return static_cast<Self&>(*this);
  }
  const ColumnSelection& getSelection() const { return selection_; }

 private:
  friend Self;
  SelectsColumns() = default;

  ColumnSelection selection_;
};

// Reads one row. A row with none of the selected columns counts as missing.
class Get : public SelectsColumns<Get> {
 public:
  explicit Get(std::string key) : key_(std::move(key)) {}

  const std::string& getRow() const { return key_; }

 private:
  std::string key_;
};

// Reads rows in key order. Rows with none of the selected columns are left out.
class Scan : public SelectsColumns<Scan> {
 public:
  Scan() = default;

  // Inclusive.
  Scan& withStartRow(std::string key) {
    range_.start = std::move(key);
    return *this;
  }
  // Exclusive.
  Scan& withStopRow(std::string key) {
    range_.end = std::move(key);
    return *this;
  }
  // Narrows the start and stop rows to the keys that begin with `prefix`.
  Scan& setRowPrefix(std::string prefix) {
    prefix_ = std::move(prefix);
    return *this;
  }
  Scan& setLimit(uint64_t rows) {
    limit_ = rows;
    return *this;
  }
  // The most rows that one call to the server fetches.
  Scan& setCaching(uint64_t rows) {
    caching_ = rows;
    return *this;
  }

 private:
  friend class Scanner;

  KeyRange range_;
  std::string prefix_;
  uint64_t limit_ = UINT64_MAX;
  uint64_t caching_ = 1000;
};

// Streams a scan's rows. It sees every write acknowledged before it began, and perhaps later ones.
// It holds nothing on the server, so it may sit idle. For one thread at a time.
class Scanner {
 public:
  // Nothing at the end. After an error it may be called again.
  std::optional<EntityEntry> next();

 private:
  friend class LemonTable;
  Scanner(Connection connection, std::string table, Scan scan);

  Connection connection_;
  std::string table_;
  Scan remaining_;
  std::vector<EntityEntry> page_;
  size_t position_ = 0;
};

}  // namespace lemon

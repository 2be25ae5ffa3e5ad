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

// The cells that a read returns: the newest version of every column, unless it says otherwise.
struct ColumnSelection {
  std::vector<std::string> families;
  std::vector<std::pair<std::string, std::string>> columns;  // Family and qualifier.
  bool keysOnly = false;
  uint32_t maxVersions = 1;  // Of each column, among those in the time range.
  int64_t minTime = 0;
  int64_t maxTime = INT64_MAX;  // Exclusive.
  std::string filter;           // In HBase's filter language. Not for queries.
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
  // Up to so many versions of each column, the newest first.
  Self& readVersions(uint32_t versions) {
    selection_.maxVersions = versions;
    return static_cast<Self&>(*this);
  }
  Self& readAllVersions() { return readVersions(UINT32_MAX); }
  // Only the versions with timestamps from `min` up to, but without, `max`.
  Self& setTimeRange(int64_t min, int64_t max) {
    selection_.minTime = min;
    selection_.maxTime = max;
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

  // See docs/filters.md.
  Get& setFilter(std::string filter) {
    selection_.filter = std::move(filter);
    return *this;
  }

 private:
  std::string key_;
};

// Reads rows in key order. Rows with none of the selected columns are left out.
class Scan : public SelectsColumns<Scan> {
 public:
  Scan() = default;

  // The scan goes from the start row to the stop row, so in reverse the start is the greater. An empty key is
  // no bound.
  Scan& withStartRow(std::string key, bool inclusive = true) {
    start_ = std::move(key);
    includesStart_ = inclusive;
    return *this;
  }
  Scan& withStopRow(std::string key, bool inclusive = false) {
    stop_ = std::move(key);
    includesStop_ = inclusive;
    return *this;
  }
  // Keys descend. Columns still ascend.
  Scan& setReversed(bool reversed = true) {
    isReversed_ = reversed;
    return *this;
  }
  // See docs/filters.md.
  Scan& setFilter(std::string filter) {
    selection_.filter = std::move(filter);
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

  std::string start_;
  std::string stop_;
  bool includesStart_ = true;
  bool includesStop_ = false;
  bool isReversed_ = false;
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
  // The rows that next() has fetched and not yet given or, if there are none, up to `maxRows` from one reply.
  // The scanner keeps none of them. Empty only at the end.
  std::vector<EntityEntry> nextPage(uint64_t maxRows);

 private:
  friend class LemonTable;
  Scanner(Connection connection, std::string table, Scan scan);

  // Whether there are rows left in the page, after filling it if need be.
  bool fill(uint64_t maxRows);

  Connection connection_;
  std::string table_;
  Scan remaining_;
  KeyRange range_;  // What is left of it.
  std::string filterState_;
  std::vector<EntityEntry> page_;
  size_t position_ = 0;
};

}  // namespace lemon

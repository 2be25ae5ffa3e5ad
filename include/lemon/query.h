#pragma once

#include <lemon/entity.h>
#include <lemon/read.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace lemon {

// A question in the query language, and how to answer it. Immutable.
class LemonQuery {
 public:
  class Builder;
  static Builder builder();

  const std::string& getQuery() const { return text_; }

 private:
  friend class QueryPager;

  std::string text_;
  ColumnSelection selection_;
  uint64_t offset_ = 0;
  uint64_t caching_ = 100;
  uint64_t limit_ = UINT64_MAX;
  bool countOnly_ = false;
  bool withCount_ = false;
  bool sampling_ = false;
  bool allowUnknownFields_ = false;
};

// Selecting columns never changes which rows match.
class LemonQuery::Builder : public SelectsColumns<Builder> {
 public:
  Builder() = default;

  Builder& setQuery(std::string text) { return set(query_.text_, std::move(text)); }
  // The rows fetched at first, and by each call that ResultSet::next() makes. 100 by default.
  Builder& setCaching(uint64_t rows) { return set(query_.caching_, rows); }
  // Leaves out the first matches: the result's position 0 is this match.
  Builder& setOffset(uint64_t rows) { return set(query_.offset_, rows); }
  // The most rows that the result holds.
  Builder& setLimit(uint64_t rows) { return set(query_.limit_, rows); }
  // Counts and fetches no rows.
  Builder& setCountOnly(bool on = true) { return set(query_.countOnly_, on); }
  // Counts in the call that fetches the first rows, and from the same state of the table.
  Builder& setWithCount(bool on = true) { return set(query_.withCount_, on); }
  // Asks one shard, chosen at random. The rows and the count are that shard's alone.
  Builder& setSampling(bool on = true) { return set(query_.sampling_, on); }
  // A field that the table has neither seen nor declared matches nothing, in place of being an error.
  Builder& setAllowUnknownFields(bool on = true) { return set(query_.allowUnknownFields_, on); }

  LemonQuery build() const {
    LemonQuery query = query_;
    query.selection_ = getSelection();
    return query;
  }

 private:
  template <typename T>
  Builder& set(T& setting, T value) {
    setting = std::move(value);
    return *this;
  }

  LemonQuery query_;
};

inline LemonQuery::Builder LemonQuery::builder() { return {}; }

class QueryPager;

// A query's matches, in a stable order that is not key order. Each call to the server sees the table as it
// is then. It holds nothing on the server. Safe to share across threads; copies share one state.
class ResultSet {
 public:
  // The rows fetched so far, from position 0 on.
  std::vector<EntityEntry> listRows() const;
  // The first `count` rows, fetching those that are missing.
  std::vector<EntityEntry> listRows(uint64_t count) const;
  // `count` rows from position `offset`. The rows before them are not fetched.
  std::vector<EntityEntry> listRows(uint64_t offset, uint64_t count) const;

  // Streams the rows one by one without keeping them. A row that matches throughout comes exactly once.
  std::optional<EntityEntry> next() const;

  // The exact number of matches, whatever the offset and limit. It asks the server once, if it has to.
  uint64_t getCount() const;

  // Whether the rows and the count are one shard's alone.
  bool isSample() const;

 private:
  friend class LemonTable;
  explicit ResultSet(std::shared_ptr<QueryPager> pager) : pager_(std::move(pager)) {}

  std::shared_ptr<QueryPager> pager_;
};

}  // namespace lemon

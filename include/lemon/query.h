#pragma once

#include <lemon/entity.h>
#include <lemon/read.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace lemon {

// One step of an order. Numbers come first and compare as numbers, then times, and then other values by their
// bytes, also when descending. A row with a list takes the place of the value that comes first.
struct SortField {
  std::string field;  // As in a query, though it needs no quotes. "_key" is the row key.
  bool descending = false;
  bool missingFirst = false;
  bool asBytes = false;  // Undeclared values compare by their bytes, whatever they look like.
};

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
  std::vector<SortField> order_;
  std::optional<KeyRange> range_;
  std::optional<uint64_t> sampleRows_;
  std::optional<uint64_t> seed_;
  std::string cursor_;
  std::chrono::milliseconds timeout_{0};
  uint64_t offset_ = 0;
  uint64_t caching_ = 100;
  uint64_t pageBytes_ = UINT64_MAX;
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
  // Each of those fetches also ends with the reply that takes it past this size.
  Builder& setPageBytes(uint64_t bytes) { return set(query_.pageBytes_, bytes); }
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
  // Orders the rows. Later calls order the ties of earlier ones, and the row key, ascending, the rest.
  Builder& addOrderBy(SortField field) {
    query_.order_.push_back(std::move(field));
    return *this;
  }
  Builder& addOrderBy(std::string field, bool descending = false) {
    return addOrderBy(SortField{std::move(field), descending});
  }
  // So many of the matches, each as likely as any other, in random order. While no shard splits, a seed
  // chooses the same rows again. The count is that of all matches.
  Builder& setSample(uint64_t rows, std::optional<uint64_t> seed = std::nullopt) {
    query_.seed_ = seed;
    return set(query_.sampleRows_, std::optional(rows));
  }
  // Only the matches with these keys, and in key order unless another is given. With the ranges of
  // LemonTable::listRegions(), any number of readers share the matches among them.
  Builder& setKeyRange(KeyRange range) { return set(query_.range_, std::optional(std::move(range))); }
  // Goes on from ResultSet::getCursor() of the same query, order and sample. An empty one is the start.
  Builder& setCursor(std::string cursor) { return set(query_.cursor_, std::move(cursor)); }
  // The longest that the servers work on each call. By default the connection's timeout.
  Builder& setTimeout(std::chrono::milliseconds timeout) { return set(query_.timeout_, timeout); }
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

// A query's matches, in its order or else in a stable one that is not key order. Each call to the server sees
// the table as it is then. It holds nothing on the server. Safe to share across threads; copies share one
// state.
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

  // The place after the rows that next() has fetched or, before its first call, after listRows(). So with a
  // limit, it is the next page. It is URL-safe text, good on any connection and through restarts, failovers
  // and splits. Empty if no row follows.
  std::string getCursor() const;

  // Whether the rows and the count are one shard's alone.
  bool isSample() const;

 private:
  friend class LemonTable;
  explicit ResultSet(std::shared_ptr<QueryPager> pager) : pager_(std::move(pager)) {}

  std::shared_ptr<QueryPager> pager_;
};

}  // namespace lemon

#pragma once

#include <lemon/breakdown.h>
#include <lemon/connection.h>
#include <lemon/entity.h>
#include <lemon/mutation.h>
#include <lemon/query.h>
#include <lemon/read.h>
#include <lemon/segments.h>

#include <cstdint>
#include <future>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace lemon {

// A column that LemonTable::tagByQuery() sets or, without a value, removes.
struct Tag {
  std::string family;
  std::string qualifier;
  std::optional<std::string> value;
};

// Reads, writes and queries one table. Cheap to make and to copy, and safe to share across threads.
// When a write returns it is on disk, and every read and query that begins afterwards sees it.
class LemonTable {
 public:
  LemonTable(Connection connection, std::string name)
      : connection_(std::move(connection)), name_(std::move(name)) {}

  const std::string& getName() const { return name_; }

  void put(const Put& put) const;
  void put(const std::vector<Put>& puts) const;
  void remove(const Delete& deletion) const;
  void remove(const std::vector<Delete>& deletions) const;
  // Applies puts and deletes in order. Those of one shard, and so those of one row, are atomic.
  // If one is invalid, none is applied.
  void batch(const std::vector<Mutation>& mutations) const;

  // Applies any mutations of one row, in order and atomically. Returns the cells as its increments and
  // appends left them.
  EntityEntry mutateRow(const std::vector<Mutation>& mutations) const;
  EntityEntry increment(const Increment& increment) const { return mutateRow({increment}); }
  EntityEntry append(const Append& append) const { return mutateRow({append}); }
  // Returns the counter's new value.
  int64_t increment(std::string key, std::string_view family, std::string_view qualifier,
                    int64_t amount = 1) const;
  // As mutateRow(), if that row passes the condition. Returns whether it did.
  bool checkAndMutate(const Condition& condition, const std::vector<Mutation>& mutations) const;

  std::optional<EntityEntry> get(const Get& get) const;
  // One result for each Get, in their order.
  std::vector<std::optional<EntityEntry>> get(const std::vector<Get>& gets) const;
  Scanner scan(const Scan& scan = {}) const;

  ResultSet query(const LemonQuery& query) const;
  uint64_t count(const std::string& query) const;
  BreakdownResult breakdown(const Breakdown& breakdown) const;
  // The number of different values that the query's matches have in the field.
  uint64_t countDistinct(const std::string& query, const std::string& field) const;
  std::vector<FieldSummary> listFields(const FieldSearch& search = {}) const;
  // The key ranges of the table's regions, in order, for LemonQuery::Builder::setKeyRange() or for scans.
  std::vector<KeyRange> listRegions() const;
  // The query as it was read, and its plan with the number of rows under each step, as lines of text.
  std::string explain(const LemonQuery& query) const;

  Segments segments() const { return {connection_, name_}; }
  // These change the matches some thousand at a time, and return their number. A row is changed only if it
  // matches at that very moment, and one that matches throughout is not missed. See docs/segments.md.
  uint64_t deleteByQuery(const std::string& query, bool allowUnknownFields = false) const;
  uint64_t tagByQuery(const std::string& query, const std::vector<Tag>& tags,
                      bool allowUnknownFields = false) const;

  // The same calls on the library's threads, in no order among themselves. The future holds the Error.
  std::future<void> putAsync(Put put) const;
  std::future<void> removeAsync(Delete deletion) const;
  std::future<void> batchAsync(std::vector<Mutation> mutations) const;
  std::future<EntityEntry> mutateRowAsync(std::vector<Mutation> mutations) const;
  std::future<bool> checkAndMutateAsync(Condition condition, std::vector<Mutation> mutations) const;
  std::future<std::optional<EntityEntry>> getAsync(Get get) const;
  std::future<std::vector<std::optional<EntityEntry>>> getAsync(std::vector<Get> gets) const;
  // Gathers all the scan's rows.
  std::future<std::vector<EntityEntry>> scanAsync(Scan scan) const;
  std::future<ResultSet> queryAsync(LemonQuery query) const;
  std::future<uint64_t> countAsync(std::string query) const;
  std::future<BreakdownResult> breakdownAsync(Breakdown breakdown) const;

 private:
  Connection connection_;
  std::string name_;
};

}  // namespace lemon

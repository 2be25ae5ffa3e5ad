#pragma once

#include <lemon/api.pb.h>
#include <lemon/connection.h>
#include <lemon/query.h>

#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace lemon {

// The state behind a ResultSet: it turns positions into calls with cursors and offsets. Thread-safe.
class QueryPager {
 public:
  // Makes the first call.
  QueryPager(Connection connection, const std::string& table, const LemonQuery& query);

  // The request for a query, less its window.
  static wire::QueryRequest requestFor(const std::string& table, const LemonQuery& query);

  std::vector<EntityEntry> fetched();
  std::vector<EntityEntry> window(uint64_t offset, uint64_t count);
  std::optional<EntityEntry> next();
  uint64_t count();
  std::string cursor();
  bool isSample() const { return query_.sampling_; }

 private:
  // A place in the result from which the server can go on.
  struct Place {
    uint64_t position = 0;
    std::string cursor;   // Empty at the start and at the end.
    uint64_t offset = 0;  // The rows between the cursor and the position.
    bool atEnd = false;
  };

  // Appends up to `count` rows that lie `skip` rows after `place`, and moves `place` behind them.
  void fetch(Place& place, uint64_t skip, uint64_t count, std::vector<EntityEntry>& rows,
             uint64_t maxBytes = UINT64_MAX);
  uint64_t fingerprint() const;
  void resume(const std::string& token);
  wire::Rows call(const std::string& cursor, uint64_t offset, uint64_t limit, bool withCount);

  const Connection connection_;
  const LemonQuery query_;
  const uint64_t limit_;
  std::mutex mutex_;  // Guards the rest.
  wire::Request request_;
  std::optional<uint64_t> count_;
  std::vector<EntityEntry> head_;  // The rows from position 0 to headEnd_.
  Place headEnd_;
  Place windowEnd_;  // Behind the last window, so that paging forward never counts from the start.
  std::vector<EntityEntry> streamed_;
  size_t streamedTaken_ = 0;
  std::optional<Place> streamEnd_;
};

}  // namespace lemon

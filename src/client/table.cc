#include <lemon/table.h>

#include <span>

#include "base/thread_pool.h"
#include "client/codec.h"
#include "client/query_pager.h"
#include "client/row_gets.h"
#include "client/transport.h"
#include "model/layout.h"
#include "wire/convert.h"

namespace lemon {
namespace {

template <typename Mutations>
wire::Reply write(const Connection& connection, const std::string& table, const Mutations& mutations,
                  wire::Request request = {}) {
  request.mutable_write()->set_table(table);
  for (const Mutation& mutation : mutations) {
    ClientCodec::pack(mutation, *request.mutable_write()->mutable_mutations());
  }
  return Transport::of(connection).call(request);
}

bool selectsSame(const Get& a, const Get& b) {
  const auto parts = [](const ColumnSelection& s) {
    return std::tie(s.families, s.columns, s.keysOnly, s.maxVersions, s.minTime, s.maxTime, s.filter);
  };
  return parts(a.getSelection()) == parts(b.getSelection());
}

std::vector<std::optional<EntityEntry>> read(const Connection& connection, const std::string& table,
                                             std::span<const Get> gets) {
  std::vector<std::optional<EntityEntry>> results;
  results.reserve(gets.size());
  while (results.size() < gets.size()) getFirstRows(connection, table, gets.subspan(results.size()), results);
  return results;
}

ThreadPool& asyncThreads() {
  // They mostly wait for the server, so their number is that of the calls worth having in flight.
  static ThreadPool pool(32);
  return pool;
}

// Runs a call on a copy of the table, which keeps the connection open until the call is over.
template <typename Call>
auto runAsync(const LemonTable& table, Call call) {
  using Result = std::invoke_result_t<Call, const LemonTable&>;
  auto task =
      std::make_shared<std::packaged_task<Result()>>([table, call = std::move(call)] { return call(table); });
  std::future<Result> future = task->get_future();
  asyncThreads().post([task] { (*task)(); });
  return future;
}

}  // namespace

void getFirstRows(const Connection& connection, const std::string& table, std::span<const Get> gets,
                  std::vector<std::optional<EntityEntry>>& results) {
  // Small enough that the longest keys stay within the limit of a request.
  constexpr size_t kKeysPerCall = 1000;
  wire::Request request;
  wire::GetRequest& message = *request.mutable_get();
  message.set_table(table);
  *message.mutable_selection() = toWire(gets[0].getSelection());
  for (size_t i = 0; i < std::min(gets.size(), kKeysPerCall) && selectsSame(gets[0], gets[i]); ++i) {
    message.add_keys(gets[i].getRow());
  }
  std::vector<EntityEntry> rows;
  ClientCodec::unpack(*Transport::of(connection).call(request).mutable_rows(), rows);
  for (EntityEntry& row : rows) {
    results.push_back(ClientCodec::isMissing(row) ? std::nullopt : std::optional(std::move(row)));
  }
}

void LemonTable::put(const Put& put) const { write(connection_, name_, std::span(&put, 1)); }
void LemonTable::put(const std::vector<Put>& puts) const { write(connection_, name_, puts); }
void LemonTable::remove(const Delete& deletion) const { write(connection_, name_, std::span(&deletion, 1)); }
void LemonTable::remove(const std::vector<Delete>& deletions) const { write(connection_, name_, deletions); }
void LemonTable::batch(const std::vector<Mutation>& mutations) const { write(connection_, name_, mutations); }

EntityEntry LemonTable::mutateRow(const std::vector<Mutation>& mutations) const {
  wire::Request request;
  request.mutable_write()->mutable_update();
  const wire::Reply reply = write(connection_, name_, mutations, std::move(request));
  return ClientCodec::entryOf(mutations[0].getRow(), reply.updated().row());
}

int64_t LemonTable::increment(std::string key, std::string_view family, std::string_view qualifier,
                              int64_t amount) const {
  const EntityEntry entry = increment(Increment(std::move(key)).addColumn(family, qualifier, amount));
  return decodeCounter(entry.getValue(family, qualifier).value_or(""));
}

bool LemonTable::checkAndMutate(const Condition& condition, const std::vector<Mutation>& mutations) const {
  wire::Request request;
  *request.mutable_write()->mutable_update()->mutable_condition() = toWire(condition);
  return write(connection_, name_, mutations, std::move(request)).updated().is_applied();
}

std::optional<EntityEntry> LemonTable::get(const Get& get) const {
  return read(connection_, name_, std::span(&get, 1))[0];
}

std::vector<std::optional<EntityEntry>> LemonTable::get(const std::vector<Get>& gets) const {
  return read(connection_, name_, gets);
}

Scanner LemonTable::scan(const Scan& scan) const { return {connection_, name_, scan}; }

ResultSet LemonTable::query(const LemonQuery& query) const {
  return ResultSet(std::make_shared<QueryPager>(connection_, name_, query));
}

uint64_t LemonTable::count(const std::string& query) const {
  return QueryPager(connection_, name_, LemonQuery::builder().setQuery(query).setCountOnly().build()).count();
}

std::string LemonTable::explain(const LemonQuery& query) const {
  wire::Request request;
  *request.mutable_explain() = QueryPager::requestFor(name_, query);
  return Transport::of(connection_).call(request).explanation();
}

std::future<void> LemonTable::putAsync(Put put) const { return batchAsync({std::move(put)}); }
std::future<void> LemonTable::removeAsync(Delete deletion) const { return batchAsync({std::move(deletion)}); }

std::future<void> LemonTable::batchAsync(std::vector<Mutation> mutations) const {
  return runAsync(*this,
                  [mutations = std::move(mutations)](const LemonTable& table) { table.batch(mutations); });
}

std::future<EntityEntry> LemonTable::mutateRowAsync(std::vector<Mutation> mutations) const {
  return runAsync(*this, [mutations = std::move(mutations)](const LemonTable& table) {
    return table.mutateRow(mutations);
  });
}

std::future<bool> LemonTable::checkAndMutateAsync(Condition condition,
                                                  std::vector<Mutation> mutations) const {
  return runAsync(*this, [condition = std::move(condition), mutations = std::move(mutations)](
                             const LemonTable& table) { return table.checkAndMutate(condition, mutations); });
}

std::future<std::optional<EntityEntry>> LemonTable::getAsync(Get get) const {
  return runAsync(*this, [get = std::move(get)](const LemonTable& table) { return table.get(get); });
}

std::future<std::vector<std::optional<EntityEntry>>> LemonTable::getAsync(std::vector<Get> gets) const {
  return runAsync(*this, [gets = std::move(gets)](const LemonTable& table) { return table.get(gets); });
}

std::future<std::vector<EntityEntry>> LemonTable::scanAsync(Scan scan) const {
  return runAsync(*this, [scan = std::move(scan)](const LemonTable& table) {
    std::vector<EntityEntry> rows;
    Scanner scanner = table.scan(scan);
    while (std::optional<EntityEntry> row = scanner.next()) rows.push_back(std::move(*row));
    return rows;
  });
}

std::future<ResultSet> LemonTable::queryAsync(LemonQuery query) const {
  return runAsync(*this, [query = std::move(query)](const LemonTable& table) { return table.query(query); });
}

std::future<uint64_t> LemonTable::countAsync(std::string query) const {
  return runAsync(*this, [query = std::move(query)](const LemonTable& table) { return table.count(query); });
}

std::future<BreakdownResult> LemonTable::breakdownAsync(Breakdown breakdown) const {
  return runAsync(*this, [breakdown = std::move(breakdown)](const LemonTable& table) {
    return table.breakdown(breakdown);
  });
}

Scanner::Scanner(Connection connection, std::string table, Scan scan)
    : connection_(std::move(connection)), table_(std::move(table)), remaining_(std::move(scan)) {
  const auto bound = [](const std::string& key, bool isAfter) {
    return !key.empty() && isAfter ? key + '\0' : key;
  };
  const Scan& s = remaining_;
  const KeyRange between =
      s.isReversed_ ? KeyRange{bound(s.stop_, !s.includesStop_), bound(s.start_, s.includesStart_)}
                    : KeyRange{bound(s.start_, !s.includesStart_), bound(s.stop_, s.includesStop_)};
  range_ = intersect(between, prefixRange(s.prefix_));
}

bool Scanner::fill(uint64_t maxRows) {
  while (position_ == page_.size()) {
    if (remaining_.limit_ == 0) return false;
    wire::Request request;
    wire::ScanRequest& message = *request.mutable_scan();
    message.set_table(table_);
    *message.mutable_range() = toWire(range_);
    message.set_reversed(remaining_.isReversed_);
    message.set_filter_state(filterState_);
    *message.mutable_selection() = toWire(remaining_.getSelection());
    message.set_limit(std::clamp<uint64_t>(maxRows, 1, remaining_.limit_));
    wire::Reply reply = Transport::of(connection_).call(request);
    page_.clear();
    position_ = 0;
    ClientCodec::unpack(*reply.mutable_rows(), page_);
    (remaining_.isReversed_ ? range_.end : range_.start) = reply.rows().cursor();
    filterState_ = reply.rows().filter_state();
    remaining_.limit_ = reply.rows().cursor().empty() ? 0 : remaining_.limit_ - page_.size();
  }
  return true;
}

std::optional<EntityEntry> Scanner::next() {
  if (!fill(remaining_.caching_)) return std::nullopt;
  return std::move(page_[position_++]);
}

std::vector<EntityEntry> Scanner::nextPage(uint64_t maxRows) {
  fill(maxRows);
  page_.erase(page_.begin(), page_.begin() + static_cast<ptrdiff_t>(std::exchange(position_, 0)));
  return std::exchange(page_, {});
}

}  // namespace lemon

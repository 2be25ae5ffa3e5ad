#include "client/codec.h"
#include "client/query_pager.h"
#include "client/transport.h"
#include "wire/convert.h"

namespace lemon {
namespace {

uint64_t saturatingAdd(uint64_t a, uint64_t b) { return a + std::min(b, UINT64_MAX - a); }

}  // namespace

QueryPager::QueryPager(Connection connection, const std::string& table, const LemonQuery& query)
    : connection_(std::move(connection)), query_(query), limit_(query.countOnly_ ? 0 : query.limit_) {
  *request_.mutable_query() = requestFor(table, query);
  if (limit_ == 0 || query.caching_ == 0) {
    call({}, 0, 0, query.countOnly_ || query.withCount_);
  } else {
    fetch(headEnd_, 0, query.caching_, head_);
    if (headEnd_.atEnd && query.offset_ == 0 && !count_) count_ = head_.size();
  }
}

wire::QueryRequest QueryPager::requestFor(const std::string& table, const LemonQuery& query) {
  wire::QueryRequest request;
  request.set_table(table);
  request.set_query(query.text_);
  *request.mutable_selection() = toWire(query.selection_);
  request.set_allow_unknown_fields(query.allowUnknownFields_);
  if (query.sampling_) request.mutable_sample();
  return request;
}

wire::Rows QueryPager::call(const std::string& cursor, uint64_t offset, uint64_t limit, bool withCount) {
  wire::QueryRequest& request = *request_.mutable_query();
  request.set_cursor(cursor);
  request.set_offset(offset);
  request.set_limit(limit);
  request.set_count(withCount);
  wire::Reply reply = Transport::of(connection_).call(request_);
  if (query_.sampling_) *request.mutable_sample()->mutable_range() = reply.rows().sampled();
  if (withCount) count_ = reply.rows().match_count();
  return std::move(*reply.mutable_rows());
}

void QueryPager::fetch(Place& place, uint64_t skip, uint64_t count, std::vector<EntityEntry>& rows) {
  const uint64_t first = saturatingAdd(place.position, skip);
  for (count = std::min(count, limit_ - std::min(limit_, first)); count > 0 && !place.atEnd; skip = 0) {
    const uint64_t offset = place.cursor.empty() ? saturatingAdd(query_.offset_, skip) : skip;
    wire::Rows reply = call(place.cursor, offset, count, query_.withCount_ && !count_);
    ClientCodec::unpack(reply, rows);
    count -= reply.row_count();
    place = {place.position + skip + reply.row_count(), reply.cursor(), reply.cursor().empty()};
  }
}

std::vector<EntityEntry> QueryPager::fetched() {
  const std::lock_guard lock(mutex_);
  return head_;
}

std::vector<EntityEntry> QueryPager::window(uint64_t offset, uint64_t count) {
  const std::lock_guard lock(mutex_);
  if (offset <= head_.size()) {
    const uint64_t end = saturatingAdd(offset, count);
    if (end > head_.size()) fetch(headEnd_, 0, end - head_.size(), head_);
    return {head_.data() + offset, head_.data() + std::min<uint64_t>(end, head_.size())};
  }
  if (windowEnd_.position > offset || windowEnd_.position < headEnd_.position || windowEnd_.atEnd) {
    windowEnd_ = headEnd_;
  }
  std::vector<EntityEntry> rows;
  fetch(windowEnd_, offset - windowEnd_.position, count, rows);
  return rows;
}

std::optional<EntityEntry> QueryPager::next() {
  const std::lock_guard lock(mutex_);
  if (!streamEnd_) {
    streamed_ = head_;
    streamEnd_ = headEnd_;
  }
  if (streamedTaken_ == streamed_.size()) {
    streamed_.clear();
    streamedTaken_ = 0;
    fetch(*streamEnd_, 0, std::max<uint64_t>(query_.caching_, 1), streamed_);
    if (streamed_.empty()) return std::nullopt;
  }
  return std::move(streamed_[streamedTaken_++]);
}

uint64_t QueryPager::count() {
  const std::lock_guard lock(mutex_);
  if (!count_) call({}, 0, 0, true);
  return *count_;
}

std::vector<EntityEntry> ResultSet::listRows() const { return pager_->fetched(); }
std::vector<EntityEntry> ResultSet::listRows(uint64_t count) const { return pager_->window(0, count); }
std::vector<EntityEntry> ResultSet::listRows(uint64_t offset, uint64_t count) const {
  return pager_->window(offset, count);
}
std::optional<EntityEntry> ResultSet::next() const { return pager_->next(); }
uint64_t ResultSet::getCount() const { return pager_->count(); }
bool ResultSet::isSample() const { return pager_->isSample(); }

}  // namespace lemon

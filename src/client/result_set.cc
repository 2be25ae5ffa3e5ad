#include <absl/strings/escaping.h>

#include "base/coding.h"
#include "base/hash.h"
#include "base/random.h"
#include "client/codec.h"
#include "client/query_pager.h"
#include "client/transport.h"
#include "wire/convert.h"

namespace lemon {
namespace {

constexpr uint8_t kTokenVersion = 1;

uint64_t saturatingAdd(uint64_t a, uint64_t b) { return a + std::min(b, UINT64_MAX - a); }

}  // namespace

QueryPager::QueryPager(Connection connection, const std::string& table, const LemonQuery& query)
    : connection_(std::move(connection)), query_(query), limit_(query.countOnly_ ? 0 : query.limit_) {
  *request_.mutable_query() = requestFor(table, query);
  if (query.sampleRows_ && !query.seed_)
    request_.mutable_query()->mutable_uniform_sample()->set_seed(randomNumber());
  headEnd_.offset = query.offset_;
  if (!query.cursor_.empty()) resume(query.cursor_);
  if (limit_ == 0 || query.caching_ == 0) {
    call({}, 0, 0, query.countOnly_ || query.withCount_);
  } else {
    fetch(headEnd_, 0, query.caching_, head_, query.pageBytes_);
    const bool beginsWithFirstMatch = query.offset_ == 0 && query.cursor_.empty() && !query.sampleRows_;
    if (headEnd_.atEnd && beginsWithFirstMatch && !count_) count_ = head_.size();
  }
}

wire::QueryRequest QueryPager::requestFor(const std::string& table, const LemonQuery& query) {
  wire::QueryRequest request;
  request.set_table(table);
  request.set_query(query.text_);
  *request.mutable_selection() = toWire(query.selection_);
  request.set_allow_unknown_fields(query.allowUnknownFields_);
  if (query.sampling_) request.mutable_sample();
  for (const SortField& field : query.order_) {
    wire::SortField& step = *request.add_order();
    step.set_field(field.field);
    step.set_descending(field.descending);
    step.set_missing_first(field.missingFirst);
    step.set_as_bytes(field.asBytes);
  }
  if (query.sampleRows_) {
    request.mutable_uniform_sample()->set_rows(*query.sampleRows_);
    request.mutable_uniform_sample()->set_seed(query.seed_.value_or(0));
  }
  if (query.range_) *request.mutable_range() = toWire(*query.range_);
  request.set_timeout_ms(std::max<int64_t>(0, query.timeout_.count()));
  return request;
}

// Of all that decides the rows and their order. A sample's seed travels in the server's cursor.
uint64_t QueryPager::fingerprint() const {
  std::string question;
  appendSized(question, request_.query().table());
  appendSized(question, query_.text_);
  for (const SortField& step : query_.order_) {
    appendSized(question, step.field);
    for (const bool flag : {step.descending, step.missingFirst, step.asBytes})
      appendVarint(question, flag ? 1 : 0);
  }
  for (const bool flag : {query_.sampling_, query_.sampleRows_.has_value(), query_.range_.has_value()})
    appendVarint(question, flag ? 1 : 0);
  appendVarint(question, query_.sampleRows_.value_or(0));
  appendSized(question, request_.query().range().start());
  appendSized(question, request_.query().range().end());
  return hashBytes(question);
}

// The version makes the text begin with a letter, so that no command line takes it for an option.
// token = u8:version u64:hash sized:serverCursor varint:offset sized:sampledStart sized:sampledEnd
std::string QueryPager::cursor() {
  const std::lock_guard lock(mutex_);
  const Place& place = streamEnd_ ? *streamEnd_ : headEnd_;
  if (place.atEnd) return {};
  std::string body;
  appendSized(body, place.cursor);
  appendVarint(body, place.offset);
  appendSized(body, request_.query().sample().range().start());
  appendSized(body, request_.query().sample().range().end());
  std::string token(1, kTokenVersion);
  appendFixed(token, hashBytes(body, fingerprint()));
  return absl::WebSafeBase64Escape(token + body);
}

void QueryPager::resume(const std::string& token) {
  std::string bytes;
  const bool isText = absl::WebSafeBase64Unescape(token, &bytes);
  ByteReader reader(bytes);
  const auto version = reader.fixed<uint8_t>();
  const auto hash = reader.fixed<uint64_t>();
  if (!isText || version != kTokenVersion || hash != hashBytes(reader.rest(), fingerprint())) {
    throwIfError(invalidArgument("the cursor is damaged, or is of another table, query, order or sample"));
  }
  headEnd_.cursor = reader.sized();
  headEnd_.offset = saturatingAdd(headEnd_.offset, reader.varint());
  if (!query_.sampling_) return;
  *request_.mutable_query()->mutable_sample()->mutable_range() =
      toWire(KeyRange{std::string(reader.sized()), std::string(reader.sized())});
}

wire::Rows QueryPager::call(const std::string& cursor, uint64_t offset, uint64_t limit, bool withCount) {
  wire::QueryRequest& request = *request_.mutable_query();
  request.set_cursor(cursor);
  request.set_offset(offset);
  request.set_limit(limit);
  request.set_count(withCount);
  wire::Reply reply = Transport::of(connection_).call(request_);
  if (query_.sampling_) *request.mutable_sample()->mutable_range() = reply.rows().sampled();
  request.set_now(reply.rows().now());
  if (withCount) count_ = reply.rows().match_count();
  return std::move(*reply.mutable_rows());
}

void QueryPager::fetch(Place& place, uint64_t skip, uint64_t count, std::vector<EntityEntry>& rows,
                       uint64_t maxBytes) {
  uint64_t bytes = 0;
  const uint64_t first = saturatingAdd(place.position, skip);
  for (count = std::min(count, limit_ - std::min(limit_, first)); count > 0 && !place.atEnd; skip = 0) {
    wire::Rows reply = call(place.cursor, saturatingAdd(place.offset, skip), count,
                            query_.withCount_ && !count_ && place.cursor.empty());
    bytes += reply.rows().size();
    ClientCodec::unpack(reply, rows);
    count -= reply.row_count();
    place = {place.position + skip + reply.row_count(), reply.cursor(), 0, reply.cursor().empty()};
    if (bytes > maxBytes) break;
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
    fetch(*streamEnd_, 0, std::max<uint64_t>(query_.caching_, 1), streamed_, query_.pageBytes_);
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
std::string ResultSet::getCursor() const { return pager_->cursor(); }
bool ResultSet::isSample() const { return pager_->isSample(); }

}  // namespace lemon

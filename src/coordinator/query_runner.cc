#include "coordinator/query_runner.h"

#include <absl/container/flat_hash_set.h>

#include "base/text.h"
#include "index/search.h"
#include "model/selection.h"
#include "query/parser.h"
#include "wire/convert.h"

namespace lemon {
namespace {

// A place in a table's results: a shard, by its first key, and the next ID to look at in it.
struct Cursor {
  static constexpr uint8_t kVersion = 1;

  size_t shard = 0;
  RowId nextId = 0;

  static absl::StatusOr<Cursor> decode(const Table& table, std::string_view bytes) {
    ByteReader reader(bytes);
    const auto version = reader.fixed<uint8_t>();
    const auto incarnation = reader.fixed<uint64_t>();
    const Cursor cursor = {table.shardOf(reader.sized()), reader.varint()};
    if (!reader.ok() || version != kVersion) return invalidArgument("the cursor is malformed");
    if (incarnation != table.record.incarnation()) {
      return invalidArgument("table {} was dropped and created again since this query began",
                             table.schema.name);
    }
    return cursor;
  }

  std::string encode(const Table& table) const {
    std::string bytes(1, kVersion);
    appendFixed(bytes, table.record.incarnation());
    appendSized(bytes, table.shards[shard].range.start);
    appendVarint(bytes, nextId);
    return bytes;
  }
};

size_t countTerms(const Query& query) {
  size_t terms = query.children.empty() ? 1 : 0;
  for (const Query& child : query.children) terms += countTerms(child);
  return terms;
}

class QueryRunner {
 public:
  QueryRunner(const Table& table, RegionServer& server, const wire::QueryRequest& request, const Query& query)
      : table_(table),
        server_(server),
        request_(request),
        query_(query),
        selection_(fromWire(request.selection())),
        firstShard_(request.has_sample_seed() ? request.sample_seed() % table.shards.size() : 0),
        endShard_(request.has_sample_seed() ? firstShard_ + 1 : table.shards.size()),
        asked_(table.shards.size()) {}

  absl::Status run(wire::Rows& reply) {
    LEMON_RETURN_IF_ERROR(checkSelection(selection_, table_.schema));
    Cursor cursor = {firstShard_};
    if (!request_.cursor().empty()) {
      if (request_.count()) return invalidArgument("a query with a cursor cannot count");
      LEMON_ASSIGN_OR_RETURN(cursor, Cursor::decode(table_, request_.cursor()));
    }
    if (request_.limit() > 0) LEMON_RETURN_IF_ERROR(fillPage(cursor, reply));
    if (request_.count()) LEMON_RETURN_IF_ERROR(countTheRest());
    reply.set_match_count(count_);
    return request_.allow_unknown_fields() ? absl::OkStatus() : checkFields();
  }

 private:
  absl::StatusOr<ShardAnswer> ask(size_t shard, const ShardQuery& question, RowList& rows) {
    LEMON_ASSIGN_OR_RETURN(const auto replica, server_.find(table_.shards[shard].id));
    LEMON_ASSIGN_OR_RETURN(ShardAnswer answer, replica->shard().view()->query(question, rows));
    const std::lock_guard lock(mutex_);
    asked_[shard] = true;
    count_ += answer.count;
    if (!unknownFields_) {
      unknownFields_.emplace();
      for (const FieldName* field : answer.unknownFields) {
        const IndexRule* declaration = findDeclaration(table_.schema, *field);
        if (declaration != nullptr) LEMON_RETURN_IF_ERROR(checkIndexed(*field, *declaration));
        if (declaration == nullptr) unknownFields_->push_back(field);
      }
    } else if (!unknownFields_->empty()) {
      const absl::flat_hash_set<const FieldName*> here(answer.unknownFields.begin(),
                                                       answer.unknownFields.end());
      std::erase_if(*unknownFields_, [&](const FieldName* field) { return !here.contains(field); });
    }
    return answer;
  }

  // Asks one shard after another, so that none fetches a row that the page has no room for.
  absl::Status fillPage(Cursor cursor, wire::Rows& reply) {
    RowList rows;
    uint64_t skip = request_.offset();
    while (cursor.shard < endShard_ && rows.count < request_.limit() && !rows.isFull()) {
      LEMON_ASSIGN_OR_RETURN(const ShardAnswer answer, ask(cursor.shard,
                                                           {query_, selection_, cursor.nextId, skip,
                                                            request_.limit() - rows.count, request_.count()},
                                                           rows));
      skip -= answer.skipped;
      if (answer.resumeAt) {
        cursor.nextId = *answer.resumeAt;
        break;
      }
      cursor = {cursor.shard + 1};
    }
    if (cursor.shard < endShard_) reply.set_cursor(cursor.encode(table_));
    moveRows(rows, reply);
    return absl::OkStatus();
  }

  absl::Status countTheRest() {
    std::vector<size_t> shards;
    for (size_t shard = firstShard_; shard < endShard_; ++shard) {
      if (!asked_[shard]) shards.push_back(shard);
    }
    bool inParallel = false;
    if (shards.size() > 1) {
      LEMON_ASSIGN_OR_RETURN(const auto one, server_.find(table_.shards[shards[0]].id));
      inParallel = isLargeCount(countTerms(query_) * shards.size(), one->shard().view()->rowCount());
    }
    const auto countShard = [&](size_t i) {
      RowList none;
      return ask(shards[i], {.query = query_, .selection = selection_, .count = true}, none).status();
    };
    return server_.workers().forEach(shards.size(), countShard, inParallel);
  }

  // A field is unknown only if it is unknown to every shard, also to those that the answer did not need.
  absl::Status checkFields() {
    for (size_t shard = 0; shard < table_.shards.size() && !(unknownFields_ && unknownFields_->empty());
         ++shard) {
      RowList none;
      if (!asked_[shard]) LEMON_RETURN_IF_ERROR(ask(shard, {query_, selection_}, none).status());
    }
    if (unknownFields_->empty()) return absl::OkStatus();
    const FieldName& field = *unknownFields_->front();
    LEMON_ASSIGN_OR_RETURN(const std::string nearest, nearestField(field));
    return invalidArgument(
        "table {} has no field {}{} (to let such a field match nothing, allow unknown fields)",
        table_.schema.name, quotedBriefly(field.family ? *field.family + "." + field.name : field.name),
        nearest.empty() ? "" : fmt::format("; did you mean {}?", toString(FieldName{.name = nearest})));
  }

  absl::StatusOr<std::string> nearestField(const FieldName& field) {
    constexpr size_t kMostShardsAsked = 16;
    std::string best;
    for (const Table::ShardPlace& shard :
         std::span(table_.shards).first(std::min(table_.shards.size(), kMostShardsAsked))) {
      LEMON_ASSIGN_OR_RETURN(const auto replica, server_.find(shard.id));
      LEMON_ASSIGN_OR_RETURN(std::string name, replica->shard().view()->nearestField(field));
      if (!name.empty() &&
          (best.empty() || spellingDistance(name, field.name) < spellingDistance(best, field.name))) {
        best = std::move(name);
      }
    }
    return best;
  }

  const Table& table_;
  RegionServer& server_;
  const wire::QueryRequest& request_;
  const Query& query_;
  const ColumnSelection selection_;
  const size_t firstShard_;
  const size_t endShard_;

  std::mutex mutex_;  // Guards the rest, while shards count in parallel.
  std::vector<bool> asked_;
  uint64_t count_ = 0;
  std::optional<std::vector<const FieldName*>> unknownFields_;  // To the rules, and every shard so far.
};

}  // namespace

absl::Status runQuery(const Table& table, RegionServer& server, const wire::QueryRequest& request,
                      wire::Rows& reply) {
  LEMON_ASSIGN_OR_RETURN(const Query query, parseQuery(request.query()));
  return QueryRunner(table, server, request, query).run(reply);
}

absl::Status explainQuery(const Table& table, RegionServer& server, const wire::QueryRequest& request,
                          std::string& text) {
  constexpr size_t kMostShardsShown = 4;
  LEMON_ASSIGN_OR_RETURN(const Query query, parseQuery(request.query()));
  wire::QueryRequest counting;
  counting.set_count(true);
  counting.set_allow_unknown_fields(request.allow_unknown_fields());
  wire::Rows counted;
  LEMON_RETURN_IF_ERROR(QueryRunner(table, server, counting, query).run(counted));
  text = fmt::format("query: {}\nmatches: {}\n", toString(query), counted.match_count());

  const size_t shown = std::min(table.shards.size(), kMostShardsShown);
  for (const Table::ShardPlace& shard : std::span(table.shards).first(shown)) {
    LEMON_ASSIGN_OR_RETURN(const auto replica, server.find(shard.id));
    const std::shared_ptr<const ShardView> view = replica->shard().view();
    LEMON_ASSIGN_OR_RETURN(const std::string plan, view->explain(query));
    text += fmt::format("shard {}, of {} rows:\n{}", shard.id, view->rowCount(), plan);
  }
  if (shown < table.shards.size()) text += fmt::format("and {} more shards\n", table.shards.size() - shown);
  return absl::OkStatus();
}

}  // namespace lemon

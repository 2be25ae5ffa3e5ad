#include "coordinator/query_runner.h"

#include <numeric>

#include "base/budget.h"
#include "base/random.h"
#include "base/text.h"
#include "coordinator/collecting.h"
#include "coordinator/common_findings.h"
#include "coordinator/cursor.h"
#include "coordinator/fan_out.h"
#include "coordinator/key_pruning.h"
#include "query/parser.h"

namespace lemon {
namespace {

using Question = wire::ShardRequest::Query;
using Answers = std::vector<wire::ShardReply::Part>;

// What one shard is asked for.
struct Task {
  size_t shard;
  RowId firstId = 0;
  uint64_t skip = 0;
  uint64_t limit = 0;
  bool count = false;
};

absl::StatusOr<Answers> askShards(const Router& router, const Table& table, const Question& question,
                                  std::span<const Task> tasks) {
  LEMON_RETURN_IF_ERROR(Budget::check());
  std::vector<size_t> shards(tasks.size());
  std::ranges::transform(tasks, shards.begin(), &Task::shard);
  return fanOut(router, table, shards, [&](wire::ShardRequest& request, size_t n) {
    if (!request.has_query()) *request.mutable_query() = question;
    request.mutable_query()->set_timeout_ms(Budget::millisLeft());
    Question::Part& part = *request.mutable_query()->add_parts();
    part.set_shard(table.shards[tasks[n].shard].id);
    part.set_first_id(tasks[n].firstId);
    part.set_skip(tasks[n].skip);
    part.set_limit(tasks[n].limit);
    part.set_count(tasks[n].count);
  });
}

std::vector<Task> firstShards(const Table& table, size_t most) {
  std::vector<Task> tasks;
  while (tasks.size() < std::min(most, table.shards.size())) tasks.push_back({tasks.size()});
  return tasks;
}

class QueryRunner {
 public:
  QueryRunner(const Router& router, const Table& table, const wire::QueryRequest& request)
      : router_(router),
        table_(table),
        request_(request),
        endShard_(table.shards.size()),
        counts_(endShard_) {
    question_.set_query(request.query());
    question_.set_now(request.now() != 0 ? request.now() : systemMillis());
    if (request.has_selection()) *question_.mutable_selection() = request.selection();
  }

  absl::Status run(wire::Rows& reply) {
    Cursor cursor(0);
    if (request_.has_sample()) {
      LEMON_RETURN_IF_ERROR(narrowToSample(cursor, reply));
    } else {
      const ShardSpan shards = shardsOfQuery(table_, request_.query());
      cursor = Cursor(shards.first);
      endShard_ = shards.end;
    }
    const size_t firstShard = cursor.shard();
    if (!request_.cursor().empty()) {
      if (request_.count()) return invalidArgument("a query with a cursor cannot count");
      LEMON_ASSIGN_OR_RETURN(cursor, Cursor::decode(table_, request_.cursor()));
    }
    if (request_.limit() > 0) LEMON_RETURN_IF_ERROR(fillPage(cursor, reply));
    if (request_.count()) {
      LEMON_RETURN_IF_ERROR(countShards(firstShard, endShard_));
      for (size_t i = firstShard; i < endShard_; ++i)
        reply.set_match_count(reply.match_count() + *counts_[i]);
    }
    return checkFields();
  }

 private:
  // A sample is a shard's key range, so that its later pages keep to the same rows if the shard splits.
  absl::Status narrowToSample(Cursor& cursor, wire::Rows& reply) {
    KeyRange range = table_.shards[randomNumber() % table_.shards.size()].range;
    if (request_.sample().has_range())
      range = {request_.sample().range().start(), request_.sample().range().end()};
    cursor.moveTo(table_, table_.shardOf(range.start));
    if (!range.end.empty()) endShard_ = table_.shardOf(range.end);
    if (table_.shards[cursor.shard()].range.start != range.start || endShard_ <= cursor.shard() ||
        table_.shards[endShard_ - 1].range.end != range.end) {
      return aborted("the sample is of a newer layout of table {}", table_.schema.name);
    }
    reply.mutable_sampled()->set_start(range.start);
    reply.mutable_sampled()->set_end(range.end);
    return absl::OkStatus();
  }

  absl::StatusOr<Answers> ask(std::span<const Task> tasks) {
    LEMON_ASSIGN_OR_RETURN(Answers answers, askShards(router_, table_, question_, tasks));
    for (size_t n = 0; n < tasks.size(); ++n) {
      if (tasks[n].count) counts_[tasks[n].shard] = answers[n].match_count();
      unknownFields_.add(answers[n].unknown_fields());
      unparsedRanges_.add(answers[n].unparsed_ranges());
      valuelessRanges_.add(answers[n].valueless_ranges());
    }
    return answers;
  }

  absl::Status countShards(size_t first, size_t end) {
    std::vector<Task> tasks;
    for (size_t shard = first; shard < end; ++shard) {
      if (!counts_[shard]) tasks.push_back({.shard = shard, .count = true});
    }
    return ask(tasks).status();
  }

  // No shard fetches a row that the page has no room for. At first they are asked one after another. Remote
  // ones are then asked in growing waves: for their counts, and then for their shares of the page.
  absl::Status fillPage(Cursor cursor, wire::Rows& reply) {
    constexpr int kSingleCalls = 3;
    uint64_t skip = request_.offset();
    size_t waveSize = 4;
    bool isCutShort = false;
    for (int calls = 0;
         cursor.shard() < endShard_ && reply.row_count() < request_.limit() && !isFull(reply) && !isCutShort;
         ++calls) {
      const size_t first = cursor.shard();
      const RowId firstId = cursor.firstId(table_, first);
      uint64_t room = request_.limit() - reply.row_count();
      std::vector<Task> tasks;
      size_t end = first;
      if (calls < kSingleCalls || firstId != 0 || first + 1 == endShard_ ||
          router_.isLocal(table_.shards[first].primary())) {
        tasks.push_back({end++, firstId, std::exchange(skip, 0), room, request_.count()});
      } else {
        const size_t waveEnd = std::min(endShard_, first + (waveSize *= 4));
        LEMON_RETURN_IF_ERROR(countShards(first, waveEnd));
        for (; end < waveEnd && room > 0; ++end) {
          const uint64_t skipped = std::min(skip, *counts_[end]);
          const uint64_t share = std::min(room, *counts_[end] - skipped);
          if (share > 0) tasks.push_back({end, 0, skipped, share});
          skip -= skipped;
          room -= share;
        }
      }
      LEMON_ASSIGN_OR_RETURN(Answers answers, ask(tasks));
      for (size_t n = 0; n < tasks.size() && !isCutShort; ++n) {
        takeRows(answers[n], reply);
        if (reply.row_count() == 0) skip += tasks[n].skip - answers[n].skipped();
        isCutShort = answers[n].has_resume_at();
        if (isCutShort) cursor.moveTo(table_, tasks[n].shard, answers[n].resume_at());
      }
      if (!isCutShort) cursor.moveTo(table_, end);
    }
    if (cursor.shard() < endShard_) reply.set_cursor(cursor.encode(table_));
    return absl::OkStatus();
  }

  // A field is unknown only if it is unknown to every shard, also to those that the answer did not need.
  absl::Status checkFields() {
    if (!unknownFields_.hasHeard()) LEMON_RETURN_IF_ERROR(ask(firstShards(table_, 1)).status());
    const auto hasUnknown = [&] {
      return !request_.allow_unknown_fields() && !unknownFields_.texts().empty();
    };
    if (!hasUnknown() && unparsedRanges_.texts().empty()) return absl::OkStatus();
    LEMON_RETURN_IF_ERROR(ask(firstShards(table_, SIZE_MAX)).status());
    if (!hasUnknown()) return checkRanges();
    const std::string& field = unknownFields_.texts().front();
    LEMON_ASSIGN_OR_RETURN(const std::string nearest, nearestField(field));
    return invalidArgument(
        "table {} has no field {}{} (to let such a field match nothing, allow unknown fields)",
        table_.schema.name, quotedBriefly(field),
        nearest.empty() ? "" : fmt::format("; did you mean {}?", toString(FieldName{.name = nearest})));
  }

  // A field with no values at all simply has no match.
  absl::Status checkRanges() const {
    const absl::flat_hash_set<std::string> valueless(valuelessRanges_.texts().begin(),
                                                     valuelessRanges_.texts().end());
    for (const std::string& problem : unparsedRanges_.texts()) {
      if (!valueless.contains(problem)) return invalidArgument("{}", problem);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> nearestField(const std::string& field) {
    constexpr size_t kMostShardsAsked = 16;
    constexpr size_t kLongestName = 1000;
    Question question;
    question.set_query(quotedInFull(field.substr(0, kLongestName)));
    question.set_suggest(true);
    LEMON_ASSIGN_OR_RETURN(const Answers answers,
                           askShards(router_, table_, question, firstShards(table_, kMostShardsAsked)));
    std::string best;
    for (const wire::ShardReply::Part& answer : answers) {
      const std::string& name = answer.text();
      if (!name.empty() && (best.empty() || spellingDistance(name, field) < spellingDistance(best, field)))
        best = name;
    }
    return best;
  }

  const Router& router_;
  const Table& table_;
  const wire::QueryRequest& request_;
  Question question_;
  size_t endShard_;
  std::vector<std::optional<uint64_t>> counts_;
  CommonFindings unknownFields_;
  CommonFindings unparsedRanges_;
  CommonFindings valuelessRanges_;
};

}  // namespace

absl::Status runQuery(const Router& router, const Table& table, const wire::QueryRequest& request,
                      wire::Rows& reply) {
  if (request.has_breakdown()) return runBreakdown(router, table, request, reply);
  if (request.has_field_prefix()) return runFieldList(router, table, request, reply);
  if (!request.order().empty() || request.has_uniform_sample() || request.has_range())
    return runOrderedQuery(router, table, request, reply);
  return QueryRunner(router, table, request).run(reply);
}

absl::Status explainQuery(const Router& router, const Table& table, const wire::QueryRequest& request,
                          std::string& text) {
  constexpr size_t kMostShardsShown = 4;
  LEMON_ASSIGN_OR_RETURN(const Query query, parseQuery(request.query()));
  wire::QueryRequest counting;
  counting.set_query(request.query());
  counting.set_count(true);
  counting.set_allow_unknown_fields(request.allow_unknown_fields());
  wire::Rows counted;
  LEMON_RETURN_IF_ERROR(runQuery(router, table, counting, counted));
  text = fmt::format("query: {}\nmatches: {}\n", toString(query), counted.match_count());

  Question question;
  question.set_query(request.query());
  question.set_explain(true);
  LEMON_ASSIGN_OR_RETURN(const Answers plans,
                         askShards(router, table, question, firstShards(table, kMostShardsShown)));
  for (const wire::ShardReply::Part& plan : plans) {
    text += fmt::format("shard {}, of {} rows:\n{}", plan.shard(), plan.row_count(), plan.text());
  }
  if (plans.size() < table.shards.size())
    text += fmt::format("and {} more shards\n", table.shards.size() - plans.size());
  return absl::OkStatus();
}

}  // namespace lemon

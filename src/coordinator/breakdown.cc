#include <algorithm>

#include "collect/group_table.h"
#include "collect/sort_value.h"
#include "coordinator/collecting.h"

namespace lemon {
namespace {

using Order = wire::Breakdown;

absl::Status checkBreakdown(const wire::QueryRequest& request) {
  const wire::Breakdown& breakdown = request.breakdown();
  if (!request.order().empty() || request.has_uniform_sample() || request.has_sample() ||
      request.has_range() || !request.cursor().empty() || request.offset() != 0) {
    return invalidArgument("a breakdown takes no order of rows, sample, key range, cursor or offset");
  }
  if (!wire::Breakdown::Order_IsValid(breakdown.order()))
    return unsupported("there is no such order of groups");
  if (breakdown.order() > Order::VALUE && breakdown.statistics().empty())
    return invalidArgument("groups can be ordered by a statistic only if the breakdown has statistics");
  for (const wire::Breakdown::Dimension& dimension : breakdown.dimensions()) {
    if (dimension.field() == "_key")
      return invalidArgument("_key is no field to divide by: each row has its own");
  }
  return checkFieldCount(breakdown.dimensions_size() + breakdown.statistics_size() +
                         breakdown.distinct_size());
}

// By their texts' bytes, with the missing last.
bool hasEarlierLabels(std::string_view a, std::string_view b) {
  for (ByteReader first(a), second(b); !first.empty();) {
    const auto one = readLabel(first);
    const auto other = readLabel(second);
    if (one != other) return one && (!other || *one < *other);
  }
  return false;
}

// Bytes that sort as the group does, in any order but by count.
void appendSortKey(const wire::Breakdown& breakdown, const GroupTable& groups, uint32_t group,
                   std::string& sortKey) {
  const Ordering ordering{.descending = breakdown.descending()};
  if (breakdown.order() == Order::VALUE) {
    for (ByteReader key(groups.key(group)); !key.empty();) {
      const auto label = readLabel(key);
      (label ? ordering.of(Value::ofText(*label), *label) : ordering.missing()).appendTo(sortKey);
    }
    return;
  }
  const Summary& summary = groups.summaries(group)[0];
  if (summary.count() == 0) return ordering.missing().appendTo(sortKey);
  const Value value = breakdown.order() == Order::MIN   ? summary.min()
                      : breakdown.order() == Order::MAX ? summary.max()
                      : breakdown.order() == Order::SUM ? Value::ofNumber(summary.sum())
                                                        : summary.average();
  (std::isnan(value.nearest) ? ordering.missing() : ordering.of(value, {})).appendTo(sortKey);
}

absl::StatusOr<std::vector<uint32_t>> firstGroups(const wire::Breakdown& breakdown, const GroupTable& groups,
                                                  uint64_t limit) {
  if (limit == 0) return std::vector<uint32_t>();
  struct Entry {
    uint64_t count;  // Flipped if it descends.
    size_t start;    // Of its sort key.
    size_t end;
    uint32_t group;
  };
  std::vector<Entry> entries;
  std::string sortKeys;
  Reservation memory;
  LEMON_RETURN_IF_ERROR(memory.grow(groups.size() * sizeof(Entry)));
  entries.reserve(groups.size());
  for (uint32_t group = 0; group < groups.size(); ++group) {
    Entry& entry = entries.emplace_back(Entry{0, sortKeys.size(), sortKeys.size(), group});
    if (breakdown.order() == Order::COUNT) {
      entry.count = breakdown.descending() ? ~groups.count(group) : groups.count(group);
      continue;
    }
    appendSortKey(breakdown, groups, group, sortKeys);
    entry.end = sortKeys.size();
    LEMON_RETURN_IF_ERROR(memory.grow(entry.end - entry.start));
  }
  const auto isBefore = [&](const Entry& a, const Entry& b) {
    if (a.count != b.count) return a.count < b.count;
    const std::string_view keys = sortKeys;
    const int order = keys.substr(a.start, a.end - a.start).compare(keys.substr(b.start, b.end - b.start));
    return order != 0 ? order < 0 : hasEarlierLabels(groups.key(a.group), groups.key(b.group));
  };
  LEMON_RETURN_IF_ERROR(Budget::check());
  if (limit < entries.size()) {
    std::ranges::nth_element(entries, entries.begin() + static_cast<ptrdiff_t>(limit), isBefore);
    entries.resize(limit);
  }
  std::ranges::sort(entries, isBefore);
  std::vector<uint32_t> first(entries.size());
  std::ranges::transform(entries, first.begin(), &Entry::group);
  return first;
}

// For each group, how many of the keys in `values` begin with its own.
absl::StatusOr<std::vector<uint64_t>> countDistinct(const GroupTable& groups, const GroupTable& values,
                                                    int dimensions) {
  std::vector<uint64_t> counts(groups.size());
  for (uint32_t value = 0; value < values.size(); ++value) {
    const std::string_view key = values.key(value);
    ByteReader labels(key);
    for (int i = 0; i < dimensions; ++i) readLabel(labels);
    const std::optional<uint32_t> group = groups.find(key.substr(0, key.size() - labels.rest().size()));
    if (!group) return internalError("a region server has counted values of no group");
    ++counts[*group];
  }
  return counts;
}

void appendStatistics(const Summary& summary, std::string& out) {
  const bool hasAny = summary.count() > 0;
  const bool areTimes = summary.min().kind == ValueKind::kTime;
  appendVarint(out, summary.count());
  out += static_cast<char>(areTimes);
  appendSized(out, hasAny && !areTimes ? summary.formatSum() : "");
  appendSized(out, hasAny ? summary.min().format() : "");
  appendSized(out, hasAny ? summary.max().format() : "");
  appendSized(out, hasAny ? summary.average().format() : "");
}

}  // namespace

// Servers send all their groups, since one that is small on each of them may be the largest in all.
absl::Status runBreakdown(const Router& router, const Table& table, const wire::QueryRequest& request,
                          wire::Rows& reply) {
  LEMON_RETURN_IF_ERROR(checkBreakdown(request));
  const wire::Breakdown& breakdown = request.breakdown();
  Collecting collecting(router, table, request);
  *collecting.question().mutable_breakdown() = breakdown;
  LEMON_ASSIGN_OR_RETURN(auto answers, collecting.askAll());
  LEMON_RETURN_IF_ERROR(collecting.checkFields());

  GroupTable groups(breakdown.statistics_size());
  if (breakdown.dimensions().empty())
    LEMON_RETURN_IF_ERROR(groups.add({}, 0, std::vector<Summary>(breakdown.statistics_size())));
  for (auto& [server, answer] : answers) {
    if (answer.groups_size() != 1 + breakdown.distinct_size())
      return internalError("a region server's groups are malformed");
    reply.set_match_count(reply.match_count() + answer.row_count());
    reply.set_missing_count(reply.missing_count() + answer.missing_count());
    LEMON_RETURN_IF_ERROR(groups.addPacked(std::exchange(*answer.mutable_groups(0), {})));
  }
  std::vector<std::vector<uint64_t>> distinctCounts(breakdown.distinct_size());
  for (int i = 0; i < breakdown.distinct_size(); ++i) {
    GroupTable values(0);
    for (auto& [server, answer] : answers)
      LEMON_RETURN_IF_ERROR(values.addPacked(std::exchange(*answer.mutable_groups(i + 1), {})));
    LEMON_ASSIGN_OR_RETURN(distinctCounts[i], countDistinct(groups, values, breakdown.dimensions_size()));
  }

  reply.set_group_count(groups.size());
  LEMON_ASSIGN_OR_RETURN(const std::vector<uint32_t> first, firstGroups(breakdown, groups, request.limit()));
  std::string& out = *reply.mutable_groups();
  Reservation memory;
  for (const uint32_t group : first) {
    out += groups.key(group);
    appendVarint(out, groups.count(group));
    for (const Summary& summary : groups.summaries(group)) appendStatistics(summary, out);
    for (const std::vector<uint64_t>& counts : distinctCounts) appendVarint(out, counts[group]);
    LEMON_RETURN_IF_ERROR(memory.resize(out.size()));
    LEMON_RETURN_IF_ERROR(checkPackedSize(out.size()));
  }
  return absl::OkStatus();
}

}  // namespace lemon

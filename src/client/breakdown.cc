#include <lemon/admin.h>
#include <lemon/error.h>
#include <lemon/table.h>

#include <algorithm>

#include "base/coding.h"
#include "base/text.h"
#include "client/transport.h"

namespace lemon {
namespace {

static_assert(static_cast<int>(GroupOrder::kAverage) == wire::Breakdown::AVERAGE);

Statistics readStatistics(ByteReader& reader) {
  Statistics statistics{.count = reader.varint(), .areTimes = reader.fixed<uint8_t>() != 0};
  for (std::string* text : {&statistics.sum, &statistics.min, &statistics.max, &statistics.average})
    *text = reader.sized();
  return statistics;
}

Group readGroup(const wire::Breakdown& asked, ByteReader& reader) {
  Group group;
  group.values.resize(asked.dimensions_size());
  for (std::optional<std::string>& value : group.values) {
    if (reader.fixed<uint8_t>() != 0) value = reader.sized();
  }
  group.count = reader.varint();
  for (int i = 0; i < asked.statistics_size(); ++i) group.statistics.push_back(readStatistics(reader));
  for (int i = 0; i < asked.distinct_size(); ++i) group.distinctCounts.push_back(reader.varint());
  return group;
}

void summarize(const LemonTable& table, const FieldSearch& search, FieldSummary& field) {
  const std::string name = quotedInFull(field.name);
  try {
    const BreakdownResult result = table.breakdown(Breakdown(search.query).by(name).setLimit(search.values));
    field.rows = result.matchCount - result.missingCount;
    field.distinctValues = result.groupCount;
    for (const Group& group : result.groups) field.commonest.emplace_back(*group.values[0], group.count);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kLimitExceeded) throw;
    field.rows = table.count(fmt::format("({}) AND {}:*", search.query, name));
  }
}

}  // namespace

BreakdownResult LemonTable::breakdown(const Breakdown& breakdown) const {
  wire::Request request;
  wire::QueryRequest& query = *request.mutable_query();
  query.set_table(name_);
  query.set_query(breakdown.query_);
  query.set_limit(breakdown.limit_);
  query.set_allow_unknown_fields(breakdown.allowUnknownFields_);
  query.set_timeout_ms(std::max<int64_t>(0, breakdown.timeout_.count()));
  wire::Breakdown& asked = *query.mutable_breakdown();
  bool isHistogram = false;
  for (const auto& [field, interval] : breakdown.dimensions_) {
    wire::Breakdown::Dimension& dimension = *asked.add_dimensions();
    dimension.set_field(field);
    dimension.set_interval(interval);
    isHistogram |= !interval.empty();
  }
  asked.mutable_statistics()->Add(breakdown.statistics_.begin(), breakdown.statistics_.end());
  asked.mutable_distinct()->Add(breakdown.distinct_.begin(), breakdown.distinct_.end());
  asked.set_time_zone(breakdown.timeZone_);
  asked.set_with_missing(breakdown.withMissing_);
  asked.set_order(static_cast<wire::Breakdown::Order>(
      breakdown.order_.value_or(isHistogram ? GroupOrder::kValue : GroupOrder::kCount)));
  asked.set_descending(breakdown.order_ ? breakdown.descending_ : !isHistogram);

  const wire::Reply reply = Transport::of(connection_).call(request);
  BreakdownResult result{.groupCount = reply.rows().group_count(),
                         .matchCount = reply.rows().match_count(),
                         .missingCount = reply.rows().missing_count()};
  ByteReader reader(reply.rows().groups());
  result.groups.reserve(std::min({result.groupCount, breakdown.limit_, reader.rest().size()}));
  while (!reader.empty()) result.groups.push_back(readGroup(asked, reader));
  if (!reader.ok()) throwIfError(internalError("the server's groups are malformed"));
  return result;
}

uint64_t LemonTable::countDistinct(const std::string& query, const std::string& field) const {
  return breakdown(Breakdown(query).by(field).setLimit(0)).groupCount;
}

std::vector<FieldSummary> LemonTable::listFields(const FieldSearch& search) const {
  wire::Request request;
  request.mutable_query()->set_table(name_);
  request.mutable_query()->set_query("*");
  request.mutable_query()->set_field_prefix(search.prefix);
  request.mutable_query()->set_limit(search.limit);
  const wire::Reply reply = Transport::of(connection_).call(request);
  std::vector<FieldSummary> fields;
  for (const std::string& name : reply.rows().fields()) {
    FieldSummary& field = fields.emplace_back(FieldSummary{.name = name});
    if (search.values > 0) summarize(*this, search, field);
  }
  return fields;
}

std::vector<KeyRange> LemonTable::listRegions() const {
  std::vector<KeyRange> regions;
  for (const ShardInfo& shard : Admin(connection_).describeTable(name_).shards)
    regions.insert(regions.end(), shard.regions.begin(), shard.regions.end());
  return regions;
}

}  // namespace lemon

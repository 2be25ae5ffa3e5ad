#include "master/table.h"

#include <algorithm>

#include "wire/convert.h"

namespace lemon {

Table::Table(wire::TableRecord stored)
    : record(std::move(stored)), schema(fromWire(record.schema().schema())) {
  for (const wire::TableRecord::Shard& shard : record.shards()) {
    shards.push_back({shard.id(), rangeOf(fromWire(shard.regions()))});
  }
}

size_t Table::shardOf(std::string_view key) const {
  const auto after = std::ranges::upper_bound(
      shards, key, {}, [](const ShardPlace& shard) -> std::string_view { return shard.range.start; });
  return after - shards.begin() - 1;
}

}  // namespace lemon

#include "cli/totals.h"

#include <algorithm>
#include <stdexcept>

#include "base/text.h"
#include "import/counted.h"

namespace lemon {

Totals totalsOf(std::span<const TableDescription> tables) {
  Totals totals;
  for (const TableDescription& table : tables) {
    for (const ShardInfo& shard : table.shards) {
      ++totals.shards;
      totals.regions += shard.regions.size();
      totals.rows += shard.rows;
      totals.diskBytes += shard.diskBytes;
      totals.copiesOutOfSync += std::ranges::count(shard.replicas, false, &ReplicaInfo::isInSync);
      if (shard.problem.empty()) continue;
      totals.problems.push_back(fmt::format("shard {} of {}: {}", shard.id, shard.table, shard.problem));
    }
  }
  return totals;
}

void failIfPartial(const Totals& totals) {
  if (totals.problems.empty()) return;
  std::string message = counted(totals.problems.size(), "shard") + " cannot serve";
  for (const std::string& problem : totals.problems) message += "\n  " + escaped(problem);
  throw std::runtime_error(message);
}

}  // namespace lemon

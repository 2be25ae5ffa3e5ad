#include "model/retention.h"

#include <algorithm>

namespace lemon {

int64_t Retention::Rule::expiryOf(const Cell& cell) const {
  const int64_t life =
      std::min(timeToLive != 0 ? timeToLive : kNever, cell.timeToLive != 0 ? cell.timeToLive : kNever);
  return life < kNever - cell.timestamp ? cell.timestamp + life + 1 : kNever;
}

Retention::Retention(const TableSchema& schema, std::set<std::string, std::less<>> markers)
    : markers_(std::move(markers)) {
  for (const ColumnFamily& family : schema.families) {
    families_[family.name] = {family.maxVersions, int64_t{family.timeToLive} * 1000};
    hasTimeToLive_ |= family.timeToLive != 0;
    keepsOldVersions_ |= family.maxVersions > 1;
  }
}

Retention::Rule Retention::ruleOf(const Cell& cell) const {
  if (cell.family == kMarkerFamily) return {markers_.contains(cell.qualifier) ? 1U : 0U};
  if (const auto found = families_.find(cell.family); found != families_.end()) return found->second;
  return {families_.empty() ? 1U : 0U};
}

int64_t Retention::earliestExpiry(std::string_view row) const {
  RowRetention rules(*this);
  int64_t earliest = kNever;
  for (CellReader reader(row); reader.next();) {
    earliest = std::min(earliest, rules.of(reader.cell()).expiryOf(reader.cell()));
  }
  return earliest;
}

bool Retention::accepts(const Retention& older) const {
  return std::ranges::includes(markers_, older.markers_) &&
         std::ranges::all_of(older.families_, [&](const auto& family) {
           const Rule rule = ruleOf({.family = family.first});
           return rule.maxVersions >= family.second.maxVersions &&
                  rule.timeToLive == family.second.timeToLive;
         });
}

}  // namespace lemon

// The Administrator's changes of a table's index rules. The shards build the new index beside the old, and
// one write of the table's record then turns all queries to it.

#include "master/administrator.h"
#include "master/splits.h"
#include "master/survey.h"
#include "model/schema.h"
#include "wire/convert.h"

namespace lemon {
namespace {

bool isSame(const WireRules& a, const WireRules& b) {
  return std::ranges::equal(a, b, {}, &wire::IndexRule::SerializeAsString,
                            &wire::IndexRule::SerializeAsString);
}

absl::Status beginChange(const wire::ChangeRulesRequest& request, wire::VersionedSchema& stored) {
  wire::ChangeRulesRequest next;
  next.set_repair(request.repair());
  *next.mutable_rules() = request.repair() ? stored.schema().rules() : request.rules();
  TableSchema schema = fromWire(stored.schema());
  schema.rules = fromWire(next.rules());
  LEMON_RETURN_IF_ERROR(completeSchema(schema).status());
  if (stored.has_next_rules() && stored.next_rules().SerializeAsString() != next.SerializeAsString()) {
    return invalidArgument("table {} is still building its index for another change: wait for that",
                           schema.name);
  }
  if (next.repair() || !isSame(next.rules(), stored.schema().rules()))
    *stored.mutable_next_rules() = std::move(next);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<bool> Administrator::changeRules(const wire::ChangeRulesRequest& request) {
  bool isChanging = false;
  LEMON_RETURN_IF_ERROR(changeSchema(request.table(), 0, Reach::kApplied, [&](wire::VersionedSchema& stored) {
                          const absl::Status status = beginChange(request, stored);
                          isChanging = stored.has_next_rules();
                          return status;
                        }).status());
  // A small table need not wait for the master's next round.
  pollUntil(std::chrono::milliseconds(300), [&]() -> absl::StatusOr<bool> {
    LEMON_ASSIGN_OR_RETURN(const auto table, cluster_.findTable(request.table()));
    return finishRuleChange(*table);
  }).IgnoreError();
  return isChanging;
}

absl::StatusOr<bool> Administrator::finishRuleChange(const Table& table) {
  const wire::VersionedSchema& before = table.record.schema();
  if (!before.has_next_rules()) return true;
  const std::shared_ptr<const ClusterMap> map = cluster_.map();
  const Survey survey(router_, *map, &table);
  for (const Table::ShardPlace& shard : table.shards) {
    const wire::ShardReply::Copy* copy = survey.find(shard.primary(), shard.id);
    if (copy == nullptr || copy->built_rules_version() <= before.rules_version()) return false;
  }
  // The children of a shard that has split since have its index. The new shards of a truncated table do not.
  LEMON_RETURN_IF_ERROR(cluster_.updateTable(table, [&](wire::TableRecord& record) {
    wire::VersionedSchema& schema = *record.mutable_schema();
    if (schema.rules_version() != before.rules_version() ||
        record.incarnation() != table.record.incarnation())
      return absl::OkStatus();
    *schema.mutable_schema()->mutable_rules() = schema.next_rules().rules();
    schema.clear_next_rules();
    schema.set_rules_version(schema.rules_version() + 1);
    schema.set_version(schema.version() + 1);
    return absl::OkStatus();
  }));
  return true;
}

}  // namespace lemon

#include "cli/table_shape.h"

#include "cli/family_text.h"
#include "cli/rule_options.h"
#include "model/limits.h"
#include "model/schema.h"

namespace lemon {

std::vector<Parameter> shapeParameters() {
  const std::vector<Parameter> layout = {
      {"--family", "FAMILY",
       "NAME[:versions=N][:ttl=DURATION]; repeat it for more.\nBy default there is one, d, which keeps one "
       "version for ever",
       Arity::kAny},
      {"--regions", "N", "The number of key ranges. By default as many as the shards"},
      {"--shards", "N", "The number of groups of regions, each with an index. By default 1"},
      {"--split-keys", "KEY,...", "The first key of each region but the first", Arity::kAny},
      replicasParameter(),
  };
  return layout + ruleParameters();
}

Parameter replicasParameter() {
  return {"--replicas", "N", "Copies of each shard. 0, the default, is one a region server, up to 3"};
}

std::optional<uint32_t> replicasFrom(const Invocation& invocation) {
  return invocation.arguments().number("--replicas", 0, UINT32_MAX);
}

TableSchema schemaFrom(const Invocation& invocation) {
  std::vector<ColumnFamily> families;
  for (const std::string& text : invocation.arguments().items("--family"))
    families.push_back(parseFamily(text));
  if (families.empty()) families.emplace_back(std::string(kDefaultFamily));
  return schemaFrom(invocation, std::move(families));
}

TableSchema schemaFrom(const Invocation& invocation, std::vector<ColumnFamily> givenFamilies) {
  const Arguments& arguments = invocation.arguments();
  TableSchema schema{.name = invocation.tableName(), .families = std::move(givenFamilies)};
  schema.rules = rulesFrom(arguments, schema);
  return schema;
}

void tellOfUnusedShape(const Invocation& invocation) {
  for (const Parameter& parameter : shapeParameters()) {
    if (invocation.arguments().has(parameter.name))
      tell("The table was there already, so {} had no effect.", parameter.name);
  }
  if (hasRuleOption(invocation.arguments())) tell("`lemon table alter` changes a table's rules.");
}

TableLayout layoutFrom(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments();
  return {.regions = static_cast<uint32_t>(arguments.number("--regions", 1, kMaxRegionsPerTable).value_or(0)),
          .shards = static_cast<uint32_t>(arguments.number("--shards", 1, kMaxShardsPerTable).value_or(0)),
          .splitKeys = arguments.items("--split-keys"),
          .replicas = replicasFrom(invocation).value_or(0)};
}

}  // namespace lemon

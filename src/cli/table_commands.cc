#include <lemon/admin.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/rule_text.h"
#include "cli/table_shape.h"
#include "cli/totals.h"
#include "import/counted.h"
#include "model/schema.h"

namespace lemon {
namespace {

void create(const Invocation& invocation) {
  invocation.admin().createTable(schemaFrom(invocation), layoutFrom(invocation));
  tell("Created table {}.", invocation.tableName());
}

void list(const Invocation& invocation) {
  const ServerStatus server = invocation.admin().getStatus();
  Report report(invocation, {"name", "families", "regions", "shards", "rows", "disk_bytes"});
  for (const TableDescription& table : server.tables) {
    const Totals totals = totalsOf({&table, 1});
    report.text(table.schema.name)
        .list(familyNames(table.schema))
        .number(totals.regions)
        .number(totals.shards);
    report.number(totals.rows).bytes(totals.diskBytes);
  }
  report.finish();
  if (server.tables.empty() && invocation.format() == Format::kTable) tell("There are no tables.");
  failIfPartial(totalsOf(server.tables));
}

void describe(const Invocation& invocation) {
  const TableDescription table = invocation.admin().describeTable(invocation.tableName());
  const Totals totals = totalsOf({&table, 1});
  std::vector<std::string> rules;
  std::ranges::transform(table.schema.rules, std::back_inserter(rules), formatRule);
  std::vector<std::string> splitKeys;
  for (const ShardInfo& shard : table.shards) {
    for (const KeyRange& region : shard.regions) {
      if (!region.start.empty()) splitKeys.push_back(region.start);
    }
  }
  Report report(
      invocation,
      {"name", "families", "rules", "regions", "shards", "split_keys", "rows", "disk_bytes", "replicas"},
      true);
  report.text(table.schema.name).list(familyNames(table.schema)).list(rules).number(totals.regions);
  report.number(totals.shards).list(splitKeys).number(totals.rows).bytes(totals.diskBytes);
  if (table.replicas == 0 && invocation.format() == Format::kTable) {
    report.text("one for each region server, up to 3");
  } else {
    report.number(table.replicas);
  }
  report.finish();
  failIfPartial(totals);
}

void alter(const Invocation& invocation) {
  const std::optional<uint32_t> replicas = replicasFrom(invocation);
  if (!replicas && !invocation.arguments().has("--add-family"))
    throw UsageError("give --add-family or --replicas");
  for (const std::string& family : invocation.arguments().items("--add-family")) {
    invocation.admin().addFamily(invocation.tableName(), family);
    tell("Added family {} to table {}.", escaped(family), invocation.tableName());
  }
  if (!replicas) return;
  invocation.admin().setReplicas(invocation.tableName(), *replicas);
  tell("Table {} has {}.", invocation.tableName(),
       *replicas == 0 ? "the default number of replicas" : counted(*replicas, "replica"));
}

void drop(const Invocation& invocation) {
  invocation.admin().dropTable(invocation.tableName());
  tell("Dropped table {}.", invocation.tableName());
}

void flush(const Invocation& invocation) {
  invocation.admin().flush(invocation.tableName());
  tell("Flushed table {}.", invocation.tableName());
}

void compact(const Invocation& invocation) {
  invocation.admin().compact(invocation.tableName());
  tell("Compacted table {}.", invocation.tableName());
}

void verify(const Invocation& invocation) {
  const uint64_t rows = invocation.admin().verify(invocation.tableName());
  tell("The index of table {} agrees with its {}, and all copies in sync agree.", invocation.tableName(),
       counted(rows, "row"));
}

Command onTable(const std::string& name, std::string summary, void (*run)(const Invocation&)) {
  return {name, std::move(summary), {fmt::format("lemon table {} people", name)}, {Parameter::table()}, run};
}

}  // namespace

Command tableCommands() {
  return {.name = "table",
          .summary = "Create, inspect and maintain tables",
          .examples = {"lemon table create people", "lemon table list"},
          .subcommands = {
              {"create",
               "Create a table",
               {"lemon table create events --shards 4 --list tags --rule 'payload index=none'",
                "lemon table create people --family Info --family Car --rule 'Car:Brand name=CarBrand'"},
               std::vector{Parameter::table()} + shapeParameters(),
               create},
              {"list", "List the tables", {"lemon table list"}, {}, list},
              onTable("describe", "Show a table's families, rules and layout", describe),
              {"alter",
               "Change a table",
               {"lemon table alter people --add-family Home", "lemon table alter people --replicas 2"},
               {Parameter::table(),
                {"--add-family", "NAME", "Add a column family", Arity::kAny},
                replicasParameter()},
               alter},
              onTable("drop", "Delete a table and its rows for good", drop),
              onTable("flush", "Move what is in memory into a table's files", flush),
              onTable("compact", "Merge a table's files, and free the space of what was deleted", compact),
              onTable("verify", "Check a table's index against every row, and its copies against each other",
                      verify),
          }};
}

}  // namespace lemon

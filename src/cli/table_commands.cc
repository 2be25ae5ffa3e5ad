#include <lemon/admin.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/rule_text.h"
#include "cli/table_shape.h"
#include "import/counted.h"

namespace lemon {
namespace {

struct Totals {
  uint64_t shards = 0;
  uint64_t regions = 0;
  uint64_t rows = 0;
  uint64_t diskBytes = 0;
  std::vector<std::string> problems;
};

Totals totalsOf(std::span<const TableDescription> tables) {
  Totals totals;
  for (const TableDescription& table : tables) {
    for (const ShardInfo& shard : table.shards) {
      ++totals.shards;
      totals.regions += shard.regions.size();
      totals.rows += shard.rows;
      totals.diskBytes += shard.diskBytes;
      if (shard.problem.empty()) continue;
      totals.problems.push_back(fmt::format("shard {} of {}: {}", shard.id, shard.table, shard.problem));
    }
  }
  return totals;
}

// Totals that lack a shard must not pass for whole.
void failIfPartial(const Totals& totals) {
  if (totals.problems.empty()) return;
  std::string message = counted(totals.problems.size(), "shard") + " cannot serve";
  for (const std::string& problem : totals.problems) message += "\n  " + escaped(problem);
  throw std::runtime_error(message);
}

Admin adminOf(const Invocation& invocation) { return Admin(invocation.connection()); }

void status(const Invocation& invocation) {
  const ServerStatus server = adminOf(invocation).getStatus();
  const Totals totals = totalsOf(server.tables);
  Report report(invocation, {"server", "version", "tables", "shards", "serving", "rows", "disk_bytes"}, true);
  report.text(invocation.server()).text(server.version).number(server.tables.size()).number(totals.shards);
  report.number(totals.shards - totals.problems.size()).number(totals.rows).bytes(totals.diskBytes).finish();
  failIfPartial(totals);
}

void create(const Invocation& invocation) {
  adminOf(invocation).createTable(schemaFrom(invocation), layoutFrom(invocation));
  tell("Created table {}.", invocation.tableName());
}

void list(const Invocation& invocation) {
  const ServerStatus server = adminOf(invocation).getStatus();
  Report report(invocation, {"name", "families", "regions", "shards", "rows", "disk_bytes"});
  for (const TableDescription& table : server.tables) {
    const Totals totals = totalsOf({&table, 1});
    report.text(table.schema.name).list(table.schema.families).number(totals.regions).number(totals.shards);
    report.number(totals.rows).bytes(totals.diskBytes);
  }
  report.finish();
  if (server.tables.empty() && invocation.format() == Format::kTable) tell("There are no tables.");
  failIfPartial(totalsOf(server.tables));
}

void describe(const Invocation& invocation) {
  const TableDescription table = adminOf(invocation).describeTable(invocation.tableName());
  const Totals totals = totalsOf({&table, 1});
  std::vector<std::string> rules;
  std::ranges::transform(table.schema.rules, std::back_inserter(rules), formatRule);
  std::vector<std::string> splitKeys;
  for (const ShardInfo& shard : table.shards) {
    for (const KeyRange& region : shard.regions) {
      if (!region.start.empty()) splitKeys.push_back(region.start);
    }
  }
  Report report(invocation,
                {"name", "families", "rules", "regions", "shards", "split_keys", "rows", "disk_bytes"}, true);
  report.text(table.schema.name).list(table.schema.families).list(rules).number(totals.regions);
  report.number(totals.shards).list(splitKeys).number(totals.rows).bytes(totals.diskBytes).finish();
  failIfPartial(totals);
}

void alter(const Invocation& invocation) {
  for (const std::string& family : invocation.arguments().items("--add-family")) {
    adminOf(invocation).addFamily(invocation.tableName(), family);
    tell("Added family {} to table {}.", escaped(family), invocation.tableName());
  }
}

void drop(const Invocation& invocation) {
  adminOf(invocation).dropTable(invocation.tableName());
  tell("Dropped table {}.", invocation.tableName());
}

void flush(const Invocation& invocation) {
  adminOf(invocation).flush(invocation.tableName());
  tell("Flushed table {}.", invocation.tableName());
}

void compact(const Invocation& invocation) {
  adminOf(invocation).compact(invocation.tableName());
  tell("Compacted table {}.", invocation.tableName());
}

void verify(const Invocation& invocation) {
  const uint64_t rows = adminOf(invocation).verify(invocation.tableName());
  tell("The index of table {} agrees with its {}.", invocation.tableName(), counted(rows, "row"));
}

void listShards(const Invocation& invocation) {
  const Admin admin = adminOf(invocation);
  const std::vector<TableDescription> tables = invocation.arguments().has("TABLE")
                                                   ? std::vector{admin.describeTable(invocation.tableName())}
                                                   : admin.getStatus().tables;
  Report report(invocation, {"table", "shard", "start", "end", "regions", "rows", "disk_bytes", "problem"});
  for (const TableDescription& table : tables) {
    for (const ShardInfo& shard : table.shards) {
      report.text(shard.table).number(shard.id).text(shard.range.start).text(shard.range.end);
      report.number(shard.regions.size()).number(shard.rows).bytes(shard.diskBytes).text(shard.problem);
    }
  }
  report.finish();
}

Command onTable(const std::string& name, std::string summary, void (*run)(const Invocation&)) {
  return {name, std::move(summary), {fmt::format("lemon table {} people", name)}, {Parameter::table()}, run};
}

}  // namespace

Command statusCommand() {
  return {
      "status", "Check that the server answers and that every shard serves", {"lemon status"}, {}, status};
}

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
               {"lemon table alter people --add-family Home"},
               {Parameter::table(), {"--add-family", "NAME", "Add a column family", Arity::kSome}},
               alter},
              onTable("drop", "Delete a table and its rows for good", drop),
              onTable("flush", "Move what is in memory into a table's files", flush),
              onTable("compact", "Merge a table's files, and free the space of what was deleted", compact),
              onTable("verify", "Check a table's index against every row", verify),
          }};
}

Command shardCommands() {
  return {.name = "shard",
          .summary = "Inspect shards",
          .examples = {"lemon shard list"},
          .subcommands = {{"list",
                           "List shards with their key ranges and sizes",
                           {"lemon shard list people"},
                           {Parameter::positional("TABLE", "By default every table", Arity::kOptional)},
                           listShards}}};
}

}  // namespace lemon

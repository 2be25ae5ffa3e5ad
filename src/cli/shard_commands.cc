#include "base/text.h"
#include "cli/commands.h"
#include "cli/report.h"

namespace lemon {
namespace {

void printShards(const Invocation& invocation, const std::vector<ShardInfo>& shards) {
  Report report(invocation, {"table", "shard", "start", "end", "regions", "rows", "disk_bytes", "primary",
                             "in_sync", "out_of_sync", "lag", "epoch", "problem"});
  for (const ShardInfo& shard : shards) {
    std::string primary;
    std::vector<std::string> inSync;
    std::vector<std::string> outOfSync;
    uint64_t lag = 0;
    for (const ReplicaInfo& copy : shard.replicas) {
      if (copy.isPrimary) primary = copy.server;
      (copy.isInSync ? inSync : outOfSync).push_back(copy.server);
      lag = std::max(lag, copy.lag);
    }
    report.text(shard.table).number(shard.id).text(shard.range.start).text(shard.range.end);
    report.number(shard.regions.size()).number(shard.rows).bytes(shard.diskBytes);
    report.text(primary).list(inSync).list(outOfSync).number(lag).number(shard.epoch).text(shard.problem);
  }
  report.finish();
}

void printCopies(const Invocation& invocation, const std::vector<ShardInfo>& shards) {
  Report report(invocation,
                {"table", "shard", "server", "primary", "in_sync", "answers", "lag", "disk_bytes"});
  for (const ShardInfo& shard : shards) {
    for (const ReplicaInfo& copy : shard.replicas) {
      report.text(shard.table).number(shard.id).text(copy.server).flag(copy.isPrimary).flag(copy.isInSync);
      report.flag(copy.answers).number(copy.lag).bytes(copy.diskBytes);
    }
  }
  report.finish();
}

void list(const Invocation& invocation) {
  const Admin admin = invocation.admin();
  const std::vector<TableDescription> tables = invocation.arguments().has("TABLE")
                                                   ? std::vector{admin.describeTable(invocation.tableName())}
                                                   : admin.getStatus().tables;
  std::vector<ShardInfo> shards;
  for (const TableDescription& table : tables)
    shards.insert(shards.end(), table.shards.begin(), table.shards.end());
  (invocation.arguments().has("--copies") ? printCopies : printShards)(invocation, shards);
}

// To Admin an empty text means the default, which an unset shell variable must not choose.
std::string unlessEmpty(const Invocation& invocation, std::string_view option) {
  const std::optional<std::string> text = invocation.arguments().text(option);
  if (text && text->empty()) throw UsageError("{} cannot be empty", option);
  return text.value_or("");
}

void split(const Invocation& invocation) {
  const uint64_t shard = *invocation.arguments().number("SHARD");
  invocation.admin().splitShard(invocation.tableName(), shard, unlessEmpty(invocation, "--at"));
  tell("Split shard {} of table {}.", shard, invocation.tableName());
}

void move(const Invocation& invocation) {
  const uint64_t shard = *invocation.arguments().number("SHARD");
  const std::string to = unlessEmpty(invocation, "--to");
  invocation.admin().moveShard(invocation.tableName(), shard, to, unlessEmpty(invocation, "--from"));
  tell("Moved shard {} of table {} to {}.", shard, invocation.tableName(), escaped(to));
}

void balance(const Invocation& invocation) {
  invocation.admin().balance();
  tell("The shards are balanced.");
}

}  // namespace

Command shardCommands() {
  const Parameter shard = Parameter::positional("SHARD", "The shard's number, as `shard list` shows it");
  return {.name = "shard",
          .summary = "Inspect, split, move and balance shards",
          .examples = {"lemon shard list", "lemon shard split people 1"},
          .subcommands = {
              {"list",
               "List shards with their key ranges, sizes and copies",
               {"lemon shard list people"},
               {Parameter::positional("TABLE", "By default every table", Arity::kOptional),
                Parameter::flag("--copies", "One line for each copy, with its lag and size")},
               list},
              {"split",
               "Split a shard in two",
               {"lemon shard split people 1 --at U5"},
               {Parameter::table(),
                shard,
                {"--at", "KEY", "The second shard's first key. By default one in the middle"}},
               split},
              {"move",
               "Move a copy of a shard to another server, or make that server's copy the primary",
               {"lemon shard move people 1 --to db2:7400"},
               {Parameter::table(),
                shard,
                {"--to", "SERVER", "Its HOST:PORT", Arity::kOne},
                {"--from", "SERVER", "Whose copy moves. By default the primary's"}},
               move},
              {"balance",
               "Spread copies and primaries evenly over the servers",
               {"lemon shard balance"},
               {},
               balance},
          }};
}

}  // namespace lemon

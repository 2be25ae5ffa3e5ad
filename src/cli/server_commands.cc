#include "base/text.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/totals.h"

namespace lemon {
namespace {

// As lemond's --role spells it.
std::string_view roleOf(const ServerInfo& server) {
  if (!server.holdsShards) return "coordinator";
  return server.coordinates ? "all" : "region";
}

void printServers(const Invocation& invocation, const ServerStatus& status) {
  struct Holdings {
    uint64_t copies = 0;
    uint64_t primaries = 0;
    uint64_t diskBytes = 0;
  };
  std::map<std::string, Holdings> holdings;
  for (const TableDescription& table : status.tables) {
    for (const ShardInfo& shard : table.shards) {
      for (const ReplicaInfo& copy : shard.replicas) {
        Holdings& held = holdings[copy.server];
        ++held.copies;
        held.primaries += copy.isPrimary ? 1 : 0;
        held.diskBytes += copy.diskBytes;
      }
    }
  }
  Report report(invocation,
                {"server", "role", "live", "master", "draining", "copies", "primaries", "disk_bytes"});
  for (const ServerInfo& server : status.servers) {
    const Holdings& held = holdings[server.address];
    report.text(server.address).text(roleOf(server)).flag(server.isLive).flag(server.isMaster);
    report.flag(server.isDraining).number(held.copies).number(held.primaries).bytes(held.diskBytes);
  }
  report.finish();
}

void printStatus(const Invocation& invocation) {
  const ServerStatus status = invocation.admin().getStatus();
  const Totals totals = totalsOf(status.tables);
  std::string master;
  std::vector<std::string> live;
  std::vector<std::string> dead;
  for (const ServerInfo& server : status.servers) {
    if (server.isMaster) master = server.address;
    (server.isLive ? live : dead).push_back(server.address);
  }
  Report report(invocation,
                {"server", "version", "tables", "shards", "serving", "rows", "disk_bytes",
                 "copies_out_of_sync", "master", "live_servers", "dead_servers"},
                true);
  report.text(invocation.server()).text(status.version).number(status.tables.size()).number(totals.shards);
  report.number(totals.shards - totals.problems.size()).number(totals.rows).bytes(totals.diskBytes);
  report.number(totals.copiesOutOfSync).text(master).list(live).list(dead).finish();
  if (invocation.format() == Format::kTable && status.servers.size() > 1) {
    invocation.output().write("\n");
    printServers(invocation, status);
  }
  failIfPartial(totals);
}

void list(const Invocation& invocation) { printServers(invocation, invocation.admin().getStatus()); }

void drain(const Invocation& invocation) {
  const std::string server = *invocation.arguments().text("SERVER");
  invocation.admin().drainServer(server);
  tell("Drained {}. It holds no copies, and may be stopped.", escaped(server));
}

void undrain(const Invocation& invocation) {
  const std::string server = *invocation.arguments().text("SERVER");
  invocation.admin().undrainServer(server);
  tell("{} takes copies again. `lemon shard balance` gives it its share.", escaped(server));
}

}  // namespace

Command statusCommand() {
  return {"status", "Show the servers, and check that every shard serves", {"lemon status"}, {}, printStatus};
}

Command serverCommands() {
  const Parameter server = Parameter::positional("SERVER", "Its HOST:PORT, as `server list` shows it");
  return {
      .name = "server",
      .summary = "List and drain the servers of a cluster",
      .examples = {"lemon server list"},
      .subcommands = {
          {"list", "List the servers with their roles and what they hold", {"lemon server list"}, {}, list},
          {"drain",
           "Move every copy off a server, and place none there",
           {"lemon server drain db2:7400"},
           {server},
           drain},
          {"undrain",
           "Let a drained server take copies again",
           {"lemon server undrain db2:7400"},
           {server},
           undrain},
      }};
}

}  // namespace lemon

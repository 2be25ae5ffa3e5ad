#include <algorithm>

#include "cli/commands.h"
#include "cli/report.h"
#include "model/table_name.h"

namespace lemon {
namespace {

void create(const Invocation& invocation) {
  const std::string name = *invocation.arguments().text("NAME");
  invocation.admin().createNamespace(name);
  tell("Created namespace {}.", name);
}

void list(const Invocation& invocation) {
  const std::vector<std::string> names = invocation.admin().listNamespaces();
  const std::vector<std::string> tables = invocation.admin().listTables();
  Report report(invocation, {"name", "tables"});
  for (const std::string& name : names)
    report.text(name).number(std::ranges::count(tables, name, namespaceOf));
  report.finish();
}

void drop(const Invocation& invocation) {
  const std::string name = *invocation.arguments().text("NAME");
  invocation.admin().dropNamespace(name);
  tell("Dropped namespace {}.", name);
}

}  // namespace

Command namespaceCommands() {
  const Parameter name = Parameter::positional("NAME", "The namespace's name");
  return {.name = "namespace",
          .summary = "Group tables, which are then named NAMESPACE:TABLE",
          .examples = {"lemon namespace create crm", "lemon table create crm:people"},
          .subcommands = {
              {"create", "Create a namespace", {"lemon namespace create crm"}, {name}, create},
              {"list", "List the namespaces", {"lemon namespace list"}, {}, list},
              {"drop", "Remove a namespace that has no tables", {"lemon namespace drop crm"}, {name}, drop}}};
}

}  // namespace lemon

// The calls of Admin that change a table's index rules.

#include <lemon/admin.h>

#include <thread>

#include "client/transport.h"
#include "wire/convert.h"

namespace lemon {
namespace {

// Returns whether there is anything to build.
bool beginChange(const Connection& connection, const std::string& table, const std::vector<IndexRule>& rules,
                 bool repairs) {
  wire::Request request;
  wire::ChangeRulesRequest& change = *request.mutable_change_rules();
  change.set_table(table);
  *change.mutable_rules() = toWire(rules);
  change.set_repair(repairs);
  return Transport::of(connection).call(request).changed();
}

IndexProgress awaitIndex(const Admin& admin, const std::string& table, const Admin::IndexWatcher& watch) {
  while (true) {
    TableDescription description = admin.describeTable(table);
    if (!description.index.isBuilding) return std::move(description.index);
    if (watch) watch(description.index);
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
}

}  // namespace

void Admin::beginSetIndexRules(const std::string& table, const std::vector<IndexRule>& rules) const {
  beginChange(connection_, table, rules, false);
}

IndexProgress Admin::setIndexRules(const std::string& table, const std::vector<IndexRule>& rules,
                                   const IndexWatcher& watch) const {
  return beginChange(connection_, table, rules, false) ? awaitIndex(*this, table, watch) : IndexProgress();
}

IndexProgress Admin::repairIndex(const std::string& table, const IndexWatcher& watch) const {
  beginChange(connection_, table, {}, true);
  return awaitIndex(*this, table, watch);
}

}  // namespace lemon

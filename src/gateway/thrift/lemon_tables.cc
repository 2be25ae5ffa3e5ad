#include <idl/Lemon.h>
#include <lemon/admin.h>

#include "gateway/thrift/numbers.h"
#include "gateway/thrift/services.h"
#include "idl/families.h"

namespace lemon::thrift {
namespace {

std::vector<IndexRule> rulesOf(const std::vector<idl::TIndexRule>& asked) {
  std::vector<IndexRule> rules;
  for (const idl::TIndexRule& in : asked) {
    IndexRule& rule = rules.emplace_back(IndexRule::forColumn(in.family, in.qualifier));
    rule.isPrefix = in.isPrefix;
    rule.extractor = checkedEnum("TExtractor", in.extractor, Extractor::kWords);
    if (in.__isset.separator) rule.separator = in.separator;
    rule.foldCase = in.foldCase;
    rule.field = in.field;
    rule.type = checkedEnum("TFieldType", in.type, FieldType::kFloat64Be);
  }
  return rules;
}

std::vector<idl::TIndexRule> toThrift(const std::vector<IndexRule>& rules) {
  std::vector<idl::TIndexRule> result;
  for (const IndexRule& rule : rules) {
    idl::TIndexRule& out = result.emplace_back();
    out.family = rule.family;
    out.qualifier = rule.qualifier;
    out.isPrefix = rule.isPrefix;
    out.extractor = static_cast<idl::TExtractor::type>(rule.extractor);
    if (rule.extractor == Extractor::kList) out.__set_separator(rule.separator);
    out.foldCase = rule.foldCase;
    out.field = rule.field;
    out.type = static_cast<idl::TFieldType::type>(rule.type);
  }
  return result;
}

idl::TIndexProgress toThrift(const IndexProgress& progress) {
  idl::TIndexProgress result;
  result.isBuilding = progress.isBuilding;
  result.rules = toThrift(progress.rules);
  result.rowsIndexed = signedOf(progress.rowsIndexed);
  result.rows = signedOf(progress.rows);
  result.misfits = signedOf(progress.misfits);
  result.misfitExample = progress.misfitExample;
  return result;
}

idl::TTable toThrift(const TableDescription& table) {
  idl::TTable result;
  result.name = table.schema.name;
  result.isEnabled = table.isEnabled;
  for (const ColumnFamily& family : table.schema.families) result.families.push_back(toDescriptor(family));
  result.rules = toThrift(table.schema.rules);
  result.index = toThrift(table.index);
  for (const ShardInfo& shard : table.shards) {
    idl::TShard& out = result.shards.emplace_back();
    out.id = signedOf(shard.id);
    out.startKey = shard.range.start;
    out.endKey = shard.range.end;
    out.rows = signedOf(shard.rows);
    out.diskBytes = signedOf(shard.diskBytes);
    out.problem = shard.problem;
  }
  result.replicas = static_cast<int32_t>(table.replicas);
  return result;
}

void createTable(const Admin& admin, const idl::Lemon_createIndexedTable_args& asked) {
  TableSchema schema = {asked.tableName, {}, rulesOf(asked.rules)};
  for (const hbase::ColumnDescriptor& descriptor : asked.families)
    schema.families.push_back(checkedFamily(descriptor));
  const idl::TTableLayout& layout = asked.layout;
  admin.createTable(schema, {notNegative("regions", layout.regions), notNegative("shards", layout.shards),
                             layout.splitKeys, notNegative("replicas", layout.replicas)});
}

}  // namespace

void addLemonTableMethods(const Connection& connection, Methods& methods) {
  const Admin admin(connection);
  methods.add(LEMON_OWN_METHOD(createIndexedTable),
              [admin](const auto& arguments) { createTable(admin, arguments); });
  methods.add(LEMON_OWN_METHOD(describeTable),
              [admin](const auto& arguments) { return toThrift(admin.describeTable(arguments.tableName)); });
  methods.add(LEMON_OWN_METHOD(addFamily), [admin](const auto& arguments) {
    admin.addFamily(arguments.tableName, checkedFamily(arguments.family));
  });
  methods.add(LEMON_OWN_METHOD(modifyFamily), [admin](const auto& arguments) {
    admin.modifyFamily(arguments.tableName, checkedFamily(arguments.family));
  });
  methods.add(LEMON_OWN_METHOD(dropFamily), [admin](const auto& arguments) {
    // A descriptor's name ends in a colon, but a column's name must not drop its whole family.
    const std::string& name = arguments.family;
    admin.dropFamily(arguments.tableName, name.ends_with(':') ? name.substr(0, name.size() - 1) : name);
  });
  methods.add(LEMON_OWN_METHOD(truncateTable),
              [admin](const auto& arguments) { admin.truncateTable(arguments.tableName); });

  methods.add(LEMON_OWN_METHOD(createNamespace),
              [admin](const auto& arguments) { admin.createNamespace(arguments.name); });
  methods.add(LEMON_OWN_METHOD(dropNamespace),
              [admin](const auto& arguments) { admin.dropNamespace(arguments.name); });
  methods.add(LEMON_OWN_METHOD(listNamespaces), [admin](const auto&) { return admin.listNamespaces(); });

  methods.add(LEMON_OWN_METHOD(setIndexRules), [admin](const auto& arguments) {
    return toThrift(admin.setIndexRules(arguments.tableName, rulesOf(arguments.rules)));
  });
  methods.add(LEMON_OWN_METHOD(beginSetIndexRules), [admin](const auto& arguments) {
    admin.beginSetIndexRules(arguments.tableName, rulesOf(arguments.rules));
  });
  methods.add(LEMON_OWN_METHOD(verifyTable),
              [admin](const auto& arguments) { return signedOf(admin.verify(arguments.tableName)); });
  methods.add(LEMON_OWN_METHOD(repairIndex),
              [admin](const auto& arguments) { return toThrift(admin.repairIndex(arguments.tableName)); });
}

}  // namespace lemon::thrift

#include "master/namespaces.h"

#include <set>

#include "base/random.h"
#include "base/text.h"
#include "cluster/cluster_map.h"
#include "model/table_name.h"

namespace lemon {
namespace {

// Replaces the record by what `next` makes of its value. It starts over if another write comes between.
absl::Status rewrite(MetadataStore& store, std::string_view name,
                     absl::FunctionRef<absl::StatusOr<std::optional<std::string>>(const std::string&)> next) {
  LEMON_RETURN_IF_ERROR(checkNamespaceName(name));
  while (true) {
    LEMON_ASSIGN_OR_RETURN(const std::optional<Record> stored, store.get(namespacePath(name)));
    if (!stored) return notFound("there is no namespace {}", quotedBriefly(name));
    LEMON_ASSIGN_OR_RETURN(const std::optional<std::string> value, next(stored->value));
    absl::Status written = store.write(namespacePath(name), stored, value);
    if (!absl::IsAborted(written)) return written;
  }
}

}  // namespace

absl::Status createNamespace(MetadataStore& store, std::string_view name) {
  LEMON_RETURN_IF_ERROR(checkNamespaceName(name));
  absl::Status taken = alreadyExists("namespace {} exists already", name);
  if (name == kDefaultNamespace) return taken;
  // Tells this call's write from another's when it is read back.
  const std::string token = std::to_string(randomNumber());
  return updateRecord(store, namespacePath(name), [&](std::optional<std::string>& value) {
    if (!value) value = token;
    return *value == token ? absl::OkStatus() : taken;
  });
}

absl::Status dropNamespace(MetadataStore& store, std::string_view name) {
  if (name == kDefaultNamespace) return invalidArgument("namespace {} cannot be dropped", name);
  return rewrite(store, name, [&](const std::string&) -> absl::StatusOr<std::optional<std::string>> {
    LEMON_ASSIGN_OR_RETURN(const auto tables, store.list("tables"));
    for (const auto& [table, stored] : tables) {
      if (namespaceOf(table) == name)
        return invalidArgument("namespace {} is not empty: it has table {}", name, table);
    }
    return std::nullopt;
  });
}

absl::Status listNamespaces(MetadataStore& store, wire::NamespaceList& reply) {
  LEMON_ASSIGN_OR_RETURN(const auto records, store.list("namespaces"));
  std::set<std::string> names = {std::string(kDefaultNamespace)};
  for (const auto& entry : records) names.insert(entry.first);
  reply.mutable_names()->Add(names.begin(), names.end());
  return absl::OkStatus();
}

absl::Status confirmNamespace(MetadataStore& store, std::string_view name) {
  if (name == kDefaultNamespace) return absl::OkStatus();
  return rewrite(store, name, [](const std::string& value) { return std::optional(value); });
}

}  // namespace lemon

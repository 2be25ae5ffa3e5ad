#pragma once

#include <lemon/api.pb.h>

#include <string_view>

#include "metadata/metadata_store.h"

// Each namespace but the default one is a record of its own. No table becomes ready without its namespace.
namespace lemon {

absl::Status createNamespace(MetadataStore& store, std::string_view name);
absl::Status dropNamespace(MetadataStore& store, std::string_view name);
absl::Status listNamespaces(MetadataStore& store, wire::NamespaceList& reply);

// NotFound if there is no such namespace. Otherwise it writes the record again, which fails every drop that
// has looked for tables before this call.
absl::Status confirmNamespace(MetadataStore& store, std::string_view name);

}  // namespace lemon

#pragma once

#include <string_view>

#include "base/status.h"

// A table is named [NAMESPACE:]NAME, as in HBase.
namespace lemon {

inline constexpr std::string_view kDefaultNamespace = "default";

// The one spelling that is stored and shown: `default:t` is `t`.
std::string_view canonicalTableName(std::string_view name);
std::string_view namespaceOf(std::string_view table);

absl::Status checkTableName(std::string_view name);
absl::Status checkNamespaceName(std::string_view name);

// What a read or a write of a disabled table fails with.
absl::Status tableIsDisabled(std::string_view table);

}  // namespace lemon

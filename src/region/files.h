#pragma once

#include <string>

#include "base/status.h"

namespace rocksdb {
class Env;
}

// Changes to folders that are on disk when they return.
namespace lemon {

absl::Status syncFolder(rocksdb::Env& env, const std::string& folder);
absl::Status syncParent(rocksdb::Env& env, const std::string& path);
// The parent has to exist, and the folder may.
absl::Status makeFolder(rocksdb::Env& env, const std::string& folder);
// With all that is in it. It need not exist.
absl::Status removeFolder(rocksdb::Env& env, const std::string& folder);
// Atomically.
absl::Status replaceFile(rocksdb::Env& env, const std::string& path, std::string_view content);

}  // namespace lemon

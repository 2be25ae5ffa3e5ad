#pragma once

#include <map>
#include <memory>
#include <string>

#include "base/status.h"

namespace rocksdb {
class Env;
}

namespace lemon {

// Small named records, each durable when its write returns. Thread-safe.
class MetadataStore {
 public:
  virtual ~MetadataStore() = default;

  // The records whose names begin with `prefix`, by the rest of their names.
  virtual absl::StatusOr<std::map<std::string, std::string>> list(const std::string& prefix) = 0;
  virtual absl::Status put(const std::string& name, const std::string& value) = 0;
  virtual absl::Status remove(const std::string& name) = 0;
};

// A store in a RocksDB of its own, which it creates if asked to.
absl::StatusOr<std::unique_ptr<MetadataStore>> openLocalMetadata(rocksdb::Env& env, const std::string& folder,
                                                                 bool create);

}  // namespace lemon

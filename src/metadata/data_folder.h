#pragma once

#include <memory>
#include <string>

#include "metadata/metadata_store.h"

namespace rocksdb {
class FileLock;
}

namespace lemon {

// A server's data folder, locked against other servers for as long as this lives.
class DataFolder {
 public:
  // Sets a new folder up. Refuses one that is in use or of a newer format.
  static absl::StatusOr<std::unique_ptr<DataFolder>> open(rocksdb::Env& env, const std::string& path);
  ~DataFolder();

  MetadataStore& metadata() { return *metadata_; }
  std::string shardsPath() const { return path_ + "/shards"; }

 private:
  DataFolder(rocksdb::Env& env, std::string path) : env_(env), path_(std::move(path)) {}

  absl::Status load();

  rocksdb::Env& env_;
  const std::string path_;
  rocksdb::FileLock* lock_ = nullptr;
  std::unique_ptr<MetadataStore> metadata_;
};

}  // namespace lemon

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "master/table.h"
#include "metadata/metadata_store.h"
#include "replication/region_server.h"

namespace lemon {

// Knows the tables and their shards, and changes them so that a crash leaves nothing half done. Thread-safe.
class Master {
 public:
  Master(MetadataStore& metadata, RegionServer& server) : metadata_(metadata), server_(server) {}

  // Opens every shard, and finishes what a crash interrupted. A shard that does not open fails only the
  // requests that need it, unless its format is newer than this build.
  absl::Status start();

  absl::Status createTable(TableSchema schema, const TableLayout& layout);
  absl::Status addFamily(const std::string& name, const std::string& family);
  absl::Status dropTable(const std::string& name);

  absl::StatusOr<std::shared_ptr<const Table>> find(const std::string& name) const;
  // By name.
  std::vector<std::shared_ptr<const Table>> tables() const;

 private:
  // These need changeMutex_.
  absl::Status save(const wire::TableRecord& record);
  absl::Status destroy(const wire::TableRecord& record);
  absl::Status spreadSchema(const wire::TableRecord& record);
  void publish(const wire::TableRecord& record);

  MetadataStore& metadata_;
  RegionServer& server_;

  // Lock order: changeMutex_, tablesMutex_.
  std::mutex changeMutex_;
  ShardId lastShardId_ = 0;  // Guarded by changeMutex_.
  mutable std::mutex tablesMutex_;
  std::map<std::string, std::shared_ptr<const Table>> tables_;  // Guarded by tablesMutex_.
};

}  // namespace lemon

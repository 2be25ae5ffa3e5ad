#pragma once

#include <memory>
#include <string>

#include "coordinator/coordinator.h"
#include "metadata/data_folder.h"

namespace lemon {

// Every role in one process, on one data folder.
class Standalone {
 public:
  static absl::StatusOr<std::unique_ptr<Standalone>> open(const std::string& folder,
                                                          ShardResources& resources);

  Coordinator& coordinator() { return coordinator_; }
  RegionServer& regionServer() { return regionServer_; }

 private:
  Standalone(std::unique_ptr<DataFolder> folder, ShardResources& resources)
      : folder_(std::move(folder)),
        regionServer_(folder_->shardsPath(), resources),
        master_(folder_->metadata(), regionServer_),
        coordinator_(master_, regionServer_) {}

  const std::unique_ptr<DataFolder> folder_;
  RegionServer regionServer_;
  Master master_;
  Coordinator coordinator_;
};

inline absl::StatusOr<std::unique_ptr<Standalone>> Standalone::open(const std::string& folder,
                                                                    ShardResources& resources) {
  LEMON_ASSIGN_OR_RETURN(std::unique_ptr<DataFolder> data, DataFolder::open(*resources.stores.env, folder));
  std::unique_ptr<Standalone> standalone(new Standalone(std::move(data), resources));
  LEMON_RETURN_IF_ERROR(standalone->master_.start());
  return standalone;
}

}  // namespace lemon

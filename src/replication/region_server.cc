#include "replication/region_server.h"

#include "region/files.h"

namespace lemon {

// Write threads spend much of their time waiting for syncs, so there are more of them than cores.
RegionServer::RegionServer(std::string folder, ShardResources& resources)
    : folder_(std::move(folder)),
      flusher_(resources.writeBufferBytes),
      writeThreads_(8 + std::thread::hardware_concurrency()),
      context_{resources, flusher_, writeThreads_} {}

RegionServer::~RegionServer() {
  while (!shards_.empty()) close(shards_.begin()->first);
}

absl::Status RegionServer::create(const wire::ShardDescriptor& descriptor) {
  LEMON_RETURN_IF_ERROR(Replica::create(folderOf(descriptor.id()), descriptor, context_.resources));
  return open(descriptor.id());
}

absl::Status RegionServer::open(ShardId id) {
  absl::StatusOr<std::unique_ptr<Replica>> opened = Replica::open(folderOf(id), context_);
  Hosted hosted;
  if (opened.ok()) {
    const auto destroyed = std::make_shared<std::promise<void>>();
    hosted.destroyed = destroyed->get_future();
    const std::shared_ptr<Replica> replica(opened->release(), [destroyed](Replica* last) {
      delete last;
      destroyed->set_value();
    });
    flusher_.noteWrite(replica);
    hosted.replica = replica;
  } else {
    hosted.replica =
        withContext(opened.status(), fmt::format("shard {} in {} did not open", id, folderOf(id)));
  }
  const std::lock_guard lock(mutex_);
  return (shards_[id] = std::move(hosted)).replica.status();
}

void RegionServer::close(ShardId id) {
  std::unique_lock lock(mutex_);
  auto entry = shards_.extract(id);
  lock.unlock();
  if (entry.empty() || !entry.mapped().replica.ok()) return;
  std::exchange(*entry.mapped().replica, nullptr)->shard().beginClosing();
  entry.mapped().destroyed.wait();
}

absl::Status RegionServer::drop(ShardId id) {
  close(id);
  return removeFolder(*context_.resources.stores.env, folderOf(id));
}

absl::StatusOr<std::shared_ptr<Replica>> RegionServer::find(ShardId id) const {
  const std::lock_guard lock(mutex_);
  const auto found = shards_.find(id);
  if (found == shards_.end()) return unavailable("shard {} is not on this server", id);
  return found->second.replica;
}

std::vector<std::shared_ptr<Replica>> RegionServer::replicas() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<Replica>> open;
  for (const auto& [id, hosted] : shards_) {
    if (hosted.replica.ok()) open.push_back(*hosted.replica);
  }
  return open;
}

void RegionServer::beginClosing() {
  for (const std::shared_ptr<Replica>& replica : replicas()) replica->shard().beginClosing();
}

absl::Status RegionServer::flushAll() {
  absl::Status status;
  for (const std::shared_ptr<Replica>& replica : replicas()) {
    if (replica->memoryBytes() != 0) status.Update(replica->flush());
  }
  return status;
}

}  // namespace lemon

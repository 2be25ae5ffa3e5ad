#include "replication/replica.h"

#include "region/files.h"

namespace lemon {
namespace {

// A shard with one copy never changes its primary.
constexpr uint64_t kEpoch = 1;

std::string storeFolder(const std::string& folder) { return folder + "/store"; }
std::string logFolder(const std::string& folder) { return folder + "/log"; }

}  // namespace

absl::Status Replica::create(const std::string& folder, const wire::ShardDescriptor& descriptor,
                             const ShardResources& resources) {
  for (const std::string& path : {folder, storeFolder(folder), logFolder(folder)}) {
    LEMON_RETURN_IF_ERROR(makeFolder(*resources.stores.env, path));
  }
  return Shard::create(storeFolder(folder), descriptor, resources);
}

absl::StatusOr<std::unique_ptr<Replica>> Replica::open(const std::string& folder,
                                                       const ReplicaContext& context) {
  LEMON_ASSIGN_OR_RETURN(std::unique_ptr<Shard> shard, Shard::open(storeFolder(folder), context.resources));
  const auto replay = [&](const LogRecord& record) {
    wire::LogEntry entry;
    if (!entry.ParseFromArray(record.payload.data(), static_cast<int>(record.payload.size()))) {
      return dataLoss("log entry {} is damaged", record.position);
    }
    shard->apply({&entry, 1});
    // The server may have less memory now than when it wrote the log.
    if (shard->memoryBytes() > context.resources.writeBufferBytes) return shard->flush().status();
    return shard->failure();
  };
  LEMON_ASSIGN_OR_RETURN(std::unique_ptr<Log> log, Log::open(*context.resources.stores.env, logFolder(folder),
                                                             shard->view()->position(), replay));
  return std::unique_ptr<Replica>(new Replica(context, std::move(shard), std::move(log)));
}

std::future<absl::Status> Replica::submit(wire::LogEntry entry) {
  std::promise<absl::Status> promise;
  std::future<absl::Status> outcome = promise.get_future();
  absl::Status status = shard_->failure();
  if (status.ok()) status = context_.flusher.waitForRoom();
  if (!status.ok()) {
    promise.set_value(status);
    return outcome;
  }
  entry.set_timestamp(context_.resources.clock());
  const std::lock_guard lock(mutex_);
  unlogged_.entries.push_back(std::move(entry));
  unlogged_.outcomes.push_back(std::move(promise));
  if (!std::exchange(isLogging_, true)) post(&Replica::logGroup);
  return outcome;
}

// A stage handles one group and then queues again, so that a busy shard leaves threads to the others.
void Replica::post(void (Replica::*stage)()) {
  context_.writeThreads.post([self = shared_from_this(), stage] { ((*self).*stage)(); });
}

void Replica::logGroup() {
  std::unique_lock lock(mutex_);
  Group group = std::exchange(unlogged_, {});
  lock.unlock();

  std::vector<std::string> payloads;
  payloads.reserve(group.entries.size());
  for (const wire::LogEntry& entry : group.entries) payloads.push_back(entry.SerializeAsString());
  const absl::Status status = withContext(log_->append(kEpoch, payloads).status(), "cannot write the log");
  payloads.clear();

  lock.lock();
  if (status.ok()) {
    logged_.push_back(std::move(group));
  } else {
    for (std::promise<absl::Status>& outcome : group.outcomes) outcome.set_value(status);
  }
  isLogging_ = !unlogged_.entries.empty();
  if (isLogging_) post(&Replica::logGroup);
  if (logged_.empty() || std::exchange(isApplying_, true)) return;
  lock.unlock();
  applyGroup();
}

void Replica::applyGroup() {
  std::unique_lock lock(mutex_);
  Group group = std::move(logged_.front());
  logged_.pop_front();
  lock.unlock();

  std::vector<absl::Status> outcomes = shard_->apply(group.entries);
  context_.flusher.noteWrite(shared_from_this());
  for (size_t i = 0; i < outcomes.size(); ++i) group.outcomes[i].set_value(std::move(outcomes[i]));

  lock.lock();
  isApplying_ = !logged_.empty();
  if (isApplying_) post(&Replica::applyGroup);
}

absl::Status Replica::flush() {
  LEMON_ASSIGN_OR_RETURN(const uint64_t position, shard_->flush());
  return log_->trim(position);
}

}  // namespace lemon

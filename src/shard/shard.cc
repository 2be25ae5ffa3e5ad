#include "shard/shard.h"

#include <spdlog/spdlog.h>

#include "wire/convert.h"

namespace lemon {

absl::Status Shard::create(const std::string& folder, const wire::ShardDescriptor& descriptor,
                           const ShardResources& resources) {
  LEMON_ASSIGN_OR_RETURN(
      const std::unique_ptr<Store> store,
      Store::open(folder, Store::Mode::kCreate, resources.stores, std::make_shared<PostingMerger>()));
  return Applier::initialize(*store, descriptor);
}

absl::StatusOr<std::unique_ptr<Shard>> Shard::open(const std::string& folder, ShardResources& resources) {
  LEMON_ASSIGN_OR_RETURN(
      std::unique_ptr<Store> store,
      Store::open(folder, Store::Mode::kOpen, resources.stores, std::make_shared<PostingMerger>()));
  LEMON_ASSIGN_OR_RETURN(const wire::ShardDescriptor descriptor, Applier::readDescriptor(*store));
  std::unique_ptr<Shard> shard(new Shard(std::move(store), descriptor, resources));
  LEMON_RETURN_IF_ERROR(shard->applier_.loadState());
  LEMON_RETURN_IF_ERROR(shard->index_.postOpen(shard->store_->latest(), shard->applier_.state().position));
  shard->publish();
  return shard;
}

Shard::Shard(std::unique_ptr<Store> store, const wire::ShardDescriptor& descriptor, ShardResources& resources)
    : resources_(resources),
      store_(std::move(store)),
      index_(fromWire(descriptor.schema().schema()).rules, resources.postings, resources.fields),
      entities_(resources.rows, resources.workers, {&index_}),
      applier_(*store_, entities_, descriptor) {}

std::vector<absl::Status> Shard::apply(std::span<const wire::LogEntry> entries) {
  const std::lock_guard lock(applyMutex_);
  std::vector<absl::Status> outcomes(entries.size());
  for (size_t i = 0; i < entries.size() && failure_.ok(); ++i) {
    if (const absl::Status status = applier_.apply(entries[i], outcomes[i]); !status.ok()) fail(status);
  }
  if (failure_.ok()) {
    publish();
  } else {
    outcomes.assign(entries.size(), failure_);
  }
  return outcomes;
}

void Shard::fail(const absl::Status& status) {
  const std::lock_guard lock(viewMutex_);
  failure_ = withContext(
      status, fmt::format("shard {} takes no writes until the server restarts", applier_.descriptor().id()));
  spdlog::error("{}", messageOf(failure_));
}

void Shard::publish() {
  const AppliedState& state = applier_.state();
  auto view = std::make_shared<const ShardView>(
      index_.view(store_->snapshot(), state.position, state.counters.nextId), entities_, state.counters.rows,
      resources_.workers);
  memoryBytes_ = index_.memoryBytes() + applier_.bytesWritten() - bytesFlushed_;
  const std::lock_guard lock(viewMutex_);
  view_.swap(view);
}

std::shared_ptr<const ShardView> Shard::view() const {
  const std::lock_guard lock(viewMutex_);
  return view_;
}

wire::ShardDescriptor Shard::descriptor() const {
  const std::lock_guard lock(applyMutex_);
  return applier_.descriptor();
}

absl::Status Shard::failure() const {
  const std::lock_guard lock(viewMutex_);
  return failure_;
}

absl::StatusOr<uint64_t> Shard::flush() {
  const std::lock_guard flushLock(flushMutex_);
  const auto betweenEntries = [&](absl::FunctionRef<absl::Status()> step) {
    // Freeing the old view's memstore is slow, so it goes only after the lock does.
    const std::shared_ptr<const ShardView> old = view();
    const std::lock_guard lock(applyMutex_);
    LEMON_RETURN_IF_ERROR(failure_);
    absl::Status status = step();
    publish();
    return status;
  };

  LEMON_RETURN_IF_ERROR(betweenEntries([&] {
    index_.preFlush(applier_.state().position);
    return absl::OkStatus();
  }));
  LEMON_RETURN_IF_ERROR(index_.flush(*store_));
  uint64_t position = 0;
  uint64_t bytesWritten = 0;
  LEMON_RETURN_IF_ERROR(betweenEntries([&] {
    index_.postFlush();
    position = applier_.state().position;
    bytesWritten = applier_.bytesWritten();
    return applier_.forgetOldWriters();
  }));
  LEMON_RETURN_IF_ERROR(store_->flush());
  LEMON_RETURN_IF_ERROR(betweenEntries([&] {
    bytesFlushed_ = bytesWritten;
    return absl::OkStatus();
  }));
  return position;
}

}  // namespace lemon

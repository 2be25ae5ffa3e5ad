#include "rpc/count_batcher.h"

#include <algorithm>
#include <condition_variable>
#include <optional>

#include "wire/convert.h"

namespace lemon {

struct CountBatcher::Batch {
  wire::ShardRequest request;
  std::unique_ptr<ShardCall> call;  // From when it is sent until a member takes it to wait for the reply.
  std::optional<absl::StatusOr<wire::ShardReply>> reply;
  std::condition_variable changed;
};

class CountBatcher::Member : public ShardCall {
 public:
  Member(CountBatcher& batcher, std::shared_ptr<Batch> batch, int index)
      : batcher_(batcher), batch_(std::move(batch)), index_(index) {}

  absl::StatusOr<wire::ShardReply> next() override { return batcher_.await(batch_, index_); }

 private:
  CountBatcher& batcher_;
  const std::shared_ptr<Batch> batch_;
  const int index_;
};

bool CountBatcher::accepts(const wire::ShardRequest& request) {
  constexpr size_t kLongestQuery = 1000;
  const wire::ShardRequest::Query& query = request.query();
  return request.has_query() && query.query().size() <= kLongestQuery &&
         std::ranges::all_of(query.parts(),
                             [](const auto& part) { return part.count() && part.limit() == 0; });
}

std::unique_ptr<ShardCall> CountBatcher::call(wire::ShardRequest request) {
  std::unique_lock lock(mutex_);
  if (gathering_ == nullptr) gathering_ = std::make_shared<Batch>();
  gathering_->request.set_to(request.to());
  auto& requests = *gathering_->request.mutable_batch()->mutable_requests();
  auto member = std::make_unique<Member>(*this, gathering_, requests.size());
  requests.Add(std::move(request));
  if (lastSent_.expired() || Clock::now() >= lastSentAt_ + longestWait_) sendGathered(lock);
  return member;
}

void CountBatcher::sendGathered(std::unique_lock<std::mutex>& lock) {
  const std::shared_ptr<Batch> batch = std::move(gathering_);
  lastSent_ = batch;
  lastSentAt_ = Clock::now();
  lock.unlock();
  std::unique_ptr<ShardCall> call = send_(batch->request);
  lock.lock();
  batch->call = std::move(call);
  batch->changed.notify_one();
}

absl::StatusOr<wire::ShardReply> CountBatcher::await(const std::shared_ptr<Batch>& batch, int index) {
  std::unique_lock lock(mutex_);
  while (!batch->reply) {
    if (batch == gathering_) {
      batch->changed.wait_until(lock, lastSentAt_ + longestWait_);
      if (batch == gathering_ && Clock::now() >= lastSentAt_ + longestWait_) sendGathered(lock);
    } else if (std::unique_ptr<ShardCall> call = std::move(batch->call)) {
      lock.unlock();
      absl::StatusOr<wire::ShardReply> reply = std::exchange(call, nullptr)->next();
      lock.lock();
      batch->reply = std::move(reply);
      batch->changed.notify_all();
      if (lastSent_.lock() != batch) break;
      lastSent_.reset();
      if (gathering_ != nullptr) sendGathered(lock);
    } else {
      batch->changed.wait(lock);
    }
  }
  absl::StatusOr<wire::ShardReply>& all = *batch->reply;
  LEMON_RETURN_IF_ERROR(all.status());
  if (index >= all->replies_size()) return internalError("a region server did not answer all of a batch");
  wire::ShardReply& reply = *all->mutable_replies(index);
  if (reply.has_failure()) return fromWire(reply.failure());
  return std::move(reply);
}

}  // namespace lemon

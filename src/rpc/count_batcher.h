#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>

#include "replication/network.h"

namespace lemon {

// A small count costs far less than the message that carries it. So while one message of counts is on its way
// to a server, further counts gather for the next. None waits for more than a moment. Thread-safe.
class CountBatcher {
 public:
  using Send = std::function<std::unique_ptr<ShardCall>(const wire::ShardRequest&)>;

  explicit CountBatcher(Send send, std::chrono::microseconds longestWait = std::chrono::milliseconds(1))
      : send_(std::move(send)), longestWait_(longestWait) {}

  static bool accepts(const wire::ShardRequest& request);

  // The batcher has to outlive the call.
  std::unique_ptr<ShardCall> call(wire::ShardRequest request);

 private:
  using Clock = std::chrono::steady_clock;
  struct Batch;
  class Member;

  void sendGathered(std::unique_lock<std::mutex>& lock);
  absl::StatusOr<wire::ShardReply> await(const std::shared_ptr<Batch>& batch, int index);

  const Send send_;
  const std::chrono::microseconds longestWait_;
  std::mutex mutex_;  // Guards the rest, and the batches.
  std::shared_ptr<Batch> gathering_;
  std::weak_ptr<Batch> lastSent_;  // Until it is answered.
  Clock::time_point lastSentAt_;
};

}  // namespace lemon

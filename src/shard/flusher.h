#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "base/status.h"

namespace lemon {

class Flushable {
 public:
  virtual ~Flushable() = default;

  // What a flush would free.
  virtual size_t memoryBytes() const = 0;
  virtual absl::Status flush() = 0;
};

// Keeps what all shards hold unflushed within a budget, by flushing the largest, and keeps restarts short,
// by flushing what has waited long. Thread-safe.
class Flusher {
 public:
  explicit Flusher(size_t budgetBytes, std::chrono::milliseconds longestWait = std::chrono::minutes(1));
  ~Flusher();

  // Says that the shard's memory has grown.
  void noteWrite(const std::shared_ptr<Flushable>& shard);

  // Holds a writer up while the budget is spent. It fails if flushing does.
  absl::Status waitForRoom();

 private:
  using Clock = std::chrono::steady_clock;

  struct Unflushed {
    Clock::time_point since;
    size_t bytes = 0;
  };

  void run();
  // These need mutex_.
  void record(const std::shared_ptr<Flushable>& shard);
  std::shared_ptr<Flushable> choose();

  const size_t budgetBytes_;
  const std::chrono::milliseconds longestWait_;
  std::mutex mutex_;  // Guards the rest.
  std::condition_variable wakeFlusher_;
  std::condition_variable wakeWriters_;
  std::map<std::weak_ptr<Flushable>, Unflushed, std::owner_less<>> shards_;
  size_t totalBytes_ = 0;
  absl::Status lastFlush_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace lemon

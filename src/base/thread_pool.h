#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/status.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace lemon {

// Runs tasks in the order posted, on threads that start when first needed. Thread-safe.
class ThreadPool {
 public:
  explicit ThreadPool(size_t maxThreads) : maxThreads_(maxThreads) {}
  // Waits for every posted task.
  ~ThreadPool();

  // The task must not throw.
  void post(std::function<void()> task);

  // Runs work(0) to work(count - 1), on the calling thread and on pool threads, and returns the first
  // failure, after which the rest is skipped. A busy pool never holds the caller up, so calls may nest.
  // Work that is too small to be worth waking a thread for sets `inParallel` to false.
  absl::Status forEach(size_t count, absl::FunctionRef<absl::Status(size_t)> work, bool inParallel = true);

 private:
  void run();

  const size_t maxThreads_;
  std::mutex mutex_;  // Guards the rest.
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool stopping_ = false;
};

}  // namespace lemon

#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "base/status.h"

namespace lemon {

// A thread that runs a job again and again: after each pause, or sooner when woken. Thread-safe.
class Ticker {
 public:
  Ticker() = default;
  ~Ticker() { stop(); }

  void start(std::chrono::milliseconds pause, std::function<void()> job) {
    thread_ = std::thread([this, pause, job = std::move(job)] {
      for (std::unique_lock lock(mutex_); !isStopping_;) {
        isWoken_ = false;
        lock.unlock();
        job();
        lock.lock();
        changed_.wait_for(lock, pause, [&] { return isWoken_ || isStopping_; });
      }
    });
  }

  // The job will begin again after this call.
  void wake() { set(isWoken_); }

  // Waits for the job, if it is running.
  void stop() {
    set(isStopping_);
    if (thread_.joinable()) thread_.join();
  }

 private:
  void set(bool& flag) {
    const std::lock_guard lock(mutex_);
    flag = true;
    changed_.notify_one();
  }

  std::mutex mutex_;  // Guards the flags.
  std::condition_variable changed_;
  bool isWoken_ = false;
  bool isStopping_ = false;
  std::thread thread_;
};

// Asks until the answer is yes or an error, pausing longer and longer. False if `patience` runs out.
template <typename IsDone>
absl::StatusOr<bool> pollUntil(std::chrono::milliseconds patience, IsDone isDone) {
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    LEMON_ASSIGN_OR_RETURN(const bool done, absl::StatusOr<bool>(isDone()));
    const auto waited =
        std::chrono::duration_cast<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
    if (done || waited >= patience) return done;
    std::this_thread::sleep_for(
        std::clamp(waited / 4, std::chrono::milliseconds(1), std::chrono::milliseconds(200)));
  }
}

}  // namespace lemon

#include "base/thread_pool.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/budget.h"

namespace lemon {
namespace {

// One forEach call. It is shared, because a helper may start after the call has returned.
class SharedLoop {
 public:
  SharedLoop(size_t count, absl::FunctionRef<absl::Status(size_t)> work) : count_(count), work_(work) {}

  void help() {
    const Budget::Loan loan(budget_);
    std::unique_lock lock(mutex_);
    while (next_ < count_ && status_.ok()) {
      const size_t item = next_++;
      ++running_;
      lock.unlock();
      const absl::Status result = work_(item);
      lock.lock();
      status_.Update(result);
      --running_;
    }
    finished_.notify_one();
  }

  absl::Status wait() {
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return running_ == 0; });
    return status_;
  }

 private:
  const size_t count_;
  const absl::FunctionRef<absl::Status(size_t)> work_;
  Budget* const budget_ = Budget::current();
  std::mutex mutex_;  // Guards the rest.
  std::condition_variable finished_;
  size_t next_ = 0;
  size_t running_ = 0;
  absl::Status status_;
};

}  // namespace

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::post(std::function<void()> task) {
  {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(task));
    if (tasks_.size() > idle_ && threads_.size() < maxThreads_ && !stopping_) {
      threads_.emplace_back([this] { run(); });
    }
  }
  wake_.notify_one();
}

absl::Status ThreadPool::forEach(size_t count, absl::FunctionRef<absl::Status(size_t)> work,
                                 bool inParallel) {
  if (count == 1 || !inParallel) {
    absl::Status status;
    for (size_t item = 0; item < count && status.ok(); ++item) status = work(item);
    return status;
  }
  const auto loop = std::make_shared<SharedLoop>(count, work);
  for (size_t helpers = 1; helpers < std::min(count, maxThreads_); ++helpers) post([loop] { loop->help(); });
  loop->help();
  return loop->wait();
}

void ThreadPool::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    wake_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
    --idle_;
    if (tasks_.empty()) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

}  // namespace lemon

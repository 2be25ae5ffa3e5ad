#pragma once

#include <functional>
#include <mutex>

namespace lemon {

// A callback that can be replaced while other threads call it. set() waits for a call of the old one.
class Listener {
 public:
  void set(std::function<void()> callback) {
    const std::lock_guard lock(mutex_);
    callback_ = std::move(callback);
  }

  void notify() {
    const std::lock_guard lock(mutex_);
    if (callback_) callback_();
  }

 private:
  std::mutex mutex_;
  std::function<void()> callback_;
};

}  // namespace lemon

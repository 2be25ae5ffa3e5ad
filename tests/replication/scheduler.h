#pragma once

#include <fmt/core.h>

#include <chrono>
#include <cmath>
#include <functional>
#include <map>
#include <random>

namespace lemon {

using Duration = std::chrono::microseconds;
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

// Simulated time and chance. All that happens follows from the seed.
class Scheduler {
 public:
  Scheduler(uint64_t seed, bool traces) : random_(seed), traces_(traces) {}

  Duration now() const { return now_; }
  void after(Duration delay, std::function<void()> event) { events_.emplace(now_ + delay, std::move(event)); }

  void runNext() {
    const auto next = events_.extract(events_.begin());
    now_ = next.key();
    next.mapped()();
  }

  uint64_t below(uint64_t end) { return random_() % end; }
  double fraction() { return static_cast<double>(random_() >> 11) * 0x1p-53; }
  bool chance(double probability) { return fraction() < probability; }
  // Every order of magnitude is as likely.
  Duration between(Duration least, Duration most) {
    return std::chrono::duration_cast<Duration>(least * std::pow(1.0 * most / least, fraction()));
  }

  template <typename... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) const {
    if (traces_) fmt::print("{:10.4f} {}\n", now_ / 1.0s, fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  std::mt19937_64 random_;
  const bool traces_;
  Duration now_{0};
  std::multimap<Duration, std::function<void()>> events_;
};

// A fault that lasts for a while.
class Spell {
 public:
  explicit Spell(const Scheduler& scheduler) : scheduler_(&scheduler) {}

  void castFor(Duration length) { end_ = std::max(end_, scheduler_->now() + length); }
  Duration left() const { return end_ - scheduler_->now(); }
  explicit operator bool() const { return left() > 0s; }

 private:
  const Scheduler* scheduler_;
  Duration end_{0};
};

}  // namespace lemon

#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lemon {

// SplitMix64. Unlike the standard engines it costs nothing to seed, so each row has a stream of its own, and
// unlike the standard distributions it gives the same numbers with every library.
class Random {
 public:
  enum class Purpose { kRow, kUpdates, kQueries };

  Random(uint64_t seed, Purpose purpose, uint64_t index = 0) : state_(seed) {
    state_ = next() + static_cast<uint64_t>(purpose);
    state_ = next() + index;
    state_ = next();
  }

  uint64_t next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  uint64_t below(uint64_t bound) { return next() % bound; }
  // In [0, 1).
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  // 16 letters and digits.
  std::string key() {
    constexpr std::string_view kLetters = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    std::string text(16, ' ');
    for (char& letter : text) letter = kLetters[below(kLetters.size())];
    return text;
  }

  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  uint64_t state_;
};

// Ranks from 0, each as likely as 1 / (rank + 1).
class Zipf {
 public:
  explicit Zipf(uint32_t ranks) : cumulative_(ranks) {
    for (uint32_t rank = 0; rank < ranks; ++rank) cumulative_[rank] = 1.0 / (rank + 1);
    std::partial_sum(cumulative_.begin(), cumulative_.end(), cumulative_.begin());
  }

  uint32_t size() const { return cumulative_.size(); }
  double probability(uint32_t rank) const { return 1.0 / (rank + 1) / cumulative_.back(); }
  uint32_t draw(Random& random) const {
    return std::ranges::lower_bound(cumulative_, random.fraction() * cumulative_.back()) -
           cumulative_.begin();
  }

 private:
  std::vector<double> cumulative_;
};

}  // namespace lemon

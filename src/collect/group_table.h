#pragma once

#include <absl/container/flat_hash_set.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/budget.h"
#include "base/coding.h"
#include "base/hash.h"
#include "collect/value.h"

namespace lemon {

// The count, sum and extremes of some values: of their numbers or, if they have none, of their times.
// Integers are summed exactly.
class Summary {
 public:
  void add(Value value) {
    if (value.kind > min_.kind || value.kind == ValueKind::kText) return;
    if (value.kind < min_.kind) *this = Summary(value);
    ++count_;
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
    if (const std::optional<Wide> whole = value.whole()) {
      wholes_ += *whole;
    } else {
      others_ += value.nearest;
    }
  }
  void add(const Summary& other);

  Summary() = default;
  static Summary read(ByteReader& packed);
  void appendTo(std::string& packed) const;

  uint64_t count() const { return count_; }
  // These need a count above 0.
  Value min() const { return min_; }
  Value max() const { return max_; }
  Number sum() const { return static_cast<Number>(wholes_) + others_; }
  Value average() const;
  std::string formatSum() const;

 private:
  explicit Summary(Value first) : min_(first), max_(first) {}

  Wide wholes_ = 0;
  Number others_ = 0;
  Value min_;
  Value max_;
  uint64_t count_ = 0;
};

// A group's key is a label for each field: a 0 where it is missing, or else a 1 and the sized value.
inline void appendLabel(std::string& key, std::optional<std::string_view> value) {
  key += static_cast<char>(value ? 1 : 0);
  if (value) appendSized(key, *value);
}
inline std::optional<std::string_view> readLabel(ByteReader& key) {
  return key.fixed<uint8_t>() != 0 ? std::optional(key.sized()) : std::nullopt;
}

// An error if groups that take so many bytes are too large for one message.
inline absl::Status checkPackedSize(size_t bytes) {
  constexpr size_t kMostBytes = size_t{1} << 30;
  return bytes <= kMostBytes ? absl::OkStatus()
                             : limitExceeded("the breakdown passes the limit of 1 GiB for its groups");
}

// Groups by their keys, each with a count and some summaries, within the query's memory. They are numbered
// from 0 as they are met.
class GroupTable {
 public:
  explicit GroupTable(size_t summaries) : width_(summaries), index_(0, ByKey{this}, ByKey{this}) {}

  absl::Status add(std::string_view key, uint64_t count, std::span<const Summary> summaries);
  // Adds what pack() has made of another table.
  absl::Status addPacked(std::string_view packed);
  std::string pack() const;

  size_t size() const { return groups_.size(); }
  std::optional<uint32_t> find(std::string_view key) const;
  std::string_view key(uint32_t group) const {
    const size_t start = group == 0 ? 0 : groups_[group - 1].keyEnd;
    return {keys_.data() + start, groups_[group].keyEnd - start};
  }
  uint64_t count(uint32_t group) const { return groups_[group].count; }
  std::span<const Summary> summaries(uint32_t group) const {
    return std::span(summaries_).subspan(group * width_, width_);
  }

 private:
  struct Entry {
    size_t keyEnd;
    uint64_t count;
  };

  // Hashes and compares groups and keys alike.
  struct ByKey {
    using is_transparent = void;

    std::string_view keyOf(uint32_t group) const { return table->key(group); }
    static std::string_view keyOf(std::string_view key) { return key; }
    size_t operator()(auto group) const { return hashBytes(keyOf(group)); }
    bool operator()(auto a, auto b) const { return keyOf(a) == keyOf(b); }

    const GroupTable* table;
  };

  const size_t width_;
  std::string keys_;
  std::vector<Entry> groups_;
  std::vector<Summary> summaries_;
  absl::flat_hash_set<uint32_t, ByKey, ByKey> index_;
  Reservation memory_;
};

}  // namespace lemon

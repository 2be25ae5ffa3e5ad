#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lemon {

// Timestamps are milliseconds since 1970. This one stands for the time at which the server takes the write.
inline constexpr int64_t kServerTime = INT64_MAX;
// No cell has a later timestamp.
inline constexpr int64_t kEndOfTime = INT64_MAX - 1;

// What a mutation does to a column or a family.
enum class CellKind : uint8_t {
  kValue,
  kDeleteColumn,         // The versions up to the timestamp.
  kDeleteFamily,         // The same in each of the family's columns. An empty family is every family.
  kDeleteVersion,        // The version at the timestamp or, with kServerTime, the newest.
  kDeleteFamilyVersion,  // The version at the timestamp in each of the family's columns.
  kIncrement,
  kAppend,
  kExpire,  // Only the server's own: drops what has expired around the column.
};

// An atomic change of one row: a Put, Delete, Increment or Append. Any of them can be copied into a
// std::vector<Mutation>.
class Mutation {
 public:
  const std::string& getRow() const { return key_; }

 protected:
  Mutation(std::string key, bool isDelete) : key_(std::move(key)), isDelete_(isDelete) {}

  void add(CellKind kind, std::string_view family, std::string_view qualifier, std::string_view value,
           int64_t timestamp);
  void setLifetime(std::chrono::milliseconds time) { timeToLive_ = time.count(); }

 private:
  friend struct ClientCodec;

  struct Edit {
    CellKind kind;
    size_t familySize;
    size_t qualifierSize;
    size_t valueSize;
    int64_t timestamp;
  };

  std::string key_;
  bool isDelete_;
  std::optional<int64_t> timeToLive_;
  std::vector<Edit> edits_;
  std::string bytes_;  // Each edit's family, qualifier and value, end to end.
};

// Adds a version to columns of a row, and keeps its others. A column keeps as many of its newest versions as
// its family allows. Of two at one timestamp, the later holds.
class Put : public Mutation {
 public:
  explicit Put(std::string key) : Mutation(std::move(key), false) {}

  Put& addColumn(std::string_view family, std::string_view qualifier, std::string_view value,
                 int64_t timestamp = kServerTime) {
    add(CellKind::kValue, family, qualifier, value, timestamp);
    return *this;
  }
  // Its cells expire this long after their timestamps, or sooner if their family says so.
  Put& setTimeToLive(std::chrono::milliseconds time) {
    setLifetime(time);
    return *this;
  }
};

// Removes what is named, or the whole row if nothing is. It has no effect on later puts, whatever their
// timestamps. `upTo` is inclusive.
class Delete : public Mutation {
 public:
  explicit Delete(std::string key) : Mutation(std::move(key), true) {}

  Delete& addColumn(std::string_view family, std::string_view qualifier, int64_t upTo = kEndOfTime) {
    return with(CellKind::kDeleteColumn, family, qualifier, upTo);
  }
  Delete& addFamily(std::string_view family, int64_t upTo = kEndOfTime);
  Delete& addAllFamilies(int64_t upTo) { return with(CellKind::kDeleteFamily, {}, {}, upTo); }
  // One version, by default the newest.
  Delete& addVersion(std::string_view family, std::string_view qualifier, int64_t timestamp = kServerTime) {
    return with(CellKind::kDeleteVersion, family, qualifier, timestamp);
  }
  // The version at that timestamp in each of the family's columns.
  Delete& addFamilyVersion(std::string_view family, int64_t timestamp) {
    return with(CellKind::kDeleteFamilyVersion, family, {}, timestamp);
  }

 private:
  Delete& with(CellKind kind, std::string_view family, std::string_view qualifier, int64_t timestamp) {
    add(kind, family, qualifier, {}, timestamp);
    return *this;
  }
};

// A counter is a cell of 8 bytes: a big-endian signed number, which wraps around.
std::string encodeCounter(int64_t number);
// Throws Error unless there are 8 bytes.
int64_t decodeCounter(std::string_view bytes);

// Adds to counters. A missing cell counts as 0, and one of another length is an error.
class Increment : public Mutation {
 public:
  explicit Increment(std::string key) : Mutation(std::move(key), false) {}

  Increment& addColumn(std::string_view family, std::string_view qualifier, int64_t amount) {
    add(CellKind::kIncrement, family, qualifier, encodeCounter(amount), kServerTime);
    return *this;
  }
};

// Adds bytes to the ends of cells. A missing cell counts as empty.
class Append : public Mutation {
 public:
  explicit Append(std::string key) : Mutation(std::move(key), false) {}

  Append& addColumn(std::string_view family, std::string_view qualifier, std::string_view bytes) {
    add(CellKind::kAppend, family, qualifier, bytes, kServerTime);
    return *this;
  }
};

// A test of a column's newest value, as in "the stored bytes are less than `value`". A missing cell passes
// kMissing, kEqual with an empty value, and kNotEqual with any other.
struct Condition {
  enum class Test { kEqual, kNotEqual, kLess, kLessOrEqual, kGreater, kGreaterOrEqual, kMissing, kExists };

  std::string family;
  std::string qualifier;
  Test test = Test::kEqual;
  std::string value;
};

}  // namespace lemon

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lemon {

// An atomic change of one row: a Put or a Delete. Either can be copied into a std::vector<Mutation>.
class Mutation {
 public:
  const std::string& getRow() const { return key_; }

 protected:
  enum class Action { kPut, kDeleteColumn, kDeleteFamily };

  Mutation(std::string key, bool isDelete) : key_(std::move(key)), isDelete_(isDelete) {}

  void add(Action action, std::string_view family, std::string_view qualifier, std::string_view value,
           std::optional<int64_t> timestamp);

 private:
  friend struct ClientCodec;

  struct Edit {
    Action action;
    size_t familySize;
    size_t qualifierSize;
    size_t valueSize;
    std::optional<int64_t> timestamp;
  };

  std::string key_;
  bool isDelete_;
  std::vector<Edit> edits_;
  std::string bytes_;  // Each edit's family, qualifier and value, end to end.
};

// Sets columns of a row and keeps its others. Of two values for one column, the later holds.
class Put : public Mutation {
 public:
  explicit Put(std::string key) : Mutation(std::move(key), false) {}

  // The server's clock stamps the cell, unless `timestamp` (milliseconds since 1970) is given.
  // A cell never replaces one with a later timestamp.
  Put& addColumn(std::string_view family, std::string_view qualifier, std::string_view value,
                 std::optional<int64_t> timestamp = std::nullopt) {
    add(Action::kPut, family, qualifier, value, timestamp);
    return *this;
  }
};

// Removes the named columns and families, or the whole row if none is named, whatever their timestamps.
// It has no effect on later puts.
class Delete : public Mutation {
 public:
  explicit Delete(std::string key) : Mutation(std::move(key), true) {}

  Delete& addColumn(std::string_view family, std::string_view qualifier) {
    add(Action::kDeleteColumn, family, qualifier, {}, std::nullopt);
    return *this;
  }
  Delete& addFamily(std::string_view family) {
    add(Action::kDeleteFamily, family, {}, {}, std::nullopt);
    return *this;
  }
};

}  // namespace lemon

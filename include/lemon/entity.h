#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lemon {

struct Column {
  std::string family;
  std::string qualifier;
  std::string value;
  int64_t timestamp = 0;  // Milliseconds since 1970.
};

// A column that points into its row, and is valid while that EntityEntry or a copy of it lives.
struct ColumnView {
  std::string_view family;
  std::string_view qualifier;
  std::string_view value;
  int64_t timestamp = 0;
};

// One row as it was read. Immutable, cheap to copy, and decoded only when asked. It keeps the whole reply
// that it came in alive.
class EntityEntry {
 public:
  // The row key.
  std::string getRow() const { return std::string(key_); }
  std::string_view getRowView() const { return key_; }

  // What it takes up in its reply.
  size_t getByteSize() const { return key_.size() + packed_.size(); }

  // In order of family, then qualifier, then newest version first.
  std::vector<Column> getColumns() const;

  // The same without copying.
  void forEachColumn(const std::function<void(const ColumnView&)>& visit) const;

  // Of the newest version that was read.
  std::optional<std::string> getValue(std::string_view family, std::string_view qualifier) const;

 private:
  friend struct ClientCodec;

  std::shared_ptr<const std::string> reply_;
  std::string_view key_;
  std::string_view packed_;
};

}  // namespace lemon

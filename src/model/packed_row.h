#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/coding.h"

// A row's cells in one string, as stored and as sent. docs/storage-format.md has the layout.
namespace lemon {

// In a mutation, stands for the time at which the server takes it.
inline constexpr int64_t kServerTime = INT64_MAX;

// The deletes occur only in mutations.
enum class CellKind : uint8_t { kValue, kDeleteColumn, kDeleteFamily };

struct Cell {
  std::string_view family;
  std::string_view qualifier;
  std::string_view value;
  int64_t timestamp = kServerTime;
  CellKind kind = CellKind::kValue;
};

// The order of a row: by family, then qualifier. A family's delete comes before its columns.
inline int compareCells(const Cell& a, const Cell& b) {
  if (a.family.data() != b.family.data() || a.family.size() != b.family.size()) {
    if (const int order = a.family.compare(b.family); order != 0) return order;
  }
  const bool aIsFamily = a.kind == CellKind::kDeleteFamily;
  const bool bIsFamily = b.kind == CellKind::kDeleteFamily;
  if (aIsFamily || bIsFamily) return int{bIsFamily} - int{aIsFamily};
  return a.qualifier.compare(b.qualifier);
}

// Appends the packed form of cells that are in order. No cells pack to nothing.
void packRow(std::span<const Cell> cells, std::string& out);

// Walks a packed row, which may be untrusted: while (reader.next()) use(reader.cell());
class CellReader {
 public:
  // What a cell states beside its qualifier and value.
  enum Flag : uint8_t { kNewFamily = 1, kOwnTimestamp = 2, kDeletesColumn = 4, kDeletesFamily = 8 };

  explicit CellReader(std::string_view row) : bytes_(row) {
    if (!row.empty()) rowTimestamp_ = static_cast<int64_t>(bytes_.varint());
  }

  // False at the end, and at damage, which ok() tells apart.
  bool next() {
    if (bytes_.empty()) return false;
    const uint64_t head = bytes_.varint();
    cell_.timestamp = rowTimestamp_;
    cell_.kind = CellKind::kValue;
    if ((head & 1) != 0) readFlagged();
    cell_.qualifier = bytes_.bytes(head >> 1);
    cell_.value = bytes_.sized();
    return bytes_.ok();
  }

  const Cell& cell() const { return cell_; }
  bool ok() const { return bytes_.ok(); }

 private:
  void readFlagged() {
    const auto flags = bytes_.fixed<uint8_t>();
    if (flags >= 2 * kDeletesFamily) bytes_.fail();
    if ((flags & kNewFamily) != 0) cell_.family = bytes_.sized();
    if ((flags & kOwnTimestamp) != 0) cell_.timestamp = static_cast<int64_t>(bytes_.varint());
    if ((flags & kDeletesColumn) != 0) cell_.kind = CellKind::kDeleteColumn;
    if ((flags & kDeletesFamily) != 0) cell_.kind = CellKind::kDeleteFamily;
  }

  ByteReader bytes_;
  int64_t rowTimestamp_ = 0;
  Cell cell_;
};

// A row with its key. Replies are lists of these.
struct KeyedRow {
  std::string_view key;
  std::string_view row;

  static KeyedRow read(ByteReader& list) { return {list.sized(), list.sized()}; }

  void appendTo(std::string& list) const {
    appendSized(list, key);
    appendSized(list, row);
  }
};

}  // namespace lemon

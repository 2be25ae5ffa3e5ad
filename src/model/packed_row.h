#pragma once

#include <lemon/mutation.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/coding.h"

// A row's cells in one string, as stored and as sent. docs/storage-format.md has the layout.
namespace lemon {

// Later than every expiry time.
inline constexpr int64_t kNever = INT64_MAX;

// No user can name this family. Its cells mark keys: reads never return them, deletes of the row spare them,
// and they alone do not make a row.
inline constexpr std::string_view kMarkerFamily = ".";

// One version of a column. Only mutations have kinds other than kValue.
struct Cell {
  std::string_view family;
  std::string_view qualifier;
  std::string_view value;
  int64_t timestamp = kServerTime;
  CellKind kind = CellKind::kValue;
  int64_t timeToLive = 0;  // Milliseconds, if it has a limit of its own.

  bool isOfWholeFamily() const {
    return kind == CellKind::kDeleteFamily || kind == CellKind::kDeleteFamilyVersion;
  }
};

// Whether the views are the very same, as those of neighbouring cells' families are.
inline bool isSameView(std::string_view a, std::string_view b) {
  return a.data() == b.data() && a.size() == b.size();
}

// Neighbouring qualifiers mostly differ at their ends, and testing there first saves a call.
inline bool isSameBytes(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.empty() || (a.back() == b.back() && a == b));
}

// The order of a row's columns: by family, then qualifier. A family's deletes come before its columns. In a
// stored row a column's versions follow each other, the newest first.
inline int compareColumns(const Cell& a, const Cell& b) {
  if (!isSameView(a.family, b.family)) {
    if (const int order = a.family.compare(b.family); order != 0) return order;
  }
  if (a.isOfWholeFamily() || b.isOfWholeFamily()) return int{b.isOfWholeFamily()} - int{a.isOfWholeFamily()};
  return a.qualifier.compare(b.qualifier);
}

// Appends the packed form of cells that are in order. No cells pack to nothing.
void packRow(std::span<const Cell> cells, std::string& out);

// Walks a packed row, which may be untrusted: while (reader.next()) use(reader.cell());
class CellReader {
 public:
  // What a cell states beside its qualifier and value.
  enum Flag : uint8_t { kNewFamily = 1, kOwnTimestamp = 2, kKindUnit = 4, kOwnTimeToLive = 32 };

  explicit CellReader(std::string_view row) : bytes_(row) {
    if (!row.empty()) rowTimestamp_ = static_cast<int64_t>(bytes_.varint());
  }

  // False at the end, and at damage, which ok() tells apart.
  bool next() {
    if (bytes_.empty()) return false;
    const uint64_t head = bytes_.varint();
    cell_.timestamp = rowTimestamp_;
    cell_.kind = CellKind::kValue;
    cell_.timeToLive = 0;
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
    if (flags >= 2 * kOwnTimeToLive) bytes_.fail();
    if ((flags & kNewFamily) != 0) cell_.family = bytes_.sized();
    if ((flags & kOwnTimestamp) != 0) cell_.timestamp = static_cast<int64_t>(bytes_.varint());
    if ((flags & kOwnTimeToLive) != 0) cell_.timeToLive = static_cast<int64_t>(bytes_.varint());
    cell_.kind = static_cast<CellKind>(flags % kOwnTimeToLive / kKindUnit);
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

// A row as the store has it.
struct StoredRow : KeyedRow {
  bool isPlain = true;      // It has no marker, and one version of each column.
  bool isPartial = false;   // It is wide, and only the pieces with the wanted columns were read.
  int64_t expiry = kNever;  // No cell expires before.
};

}  // namespace lemon

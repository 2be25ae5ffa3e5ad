#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "region/region_observer.h"

namespace lemon {

// What a row's value in Space::kRows says before its cells. docs/storage-format.md has the layout.
struct RowHead {
  bool isWide = false;  // Its cells are in pieces.
  bool isPlain = true;
  uint64_t columns = 0;  // Without the markers.
  uint64_t markers = 0;
  RowId id = 0;             // Only a live row has one.
  int64_t expiry = kNever;  // Of the first cell to go, unless it is wide.
  uint64_t bytes = 0;       // Of its packed cells, or of all pieces.

  bool isLive() const { return columns > 0; }

  // Leaves the cells in `value`. Nothing if it is damaged.
  static std::optional<RowHead> read(std::string_view& value) {
    ByteReader reader(value);
    const auto flags = reader.fixed<uint8_t>();
    RowHead head = {(flags & kWide) != 0, (flags & kNotPlain) == 0, reader.varint()};
    if (head.isLive()) head.id = reader.varint();
    if ((flags & kHasMarkers) != 0) head.markers = reader.varint();
    if ((flags & kExpires) != 0) head.expiry = static_cast<int64_t>(reader.varint());
    head.bytes = head.isWide ? reader.varint() : reader.rest().size();
    value = reader.rest();
    if (flags >= 2 * kExpires || head.bytes == 0) return std::nullopt;
    return head;
  }

  void appendTo(std::string& value) const {
    value.push_back(static_cast<char>((isWide ? kWide : 0) | (isPlain ? 0 : kNotPlain) |
                                      (markers > 0 ? kHasMarkers : 0) | (expiry != kNever ? kExpires : 0)));
    appendVarint(value, columns);
    if (isLive()) appendVarint(value, id);
    if (markers > 0) appendVarint(value, markers);
    if (expiry != kNever) appendVarint(value, expiry);
    if (isWide) appendVarint(value, bytes);
  }

  static constexpr unsigned kWide = 1;
  static constexpr unsigned kNotPlain = 2;
  static constexpr unsigned kHasMarkers = 4;
  static constexpr unsigned kExpires = 8;
};

absl::Status damagedRow(std::string_view key);

}  // namespace lemon

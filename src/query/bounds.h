#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <variant>

#include "base/status.h"
#include "model/typed_value.h"
#include "query/query.h"

// What the bounds of a range, a prefix or a network mean, whatever field they are asked of.
namespace lemon {

// IPv6, big-endian, with IPv4 mapped into it as ::ffff:a.b.c.d.
using Address = std::array<uint8_t, 16>;

std::optional<Address> parseAddress(std::string_view text);
// As in 10.0.0.0/8 or 2001:db8::/32.
std::optional<Closed<Address>> parseNetwork(std::string_view text);

// Numbers; times in microseconds; bytes, of which there are none if the start is not below the end.
using Bounds = std::variant<Closed<Number>, Closed<int64_t>, KeyRange>;

// Reads a kRange. Bounds that look like a mistake are an error.
absl::StatusOr<Bounds> readBounds(const Query& range, int64_t nowMillis);

// Puts times in place of a kRange's bounds such as now-30d.
absl::Status fixNow(Query& range, int64_t nowMillis);

// The byte strings that a kRange, kPrefix or kEquals takes in.
KeyRange bytesOf(const Query& condition);

inline bool isEmpty(const KeyRange& range) { return !range.end.empty() && range.end <= range.start; }

// A range that holds the key of every row that can match.
KeyRange keyRangeOf(const Query& query);

}  // namespace lemon

#pragma once

#include <lemon/schema.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace lemon {

// In byte order. The default split keys divide keys of these characters evenly.
inline constexpr std::string_view kKeyAlphabet =
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

// A shard's entity regions: adjacent, in key order, and at least one.
using Regions = std::vector<KeyRange>;

inline KeyRange rangeOf(const Regions& regions) { return {regions.front().start, regions.back().end}; }

inline bool isBeforeEnd(std::string_view key, const KeyRange& range) {
  return range.end.empty() || key < range.end;
}

inline bool contains(const KeyRange& range, std::string_view key) {
  return key >= range.start && isBeforeEnd(key, range);
}

KeyRange prefixRange(std::string_view prefix);
KeyRange intersect(const KeyRange& a, const KeyRange& b);

// Cuts all keys into regions and deals those to shards, as a user asked.
absl::StatusOr<std::vector<Regions>> planShards(const TableLayout& layout);

}  // namespace lemon

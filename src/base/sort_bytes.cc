#include "base/sort_bytes.h"

#include <algorithm>
#include <cstdint>
#include <vector>

namespace lemon {
namespace {

constexpr size_t kChunkBytes = 7;

struct Entry {
  uint64_t chunk;
  std::string_view text;
};

// Seven bytes, padded with zeros, and then how many there were, or 8 if more follow.
uint64_t chunkOf(std::string_view rest) {
  uint64_t chunk = std::min(rest.size(), kChunkBytes + 1);
  for (size_t i = 0; i < std::min(rest.size(), kChunkBytes); ++i) {
    chunk |= uint64_t{static_cast<uint8_t>(rest[i])} << (8 * (kChunkBytes - i));
  }
  return chunk;
}

// The texts are alike up to `depth`.
void sortFrom(std::span<Entry> entries, size_t depth) {
  constexpr size_t kFewEntries = 32;
  constexpr size_t kDeepest = 256;
  constexpr size_t kAhead = 16;
  if (entries.size() <= kFewEntries || depth > kDeepest) {
    std::ranges::sort(entries, {}, &Entry::text);
    return;
  }
  for (size_t i = 0; i < entries.size(); ++i) {
    if (i + kAhead < entries.size()) __builtin_prefetch(entries[i + kAhead].text.data() + depth);
    entries[i].chunk = chunkOf(entries[i].text.substr(depth));
  }
  if (!std::ranges::is_sorted(entries, {}, &Entry::chunk)) std::ranges::sort(entries, {}, &Entry::chunk);
  for (auto first = entries.begin(); first != entries.end();) {
    const uint64_t chunk = first->chunk;
    const auto end =
        std::find_if(first, entries.end(), [&](const Entry& entry) { return entry.chunk != chunk; });
    if (end - first > 1 && (chunk & 0xff) > kChunkBytes) sortFrom({first, end}, depth + kChunkBytes);
    first = end;
  }
}

}  // namespace

void sortBytes(std::span<std::string_view> texts) {
  std::vector<Entry> entries;
  entries.reserve(texts.size());
  for (const std::string_view text : texts) entries.push_back({0, text});
  sortFrom(entries, 0);
  std::ranges::transform(entries, texts.begin(), &Entry::text);
}

}  // namespace lemon

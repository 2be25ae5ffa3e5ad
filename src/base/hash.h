#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstdint>
#include <functional>
#include <string_view>

namespace lemon {

// XXH3. Stored checksums use it, so it never changes.
inline uint64_t hashBytes(std::string_view bytes, uint64_t seed = 0) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

// Lets a string-keyed map be searched by std::string_view: flat_hash_map<std::string, T, BytesHash,
// BytesEqual>.
struct BytesHash {
  using is_transparent = void;
  size_t operator()(std::string_view bytes) const { return hashBytes(bytes); }
};
using BytesEqual = std::equal_to<>;

}  // namespace lemon

#pragma once

#include <cstddef>

namespace lemon {

inline constexpr size_t kMaxKeyBytes = 32'767;
inline constexpr size_t kMaxCellBytes = size_t{10} << 20;  // Of a value, and of a qualifier.
inline constexpr size_t kMaxRowBytes = size_t{1} << 30;
inline constexpr size_t kMaxRequestBytes = size_t{64} << 20;
inline constexpr size_t kMaxQueryBytes = size_t{4} << 20;
inline constexpr size_t kMaxQueryTerms = 100'000;
inline constexpr size_t kMaxPlanTerms = 2'000'000;  // Once each field is replaced by its columns.
inline constexpr size_t kMaxQueryNesting = 200;
inline constexpr size_t kMaxTableNameBytes = 255;
inline constexpr size_t kMaxFamilyNameBytes = 127;
inline constexpr size_t kMaxShardsPerTable = 1024;
inline constexpr size_t kMaxRegionsPerTable = 65'536;

// A reply ends with the row that takes it past this size, and the client asks for the rest.
inline constexpr size_t kReplyBytes = size_t{4} << 20;

}  // namespace lemon

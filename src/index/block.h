#pragma once

#include <array>
#include <cstdint>

#include "region/region_observer.h"

// Row IDs are stored in segments of 2^20 and evaluated in blocks of 2^16.
namespace lemon {

inline constexpr unsigned kSegmentBits = 20;
inline constexpr unsigned kBlockBits = 16;
inline constexpr size_t kBlockIds = size_t{1} << kBlockBits;
inline constexpr unsigned kBlocksPerSegment = 1U << (kSegmentBits - kBlockBits);

using Segment = uint32_t;
using Offset = uint32_t;  // An ID's place in its segment.

inline Segment segmentOf(RowId id) { return static_cast<Segment>(id >> kSegmentBits); }
inline Offset offsetOf(RowId id) { return static_cast<Offset>(id & ((1U << kSegmentBits) - 1)); }
inline RowId idAt(Segment segment, Offset offset) { return RowId{segment} << kSegmentBits | offset; }

// One block as a bit for each ID.
struct alignas(64) Words : std::array<uint64_t, kBlockIds / 64> {
  bool test(uint16_t bit) const { return ((*this)[bit / 64] >> (bit % 64) & 1) != 0; }
  void set(uint16_t bit) { (*this)[bit / 64] |= uint64_t{1} << (bit % 64); }
  void reset(uint16_t bit) { (*this)[bit / 64] &= ~(uint64_t{1} << (bit % 64)); }
};

}  // namespace lemon

#pragma once

#include <cstdint>
#include <span>

#include "index/block.h"

// Operations on bit slices, in the best instruction set that the processor has. Slice i holds bit i of each
// row's code.
namespace lemon {

// The words of one cache line, and so 512 rows.
inline constexpr size_t kLineWords = 8;
inline constexpr size_t kLinesPerBlock = kBlockIds / 64 / kLineWords;

// Keeps the rows whose code is from `low` to `high`. 0 and UINT64_MAX cost nothing, and other bounds have to
// fit the slices. A line is read only until its rows are told apart from the bounds.
void keepBetween(std::span<const Words> slices, uint64_t low, uint64_t high, Words& rows);

// 64 words for each word of a line.
struct alignas(64) LineMatrix : std::array<std::array<uint64_t, kLineWords>, 64> {};

// Swaps bit i of [j][word] with bit j of [i][word], which turns codes into slices and back.
void transpose(LineMatrix& matrix);

}  // namespace lemon

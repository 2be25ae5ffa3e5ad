#pragma once

#include <cstdint>

#include "index/block.h"

// Whole-block operations, in the best instruction set that the processor has. `out` may be an input.
namespace lemon {

// These return the number of bits set in the result.
uint32_t andWords(const Words& a, const Words& b, Words& out);
uint32_t andNotWords(const Words& a, const Words& without, Words& out);
uint32_t countWords(const Words& words);

void orWords(const Words& a, const Words& b, Words& out);

// Writes the positions of the first `most` set bits, ascending, and returns how many there were.
uint32_t listBits(const Words& words, uint32_t most, uint16_t* out);

}  // namespace lemon

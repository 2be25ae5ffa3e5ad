#include "index/slice_kernels.h"

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "index/slice_kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lemon::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using LineTag = hn::CappedTag<uint64_t, kLineWords>;

// Goes from the highest slice down, over a list of the lines that have a row whose bits so far equal a
// bound's. No branch depends on the data, so the loads of many lines overlap.
template <bool HasLow, bool HasHigh>
void compare(std::span<const Words> slices, uint64_t low, uint64_t high, Words& rows) {
  const LineTag tag;
  const auto zero = hn::Zero(tag);
  Words tiedLow;
  Words tiedHigh;
  std::array<uint16_t, kLinesPerBlock> lines;
  size_t count = 0;
  for (size_t line = 0; line < rows.size(); line += kLineWords) {
    auto any = zero;
    for (size_t i = line; i < line + kLineWords; i += hn::Lanes(tag)) {
      const auto candidates = hn::Load(tag, rows.data() + i);
      if (HasLow) hn::Store(candidates, tag, tiedLow.data() + i);
      if (HasHigh) hn::Store(candidates, tag, tiedHigh.data() + i);
      any = hn::Or(any, candidates);
    }
    lines[count] = line;
    count += hn::AllTrue(tag, hn::Eq(any, zero)) ? 0 : 1;
  }
  for (size_t bit = slices.size(); bit-- > 0 && count > 0;) {
    const uint64_t* slice = slices[bit].data();
    const uint64_t* nextSlice = slices[bit > 0 ? bit - 1 : 0].data();
    const auto lowBit = hn::Set(tag, 0 - (low >> bit & 1));
    const auto highBit = hn::Set(tag, 0 - (high >> bit & 1));
    size_t left = 0;
    for (const size_t line : std::span(lines).first(count)) {
      __builtin_prefetch(nextSlice + line);
      auto any = zero;
      for (size_t i = line; i < line + kLineWords; i += hn::Lanes(tag)) {
        const auto ones = hn::Load(tag, slice + i);
        auto kept = hn::Load(tag, rows.data() + i);
        if (HasLow) {
          const auto tied = hn::Load(tag, tiedLow.data() + i);
          const auto parting = hn::And(tied, hn::Xor(ones, lowBit));
          kept = hn::AndNot(hn::And(parting, lowBit), kept);
          hn::Store(hn::Xor(tied, parting), tag, tiedLow.data() + i);
          any = hn::Or(any, hn::Xor(tied, parting));
        }
        if (HasHigh) {
          const auto tied = hn::Load(tag, tiedHigh.data() + i);
          const auto parting = hn::And(tied, hn::Xor(ones, highBit));
          kept = hn::AndNot(hn::AndNot(highBit, parting), kept);
          hn::Store(hn::Xor(tied, parting), tag, tiedHigh.data() + i);
          any = hn::Or(any, hn::Xor(tied, parting));
        }
        hn::Store(kept, tag, rows.data() + i);
      }
      lines[left] = line;
      left += hn::AllTrue(tag, hn::Eq(any, zero)) ? 0 : 1;
    }
    count = left;
  }
}

void betweenKernel(std::span<const Words> slices, uint64_t low, uint64_t high, Words& rows) {
  if (low != 0 && high != UINT64_MAX) {
    compare<true, true>(slices, low, high, rows);
  } else if (low != 0) {
    compare<true, false>(slices, low, high, rows);
  } else if (high != UINT64_MAX) {
    compare<false, true>(slices, low, high, rows);
  }
}

// Swaps the off-diagonal quarters of each square of twice `Size`, and goes on within the quarters.
template <int Size>
void swapQuarters(LineMatrix& matrix) {
  const LineTag tag;
  const auto lowHalves = hn::Set(tag, UINT64_MAX / ((uint64_t{1} << Size) + 1));
  for (size_t row = 0; row < matrix.size(); row = (row + Size + 1) & ~size_t{Size}) {
    for (size_t i = 0; i < kLineWords; i += hn::Lanes(tag)) {
      const auto upper = hn::Load(tag, matrix[row].data() + i);
      const auto lower = hn::Load(tag, matrix[row + Size].data() + i);
      const auto differing = hn::And(hn::Xor(hn::ShiftRight<Size>(upper), lower), lowHalves);
      hn::Store(hn::Xor(upper, hn::ShiftLeft<Size>(differing)), tag, matrix[row].data() + i);
      hn::Store(hn::Xor(lower, differing), tag, matrix[row + Size].data() + i);
    }
  }
  if constexpr (Size > 1) swapQuarters<Size / 2>(matrix);
}

void transposeKernel(LineMatrix& matrix) { swapQuarters<32>(matrix); }

}  // namespace lemon::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lemon {

HWY_EXPORT(betweenKernel);
HWY_EXPORT(transposeKernel);

void keepBetween(std::span<const Words> slices, uint64_t low, uint64_t high, Words& rows) {
  HWY_DYNAMIC_DISPATCH(betweenKernel)(slices, low, high, rows);
}

void transpose(LineMatrix& matrix) { HWY_DYNAMIC_DISPATCH(transposeKernel)(matrix); }

}  // namespace lemon
#endif

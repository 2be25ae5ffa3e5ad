#include "index/kernels.h"

#include <bit>

// Highway compiles the rest of this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "index/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lemon::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::ScalableTag<uint64_t>;
constexpr size_t kWords = kBlockIds / 64;

template <bool Negate>
uint32_t intersect(const Words& a, const Words& b, Words& out) {
  const Tag tag;
  auto counts = hn::Zero(tag);
  for (size_t i = 0; i < kWords; i += hn::Lanes(tag)) {
    const auto left = hn::Load(tag, a.data() + i);
    const auto right = hn::Load(tag, b.data() + i);
    const auto result = Negate ? hn::AndNot(right, left) : hn::And(right, left);
    hn::Store(result, tag, out.data() + i);
    counts = hn::Add(counts, hn::PopulationCount(result));
  }
  return hn::GetLane(hn::SumOfLanes(tag, counts));
}

uint32_t andKernel(const Words& a, const Words& b, Words& out) { return intersect<false>(a, b, out); }
uint32_t andNotKernel(const Words& a, const Words& b, Words& out) { return intersect<true>(a, b, out); }

uint32_t countKernel(const Words& words) {
  const Tag tag;
  auto counts = hn::Zero(tag);
  for (size_t i = 0; i < kWords; i += hn::Lanes(tag)) {
    counts = hn::Add(counts, hn::PopulationCount(hn::Load(tag, words.data() + i)));
  }
  return hn::GetLane(hn::SumOfLanes(tag, counts));
}

void orKernel(const Words& a, const Words& b, Words& out) {
  const Tag tag;
  for (size_t i = 0; i < kWords; i += hn::Lanes(tag)) {
    hn::Store(hn::Or(hn::Load(tag, a.data() + i), hn::Load(tag, b.data() + i)), tag, out.data() + i);
  }
}

uint32_t listKernel(const Words& words, uint32_t most, uint16_t* out) {
  const hn::CappedTag<uint64_t, 8> tag;
  uint32_t count = 0;
  for (size_t first = 0; first < kWords; first += 64) {
    // Which of the next 64 words are not zero, found without a branch.
    uint64_t occupied = 0;
    for (size_t i = 0; i < 64; i += hn::Lanes(tag)) {
      uint8_t mask[8];
      hn::StoreMaskBits(tag, hn::Ne(hn::Load(tag, words.data() + first + i), hn::Zero(tag)), mask);
      occupied |= uint64_t{mask[0]} << i;
    }
    for (; occupied != 0; occupied &= occupied - 1) {
      const size_t index = first + std::countr_zero(occupied);
      for (uint64_t word = words[index]; word != 0; word &= word - 1) {
        if (count == most) return count;
        out[count++] = static_cast<uint16_t>(index * 64 + std::countr_zero(word));
      }
    }
  }
  return count;
}

}  // namespace lemon::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lemon {

HWY_EXPORT(andKernel);
HWY_EXPORT(andNotKernel);
HWY_EXPORT(countKernel);
HWY_EXPORT(orKernel);
HWY_EXPORT(listKernel);

uint32_t andWords(const Words& a, const Words& b, Words& out) {
  return HWY_DYNAMIC_DISPATCH(andKernel)(a, b, out);
}

uint32_t andNotWords(const Words& a, const Words& without, Words& out) {
  return HWY_DYNAMIC_DISPATCH(andNotKernel)(a, without, out);
}

uint32_t countWords(const Words& words) { return HWY_DYNAMIC_DISPATCH(countKernel)(words); }

void orWords(const Words& a, const Words& b, Words& out) { HWY_DYNAMIC_DISPATCH(orKernel)(a, b, out); }

uint32_t listBits(const Words& words, uint32_t most, uint16_t* out) {
  return HWY_DYNAMIC_DISPATCH(listKernel)(words, most, out);
}

}  // namespace lemon
#endif

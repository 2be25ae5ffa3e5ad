#include "index/number_block.h"

#include <algorithm>

#include "base/bisect.h"
#include "index/kernels.h"
#include "index/slice_kernels.h"

namespace lemon {
namespace {

constexpr size_t kLongestOverlay = 256;
constexpr size_t kLineRows = kLineWords * 64;

}  // namespace

struct NumberBlock::Slices {
  explicit Slices(std::span<const RowNumber> rows) {
    std::vector<uint64_t> codes;
    code = NumberCode::fit(rows, codes);
    bits.resize(std::bit_width(code.largest));
    for (size_t i = 0; i < rows.size();) {
      const size_t line = rows[i].bit / kLineRows;
      LineMatrix matrix{};
      for (; i < rows.size() && rows[i].bit / kLineRows == line; ++i) {
        present.set(rows[i].bit);
        matrix[rows[i].bit % 64][rows[i].bit / 64 % kLineWords] = codes[i];
      }
      transpose(matrix);
      for (size_t bit = 0; bit < bits.size(); ++bit)
        std::ranges::copy(matrix[bit], &bits[bit][line * kLineWords]);
    }
  }

  void selectPresent(const Words* among, Words& out) const {
    if (among == nullptr) {
      out = present;
    } else {
      andWords(*among, present, out);
    }
  }

  // False, without touching `out`, if no code is in the range.
  bool select(const Words* among, Ordinal low, Ordinal high, Words& out) const {
    const auto first = firstPassing(0, code.largest, [&](uint64_t at) { return code.ordinalOf(at) >= low; });
    const auto end = firstPassing(0, code.largest, [&](uint64_t at) { return code.ordinalOf(at) > high; });
    if (!first || (end && *end <= *first)) return false;
    selectPresent(among, out);
    keepBetween(bits, *first, end ? *end - 1 : UINT64_MAX, out);
    return true;
  }

  uint64_t codeAt(uint16_t row) const {
    uint64_t value = 0;
    for (size_t bit = 0; bit < bits.size(); ++bit) value |= (bits[bit][row / 64] >> (row % 64) & 1) << bit;
    return value;
  }

  // The rows are ascending and present. A line with several is turned over whole.
  void fillOrdinals(std::span<RowNumber> rows) const {
    constexpr size_t kFewRows = 6;
    for (size_t i = 0; i < rows.size();) {
      const size_t line = rows[i].bit / kLineRows;
      if (i + kFewRows >= rows.size() || rows[i + kFewRows].bit / kLineRows != line) {
        rows[i].ordinal = code.ordinalOf(codeAt(rows[i].bit));
        ++i;
        continue;
      }
      LineMatrix matrix{};
      for (size_t bit = 0; bit < bits.size(); ++bit) {
        std::copy_n(&bits[bit][line * kLineWords], kLineWords, matrix[bit].begin());
      }
      transpose(matrix);
      for (; i < rows.size() && rows[i].bit / kLineRows == line; ++i) {
        rows[i].ordinal = code.ordinalOf(matrix[rows[i].bit % 64][rows[i].bit / 64 % kLineWords]);
      }
    }
  }

  Words present{};
  NumberCode code;
  std::vector<Words> bits;
};

absl::StatusOr<NumberBlockPointer> NumberBlock::decode(std::string_view stored, uint64_t position) {
  std::vector<RowNumber> rows;
  if (!stored.empty() && !decodeNumbers(stored, rows))
    return dataLoss("a stored block of numbers is damaged");
  auto block = std::make_shared<NumberBlock>();
  block->position_ = position;
  block->assign(std::move(rows));
  return block;
}

void NumberBlock::assign(std::vector<RowNumber> rows) {
  std::erase_if(rows, std::mem_fn(&RowNumber::isRemoval));
  slices_ = rows.size() > kLongestOverlay ? std::make_shared<const Slices>(rows) : nullptr;
  count_ = rows.size();
  least_ = UINT64_MAX;
  most_ = 0;
  for (const RowNumber& row : rows) {
    least_ = std::min(least_, row.ordinal);
    most_ = std::max(most_, row.ordinal);
  }
  overlay_ = slices_ == nullptr ? std::move(rows) : std::vector<RowNumber>();
}

NumberBlockPointer NumberBlock::patched(std::span<const NumberChange> changes, uint64_t position) const {
  const std::vector<RowNumber> newer = lastChanges(changes);
  auto copy = std::make_shared<NumberBlock>();
  copy->position_ = position;
  if (slices_ == nullptr || overlay_.size() + newer.size() > kLongestOverlay) {
    std::vector<RowNumber> older;
    read(nullptr, older);
    copy->assign(overlaid(older, newer, false));
    return copy;
  }
  copy->slices_ = slices_;
  copy->overlay_ = overlaid(overlay_, newer, true);
  copy->count_ = count_;
  copy->least_ = least_;
  copy->most_ = most_;
  for (const RowNumber& row : newer) {
    const auto old = std::ranges::lower_bound(overlay_, row.bit, {}, &RowNumber::bit);
    if (old != overlay_.end() && old->bit == row.bit ? !old->isRemoval : slices_->present.test(row.bit))
      --copy->count_;
    if (row.isRemoval) continue;
    ++copy->count_;
    copy->least_ = std::min(copy->least_, row.ordinal);
    copy->most_ = std::max(copy->most_, row.ordinal);
  }
  return copy;
}

size_t NumberBlock::memoryBytes() const {
  return sizeof *this + overlay_.capacity() * sizeof(RowNumber) +
         (slices_ != nullptr ? sizeof(Slices) + slices_->bits.size() * sizeof(Words) : 0);
}

void NumberBlock::select(const Words* among, Ordinal low, Ordinal high, Words& out) const {
  if (slices_ == nullptr || !slices_->select(among, low, high, out)) out.fill(0);
  for (const RowNumber& row : overlay_) {
    if (among != nullptr && !among->test(row.bit)) continue;
    !row.isRemoval&& row.ordinal >= low&& row.ordinal <= high ? out.set(row.bit) : out.reset(row.bit);
  }
}

void NumberBlock::read(const Words* among, std::vector<RowNumber>& rows) const {
  const auto first = std::ssize(rows);
  if (slices_ != nullptr) {
    Words wanted;
    slices_->selectPresent(among, wanted);
    for (const RowNumber& row : overlay_) wanted.reset(row.bit);
    std::vector<uint16_t> bits(countWords(wanted));
    listBits(wanted, bits.size(), bits.data());
    rows.resize(first + bits.size());
    for (size_t i = 0; i < bits.size(); ++i) rows[first + i].bit = bits[i];
    slices_->fillOrdinals(std::span(rows).subspan(first));
  }
  const auto middle = std::ssize(rows);
  std::ranges::copy_if(overlay_, std::back_inserter(rows), [&](const RowNumber& row) {
    return !row.isRemoval && (among == nullptr || among->test(row.bit));
  });
  std::ranges::inplace_merge(rows.begin() + first, rows.begin() + middle, rows.end(), {}, &RowNumber::bit);
}

}  // namespace lemon

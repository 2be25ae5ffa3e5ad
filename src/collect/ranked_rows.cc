#include "collect/ranked_rows.h"

#include <algorithm>
#include <deque>

#include "collect/shortlist.h"

namespace lemon {
namespace {

constexpr size_t kFewestRanked = 64;

}  // namespace

RankedRows::Block::Block(std::span<const Found> sorted) {
  bits.reserve(sorted.size());
  values.reserve(sorted.size());
  for (const Found& row : sorted) {
    bits.push_back(row.bit);
    values.emplace_back(row.value);
    bytes += sizeof row.bit + sizeof(KeptValue) + row.value.text.size();
  }
}

absl::StatusOr<std::shared_ptr<const RankedRows>> RankedRows::build(const FieldSource& source,
                                                                    Segment segment, const Ordering& ordering,
                                                                    const KeptValue& low) {
  source.index().index->changeLog().watch();
  Step live;
  LEMON_ASSIGN_OR_RETURN(live.posting, source.liveRows(segment));
  live.blocks = live.posting->occupiedBlocks();
  Shortlist shortlist({.low = low}, std::max<size_t>(kFewestRanked, live.posting->count() / 64), 0);
  LEMON_RETURN_IF_ERROR(OrderScanner(source, ordering)
                            .scan({segment, std::move(live)}, shortlist.stretch(), false,
                                  [&](RowId blockStart, std::span<const Found> found, Stretch& stretch) {
                                    absl::Status status = shortlist.offer(0, blockStart, found);
                                    stretch = shortlist.stretch();
                                    return status;
                                  }));
  const std::vector<Candidate> candidates = shortlist.finish();
  std::array<std::vector<Found>, kBlocksPerSegment> byBlock;
  for (const Candidate& row : candidates) {
    byBlock[offsetOf(row.id) >> kBlockBits].push_back({row.value.view(), static_cast<uint16_t>(row.id)});
  }
  auto ranked = std::make_shared<RankedRows>();
  ranked->stretch_ = shortlist.stretch();
  ranked->builtCount_ = candidates.size();
  for (unsigned block = 0; block < kBlocksPerSegment; ++block)
    ranked->blocks_[block] = std::make_shared<Block>(byBlock[block]);
  return ranked;
}

absl::StatusOr<std::shared_ptr<const RankedRows>> RankedRows::patched(const FieldSource& source,
                                                                      Segment segment,
                                                                      const Ordering& ordering,
                                                                      std::span<const Offset> changed) const {
  MatchSet live;
  LEMON_ASSIGN_OR_RETURN(const std::vector<RowId> ids, source.liveIds(segment, changed));
  for (const RowId id : ids) live.add(id);
  const SegmentRows rows(segment, live);
  SegmentValues values;
  LEMON_RETURN_IF_ERROR(values.open(source, rows, false));
  std::array<std::vector<Found>, kBlocksPerSegment> entering;
  std::deque<KeptValue> kept;
  LEMON_RETURN_IF_ERROR(rows.forEachBlock([&](const BlockRows& block) {
    return values.find(block, ordering, stretch_, [&](std::span<const Found> found) {
      for (const Found& row : found)
        entering[block.block].push_back({kept.emplace_back(row.value).view(), row.bit});
      return absl::OkStatus();
    });
  }));

  auto copy = std::make_shared<RankedRows>(*this);
  while (!changed.empty()) {
    const unsigned block = changed[0] >> kBlockBits;
    Words isChanged{};
    for (; !changed.empty() && changed[0] >> kBlockBits == block; changed = changed.subspan(1))
      isChanged.set(changed[0]);
    const Block& old = *blocks_[block];
    std::vector<Found>& sorted = entering[block];
    if (sorted.empty() && std::ranges::none_of(old.bits, [&](uint16_t bit) { return isChanged.test(bit); }))
      continue;
    std::ranges::sort(sorted, {}, &Found::value);
    const ptrdiff_t entered = std::ssize(sorted);
    for (size_t i = 0; i < old.bits.size(); ++i) {
      if (!isChanged.test(old.bits[i])) sorted.push_back({old.values[i].view(), old.bits[i]});
    }
    std::ranges::inplace_merge(sorted, sorted.begin() + entered, {}, &Found::value);
    copy->blocks_[block] = std::make_shared<Block>(sorted);
  }
  return copy;
}

size_t RankedRows::count() const {
  size_t count = 0;
  for (const auto& block : blocks_) count += block->bits.size();
  return count;
}

size_t RankedRows::memoryBytes() const {
  size_t bytes = sizeof *this + stretch_.low.text.size() + stretch_.high.text.size();
  for (const auto& block : blocks_) bytes += sizeof(Block) + block->bytes;
  return bytes;
}

bool RankedRows::isWorn() const {
  return count() < builtCount_ / 2 || count() > 2 * builtCount_ + kFewestRanked;
}

void RankedRows::find(const BlockRows& rows, const Stretch& stretch, std::vector<Found>& found) const {
  const Block& block = *blocks_[rows.block];
  size_t first = 0;
  if (stretch.low.rank != 0 || !stretch.includesLow) {
    const auto isBefore = [&](const KeptValue& value) { return !stretch.isAboveLow(value.view()); };
    first = std::ranges::partition_point(block.values, isBefore) - block.values.begin();
  }
  // Values are looked at only where a row matches, and now and then to see whether the stretch has ended.
  for (size_t i = first; i < block.bits.size(); ++i) {
    const bool matches = rows.words.test(block.bits[i]);
    if (!matches && i % 128 != 127) continue;
    if (!stretch.isBelowHigh(block.values[i].view())) return;
    if (matches) found.push_back({block.values[i].view(), block.bits[i]});
  }
}

char OrderScanner::kindOf(bool isOfStart) const {
  return static_cast<char>(int{isOfStart} | int{ordering_.descending} << 1 |
                           int{ordering_.missingFirst} << 2 | int{ordering_.asBytes} << 3);
}

absl::StatusOr<std::shared_ptr<const RankedRows>> OrderScanner::findRanked(Segment segment, bool isOfStart,
                                                                           const KeptValue& low) {
  std::vector<Offset> changed;
  CachedColumn cached = source_.findCached(segment, kindOf(isOfStart), changed);
  rent_ = cached.rent;
  if (cached.ranked == nullptr || cached.ranked->isWorn() || !cached.ranked->stretch().contains(low.view()))
    return nullptr;
  if (!changed.empty()) {
    LEMON_ASSIGN_OR_RETURN(cached.ranked, cached.ranked->patched(source_, segment, ordering_, changed));
  }
  if (cached.position < source_.index().position)
    source_.keep(segment, kindOf(isOfStart), cached, cached.ranked->memoryBytes());
  return cached.ranked;
}

absl::Status OrderScanner::payRent(Segment segment, const KeptValue& low, uint64_t rows) {
  const char kind = kindOf(low.rank == 0);
  LEMON_ASSIGN_OR_RETURN(const PostingPointer live, source_.liveRows(segment));
  uint64_t rent = rent_ + rows;
  if (rent > live->count() + kFewestRanked) {
    const auto ranked = RankedRows::build(source_, segment, ordering_, low);
    if (!absl::IsOutOfRange(ranked.status())) LEMON_RETURN_IF_ERROR(ranked.status());
    if (ranked.ok() && source_.keep(segment, kind, {.ranked = *ranked}, (*ranked)->memoryBytes()))
      return absl::OkStatus();
    rent = 0;
  }
  source_.keep(segment, kind, {.rent = rent}, 0);
  return absl::OkStatus();
}

absl::Status OrderScanner::scan(const SegmentRows& rows, Stretch stretch, bool usesCache, Sink sink) {
  // A block's slices take as long to search as so many rows take to rank.
  constexpr uint64_t kLeastRentOfBlock = 4096;
  const Segment segment = rows.segment();
  usesCache &= source_.isIndexed();
  std::shared_ptr<const RankedRows> ranked;
  if (usesCache) {
    LEMON_ASSIGN_OR_RETURN(ranked, findRanked(segment, true, stretch.low));
  }
  if (usesCache && ranked == nullptr && stretch.low.rank != 0) {
    LEMON_ASSIGN_OR_RETURN(ranked, findRanked(segment, false, stretch.low));
  }
  SegmentValues values;
  LEMON_RETURN_IF_ERROR(values.open(source_, rows, false));

  std::vector<Found> found;
  uint64_t rent = 0;
  LEMON_RETURN_IF_ERROR(rows.forEachBlock([&](const BlockRows& block) -> absl::Status {
    const RowId blockStart = idAt(segment, block.offset(0));
    const auto pass = [&](std::span<const Found> some) { return sink(blockStart, some, stretch); };
    if (ranked == nullptr) {
      rent += std::max<uint64_t>(block.count, source_.slicedColumn() != nullptr ? kLeastRentOfBlock : 0);
      return values.find(block, ordering_, stretch, pass);
    }
    found.clear();
    ranked->find(block, stretch, found);
    if (!found.empty()) LEMON_RETURN_IF_ERROR(pass(found));
    const Stretch& known = ranked->stretch();
    const auto order = stretch.high.view() <=> known.high.view();
    if (std::is_lt(order) || (std::is_eq(order) && (known.includesHigh || !stretch.includesHigh)))
      return absl::OkStatus();
    return values.find(block, ordering_,
                       {known.high, stretch.high, !known.includesHigh, stretch.includesHigh}, pass);
  }));
  return usesCache && rent > 0 ? payRent(segment, stretch.low, rent) : absl::OkStatus();
}

}  // namespace lemon

#include "index/posting.h"

#include <algorithm>
#include <numeric>

#include "index/kernels.h"

namespace lemon {
namespace {

void fillFromList(std::span<const uint16_t> bits, Words& words) {
  words.fill(0);
  for (const uint16_t bit : bits) words.set(bit);
}

unsigned blockOf(const Change& change) { return change.offset() >> kBlockBits; }

}  // namespace

absl::StatusOr<PostingPointer> Posting::decode(std::string_view stored, uint64_t position) {
  auto posting = std::make_shared<Posting>();
  posting->position_ = position;
  if (stored.empty()) return posting;
  ByteReader reader(stored);
  const IdSet set = IdSet::read(reader);
  if (!reader.ok()) return dataLoss("a stored posting is damaged");
  set.forEachBlock([&](unsigned block, std::span<const uint16_t> bits) { posting->addList(block, bits); },
                   [&](unsigned block, const Words& words) { posting->addWords(block, words); });
  return posting;
}

PostingPointer Posting::patched(std::span<const Change> changes, uint64_t position) const {
  // A counting sort by block, which keeps each block's changes in their order.
  std::array<size_t, kBlocksPerSegment + 1> next{};
  for (const Change& change : changes) ++next[blockOf(change) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  const auto starts = next;
  std::vector<Change> byBlock(changes.size());
  for (const Change& change : changes) byBlock[next[blockOf(change)]++] = change;

  auto copy = std::make_shared<Posting>();
  copy->position_ = position;
  copy->lists_.reserve(lists_.size());
  Words scratch;
  for (unsigned block = 0; block < kBlocksPerSegment; ++block) {
    if (starts[block] != starts[block + 1]) {
      if (isList(block)) {
        fillFromList(list(block), scratch);
      } else {
        scratch = words(block);
      }
      for (size_t i = starts[block]; i < starts[block + 1]; ++i) {
        const auto bit = static_cast<uint16_t>(byBlock[i].offset());
        byBlock[i].isRemoval() ? scratch.reset(bit) : scratch.set(bit);
      }
      copy->addWords(block, scratch);
    } else if (isList(block)) {
      copy->addList(block, list(block));
    } else {
      copy->noteBlock(block, count(block));
      copy->words_.push_back(words_[blocks_[block].start]);
    }
  }
  return copy;
}

size_t Posting::memoryBytes() const {
  return sizeof *this + lists_.capacity() * sizeof(uint16_t) + words_.size() * (sizeof(Words) + 64);
}

const Words& Posting::expand(unsigned block, Words& scratch) const {
  if (!isList(block)) return words(block);
  fillFromList(list(block), scratch);
  return scratch;
}

bool Posting::contains(Offset offset) const {
  const unsigned block = offset >> kBlockBits;
  const auto bit = static_cast<uint16_t>(offset);
  return isList(block) ? std::ranges::binary_search(list(block), bit) : words(block).test(bit);
}

PostingPointer PostingBuilder::finish() const {
  auto posting = std::make_shared<Posting>();
  for (unsigned block = 0; block < kBlocksPerSegment; ++block) {
    if (blocks_[block] != nullptr) posting->addWords(block, *blocks_[block]);
  }
  return posting;
}

void Posting::noteBlock(unsigned block, size_t count) {
  blocks_[block] = {static_cast<uint32_t>(count),
                    static_cast<uint32_t>(count <= kLongestList ? lists_.size() : words_.size())};
  count_ += count;
  if (count != 0) occupied_ |= 1U << block;
}

void Posting::addList(unsigned block, std::span<const uint16_t> bits) {
  noteBlock(block, bits.size());
  if (isList(block)) {
    lists_.insert(lists_.end(), bits.begin(), bits.end());
    return;
  }
  // Allocated apart from its reference counts, which would take it into the next size class.
  auto words = std::make_unique<Words>();
  fillFromList(bits, *words);
  words_.push_back(std::move(words));
}

void Posting::addWords(unsigned block, const Words& words) {
  noteBlock(block, countWords(words));
  if (isList(block)) {
    lists_.resize(lists_.size() + count(block));
    listBits(words, count(block), lists_.data() + blocks_[block].start);
  } else {
    words_.push_back(std::make_unique<Words>(words));
  }
}

}  // namespace lemon

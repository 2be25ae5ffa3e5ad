#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "base/status.h"
#include "index/block.h"
#include "index/posting_delta.h"

namespace lemon {

// The rows of one segment that have one term, in the form that queries read. Immutable.
class Posting {
 public:
  using Edit = Change;

  // Blocks with more rows than this are kept as words, which is larger than Roaring's form but much faster.
  static constexpr uint32_t kLongestList = 512;

  // An empty string is an empty posting.
  static absl::StatusOr<std::shared_ptr<const Posting>> decode(std::string_view stored, uint64_t position);

  // A copy with the changes applied, oldest first. It shares the words of blocks that they leave alone.
  std::shared_ptr<const Posting> patched(std::span<const Change> changes, uint64_t position) const;

  // It holds every change up to this log position.
  uint64_t position() const { return position_; }
  uint32_t count() const { return count_; }
  // A bit for each block that has a row.
  uint32_t occupiedBlocks() const { return occupied_; }
  size_t memoryBytes() const;

  uint32_t count(unsigned block) const { return blocks_[block].count; }
  bool isList(unsigned block) const { return count(block) <= kLongestList; }
  std::span<const uint16_t> list(unsigned block) const {
    return {lists_.data() + blocks_[block].start, count(block)};
  }
  const Words& words(unsigned block) const { return *words_[blocks_[block].start]; }
  // The block as words: its own, or `scratch` filled from its list.
  const Words& expand(unsigned block, Words& scratch) const;
  bool contains(Offset offset) const;

 private:
  friend class PostingBuilder;

  struct Block {
    uint32_t count = 0;
    uint32_t start = 0;  // In lists_ or in words_.
  };

  void noteBlock(unsigned block, size_t count);
  void addList(unsigned block, std::span<const uint16_t> bits);
  void addWords(unsigned block, const Words& words);

  uint64_t position_ = 0;
  uint32_t count_ = 0;
  uint32_t occupied_ = 0;
  std::vector<uint16_t> lists_;
  std::vector<std::shared_ptr<const Words>> words_;
  std::array<Block, kBlocksPerSegment> blocks_;
};

using PostingPointer = std::shared_ptr<const Posting>;

// Gathers a segment's rows, in any order.
class PostingBuilder {
 public:
  void add(Offset offset) {
    std::unique_ptr<Words>& words = blocks_[offset >> kBlockBits];
    if (words == nullptr) [[unlikely]]
      words = std::make_unique<Words>();
    words->set(static_cast<uint16_t>(offset));
  }

  PostingPointer finish() const;

 private:
  std::array<std::unique_ptr<Words>, kBlocksPerSegment> blocks_;
};

}  // namespace lemon

#include "index/posting.h"

#include <random>
#include <set>

#include "index/kernels.h"
#include "index/memstore.h"
#include "support/assertions.h"

namespace lemon {
namespace {

std::set<Offset> offsetsOf(const Posting& posting) {
  std::set<Offset> offsets;
  std::vector<uint16_t> bits(kBlockIds);
  Words scratch;
  for (unsigned block = 0; block < kBlocksPerSegment; ++block) {
    const uint32_t count = listBits(posting.expand(block, scratch), kBlockIds, bits.data());
    EXPECT_EQ(count, posting.count(block));
    for (uint32_t i = 0; i < count; ++i) offsets.insert(block << kBlockBits | bits[i]);
  }
  EXPECT_EQ(offsets.size(), posting.count());
  return offsets;
}

std::string merge(const std::vector<std::string>& operands, bool isComplete) {
  std::string result;
  EXPECT_TRUE(PostingMerger().merge(std::vector<std::string_view>(operands.begin(), operands.end()),
                                    isComplete, result));
  return result;
}

// Runs, dense stretches and scattered offsets, so that every kind of container occurs.
std::vector<Change> randomChanges(std::mt19937& random) {
  std::vector<Change> changes;
  for (unsigned stretch = random() % 4; stretch > 0; --stretch) {
    const bool isRemoval = random() % 3 == 0;
    const uint32_t gap = 1U << (random() % 8);
    Offset offset = random() % 3 * 500'000 + 60'000 * (random() % 2);
    for (uint32_t left = 1U << (random() % 14); left > 0; --left) {
      changes.emplace_back(1, offsetOf(offset += 1 + random() % gap), isRemoval);
    }
  }
  return changes;
}

TEST(Posting, MergingInAnyGroupingEqualsPatching) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    std::set<Offset> expected;
    std::vector<std::string> operands;
    PostingPointer patched = must(Posting::decode("", 0));
    for (int flush = 0; flush < 6; ++flush) {
      std::vector<Change> changes = randomChanges(random);
      for (const Change& change : changes) {
        expected.erase(change.offset());
        if (!change.isRemoval()) expected.insert(change.offset());
      }
      patched = patched->patched(changes, 0);
      operands.emplace_back(DeltaEncoder().encode(changes));
      if (random() % 2 == 0 && operands.size() > 2) {
        const std::string folded = merge({operands.end() - 2, operands.end()}, false);
        operands.pop_back();
        operands.back() = folded;
      }
      const std::string stored = merge(operands, true);
      ASSERT_EQ(stored.empty(), expected.empty()) << seed;
      ASSERT_EQ(offsetsOf(*must(Posting::decode(stored, 0))), expected) << seed;
    }
    ASSERT_EQ(offsetsOf(*patched), expected) << seed;
  }
}

TEST(Posting, ADamagedBitmapIsRefusedOrStaysInItsSegment) {
  std::vector<Change> changes;
  for (Offset i = 0; i < 100; ++i) {
    changes.emplace_back(1, 7 * i, false);
    changes.emplace_back(1, 2 * kBlockIds - 100 + i, false);
  }
  const std::string stored(DeltaEncoder().encode(changes));
  size_t refused = 0;
  for (size_t byte = 0; byte < stored.size(); ++byte) {
    std::string damaged = stored;
    damaged[byte] ^= '\x50';
    const absl::StatusOr<PostingPointer> posting = Posting::decode(damaged, 0);
    refused += posting.ok() ? 0 : 1;
    if (posting.ok()) offsetsOf(**posting);
  }
  EXPECT_GT(refused, stored.size() / 2);
}

TEST(Memstore, AReaderSeesExactlyTheChangesUpToItsPosition) {
  constexpr uint64_t kLast = 30'000;
  Memstore memstore(0);
  std::atomic<uint64_t> published = 0;
  const std::jthread writer([&] {
    for (uint64_t position = 1; position <= kLast; ++position) {
      memstore.add("hot", Change(position, static_cast<Offset>(position), false));
      memstore.add(std::to_string(position), Change(position, 0, true));
      memstore.commit();
      published = position;
    }
  });
  for (uint64_t position = 0; position < kLast;) {
    position = published;
    if (position < 10) continue;
    std::vector<Change> changes;
    memstore.read("hot", position - 9, position, changes);
    memstore.read(std::to_string(position / 2), 0, position, changes);
    ASSERT_EQ(changes.size(), 11);
    ASSERT_EQ(changes[0].offset(), position - 9);
    ASSERT_EQ(changes[9].offset(), position);
    ASSERT_TRUE(changes[10].isRemoval());
  }
  EXPECT_EQ(memstore.keys().size(), kLast + 1);
}

}  // namespace
}  // namespace lemon

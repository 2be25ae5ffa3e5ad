#include "index/number_block.h"

#include <hwy/targets.h>

#include <map>
#include <random>

#include "support/assertions.h"

namespace lemon {
namespace {

using Model = std::map<uint16_t, Ordinal>;

NumberBlockPointer fullBlock(const std::function<Ordinal(int64_t)>& ordinalOf) {
  std::vector<RowNumber> rows(kBlockIds);
  for (size_t bit = 0; bit < kBlockIds; ++bit)
    rows[bit] = {ordinalOf(static_cast<int64_t>(bit)), static_cast<uint16_t>(bit)};
  return must(NumberBlock::decode(encodeNumbers(rows), 0));
}

void expectSame(const NumberBlock& block, const Model& model, std::mt19937_64& random, Ordinal low,
                Ordinal high) {
  Words among{};
  for (uint64_t picks = uint64_t{1} << random() % 18; picks > 0; --picks) among.set(random());
  Words expected{};
  Model wanted;
  for (const auto& [bit, ordinal] : model) {
    if (!among.test(bit)) continue;
    wanted[bit] = ordinal;
    if (ordinal >= low && ordinal <= high) expected.set(bit);
  }
  Words selected;
  block.select(&among, low, high, selected);
  EXPECT_TRUE(selected == expected);
  std::vector<RowNumber> rows;
  block.read(&among, rows);
  EXPECT_TRUE(std::ranges::equal(rows, wanted, [](const RowNumber& row, const auto& entry) {
    return row.bit == entry.first && row.ordinal == entry.second;
  }));
  EXPECT_EQ(block.count(), model.size());
}

void changeAtRandom(std::mt19937_64& random, const std::function<Ordinal()>& draw) {
  Model model;
  NumberBlockPointer block = must(NumberBlock::decode("", 0));
  std::vector<std::string> operands;
  for (const size_t size : {100, 20'000, 3, 200, 1, 100, 50}) {
    std::vector<NumberChange> changes(size);
    for (NumberChange& change : changes) {
      change = {Change(1, random() % (size < 1000 ? 300 : kBlockIds), random() % 5 == 0), draw()};
      model[change.offset()] = change.ordinal;
      if (change.isRemoval()) model.erase(change.offset());
    }
    block = block->patched(changes, 1);
    operands.push_back(encodeNumbers(lastChanges(changes)));
    for (int i = 0; i < 4; ++i)
      expectSame(*block, model, random, i == 0 ? 0 : draw(), i == 1 ? UINT64_MAX : draw());
  }
  const std::vector<std::string_view> views(operands.begin(), operands.end());
  std::string newer;
  std::string all;
  ASSERT_TRUE(PostingMerger().merge(std::span(views).subspan(2), false, newer));
  ASSERT_TRUE(PostingMerger().merge(std::vector<std::string_view>{views[0], views[1], newer}, true, all));
  expectSame(*must(NumberBlock::decode(all, 0)), model, random, draw(), UINT64_MAX);
}

TEST(NumberBlock, AgreesWithAMapOnEverySimdTarget) {
  std::mt19937_64 random(1);
  const auto small = [&] { return static_cast<int64_t>(random() % 2001) - 1000; };
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    changeAtRandom(random, [&] { return ordinalOfInt(small()); });
    changeAtRandom(random, [&] { return ordinalOfInt(small() * 1'000'000 + 7); });
    changeAtRandom(random, [&] { return ordinalOfFloat(static_cast<double>(small()) / 100); });
    changeAtRandom(random, [&] { return random() % 8 == 0 ? 0 - random() % 2 : random(); });
    changeAtRandom(random, [] { return kOrdinalOfZero; });
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(NumberBlock, NegativeNumbersTimesAndPricesNeedFewSlices) {
  const auto slicesOf = [](const NumberBlockPointer& block) {
    return block->memoryBytes() / sizeof(Words) - 1;
  };
  EXPECT_EQ(slicesOf(fullBlock([](int64_t i) { return ordinalOfInt(i % 100 - 50); })), 7);
  EXPECT_EQ(slicesOf(fullBlock([](int64_t i) { return ordinalOfInt((1'562'284'800 + i) * 1'000'000); })), 16);
  EXPECT_EQ(slicesOf(fullBlock([](int64_t i) { return ordinalOfFloat(static_cast<double>(i - 999) / 100); })),
            16);
}

TEST(NumberBlock, ACutOperandIsDamage) {
  const std::string operand = encodeNumbers(std::vector<RowNumber>{{5, 1}, {0, 2, true}, {900, 3}});
  for (size_t size = 1; size < operand.size(); ++size) {
    EXPECT_TRUE(absl::IsDataLoss(NumberBlock::decode(operand.substr(0, size), 0).status())) << size;
  }
}

}  // namespace
}  // namespace lemon

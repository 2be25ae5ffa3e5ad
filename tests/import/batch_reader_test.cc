#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>

#include "import/reading.h"
#include "import/split_keys.h"
#include "model/layout.h"
#include "model/limits.h"

namespace lemon {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Gt;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Lt;

std::string repeated(std::string_view text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Keys, ANamedKeyColumnIsAlsoACell) {
  EXPECT_THAT(rowsOf("{\"id\":1}\n{\"id\":2,\"_key\":\"x\"}", {.keyColumn = "id"}),
              ElementsAre("1 d:id=1", "2 d:_key=x d:id=2"));
}

TEST(Keys, ARowThatLacksTheKeyOfTheOthersIsRefused) {
  EXPECT_THAT(readText("{\"_key\":1,\"a\":1}\n{\"a\":2}").error, HasSubstr("line 2: the row lacks its key"));
  EXPECT_THAT(readText("{\"_key\":null,\"a\":1}").error,
              HasSubstr("line 1: the row's key, \"_key\", is null"));

  const Reading early = readText("{\"a\":1}\n{\"_key\":1,\"a\":2}");
  EXPECT_THAT(early.error, HasSubstr("line 2: the row has \"_key\", but line 1 lacks it"));
  EXPECT_THAT(early.rows, IsEmpty());

  const Reading late = readText(repeated("{\"a\":1}\n", 50'000) + "{\"_key\":1,\"a\":2}");
  EXPECT_THAT(late.error, HasSubstr("line 50001: the row has \"_key\", but"));
  EXPECT_EQ(late.rows.size(), 50'000);
}

TEST(Keys, AKeyInAnotherLetterCaseIsNotTakenForNone) {
  EXPECT_THAT(readText("_KEY,a\n1,2\n").error, HasSubstr("give --key \"_KEY\""));
}

TEST(Keys, MadeUpOnesDifferBetweenImportsAndRepeatWithTheSeed) {
  const std::string text = repeated("{\"a\":1}\n", 4);
  const Reading first = readText(text);
  std::set<std::string> distinct(first.rows.begin(), first.rows.end());
  for (const std::string& row : rowsOf(text)) distinct.insert(row);
  EXPECT_EQ(distinct.size(), 8);
  EXPECT_THAT(rowsOf(text, {.keySeed = first.traits.keySeed, .fromLine = 3}),
              ElementsAre(first.rows[2], first.rows[3]));
}

TEST(Keys, MadeUpOnesSpreadEvenlyOverTheDefaultRegions) {
  const std::vector<std::string> rows = rowsOf(repeated("{\"a\":1}\n", 16'000), {.keySeed = 1});
  std::vector<ptrdiff_t> sizes;
  for (const Regions& shard : must(planShards({.shards = 8}))) {
    const KeyRange range = rangeOf(shard);
    sizes.push_back(std::ranges::count_if(
        rows, [&](const std::string& row) { return row >= range.start && isBeforeEnd(row, range); }));
  }
  EXPECT_THAT(sizes, Each(AllOf(Gt(1800), Lt(2200))));
}

TEST(Batches, RowsWithNothingToStoreAreCounted) {
  const Reading reading = readText("_key,a\n1,x\n2,\n3,\n");
  EXPECT_EQ(reading.error, "");
  EXPECT_EQ(reading.end.rows, 1);
  EXPECT_EQ(reading.end.emptyRows, 2);
  EXPECT_EQ(reading.end.firstEmptyLine, 3);
}

TEST(Batches, CellsComeInOrderWhetherNamesRepeatOrNot) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure has to repeat.
  std::string text;
  std::vector<std::string> expected;
  for (size_t row = 0; row < 12'000; ++row) {
    std::map<std::string, size_t> cells;
    text += fmt::format(R"({{"_key":{})", row);
    for (size_t i = 0; i < 20; ++i) {
      const size_t number = row > 2000 && i == 0 && row % 10 != 0 ? row : random() % 150;
      const std::string name = fmt::format("{}:c{}", random() % 4 == 0 ? "Car" : "d", number);
      if (cells.emplace(name, i).second) {
        text += fmt::format(R"(,"{}":{})", name.starts_with("d:") && i % 2 == 0 ? name.substr(2) : name, i);
      }
    }
    text += "}\n";
    expected.push_back(std::to_string(row));
    for (const auto& [name, value] : cells) expected.back() += fmt::format(" {}={}", name, value);
  }
  const Reading reading = readText(text);
  EXPECT_GT(reading.batches, 1);
  EXPECT_TRUE(reading.rows == expected);
}

TEST(Batches, LimitsAreNamedWithTheLine) {
  const std::string first = "{\"_key\":1,\"a\":1}\n";
  EXPECT_THAT(readText(first + "{\"_key\":\"" + std::string(kMaxKeyBytes + 1, 'k') + "\",\"a\":1}").error,
              AllOf(HasSubstr("line 2"), HasSubstr("32,767")));
  EXPECT_THAT(readText(first + "{\"_key\":2,\"a\":\"" + std::string(kMaxCellBytes + 1, 'v') + "\"}").error,
              AllOf(HasSubstr("line 2"), HasSubstr("10 MiB")));
}

TEST(Batches, AHugeLineIsRefusedWithoutBeingRead) {
  const TempDir folder;
  writeFile(folder / "huge", "{\"_key\":1,\"a\":1}\n{");
  std::filesystem::resize_file(folder / "huge", uint64_t{1} << 40);
  const Reading reading = readPath({.path = folder / "huge"});
  EXPECT_THAT(reading.error, HasSubstr("line 2: the line is longer than 64 MiB"));
  EXPECT_THAT(reading.rows, ElementsAre("1 d:a=1"));
}

TEST(Batches, ARowNearTheRequestLimitGoesAlone) {
  const std::string value(kMaxRequestBytes / 8 - 100, 'v');
  std::string text = fmt::format("{{\"_key\":1,\"a\":\"{}\"}}\n{{\"_key\":2", std::string(10'000, 'v'));
  for (int column = 0; column < 8; ++column) text += fmt::format(R"(,"c{}":"{}")", column, value);
  EXPECT_EQ(rowsOf(text + "}").size(), 2);
}

TEST(Batches, GoingOnPastTheEndIsRefused) {
  EXPECT_THAT(rowsOf("{\"a\":1}\n{\"a\":2}", {.fromLine = 3}), IsEmpty());
  EXPECT_THAT(readText("{\"a\":1}\n{\"a\":2}", {.fromLine = 4}).error, HasSubstr("has only 2 lines"));
}

TEST(Batches, ASilentPipeHandsOverItsWholeRowsAndCanBeCancelled) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  const std::string text = "_key,a\n1,x\n2,half";
  ASSERT_EQ(write(ends[1], text.data(), text.size()), text.size());

  std::atomic<bool> cancelled = false;
  BatchReader reader({.path = fmt::format("/dev/fd/{}", ends[0])}, {"d"}, cancelled);
  must(reader.open());
  Reading reading;
  const absl::Status status = reader.read({}, [&](const InputBatch& batch) {
    reading.take(batch);
    cancelled = true;
    return true;
  });
  EXPECT_TRUE(absl::IsCancelled(status));
  EXPECT_THAT(reading.rows, ElementsAre("1 d:a=x"));
  EXPECT_EQ(reading.end.nextLine, 3);
  for (const int end : ends) close(end);
}

TEST(SplitKeys, ASortedFileIsCutEvenly) {
  const TempDir folder;
  std::string text = "_key,a\n";
  for (int row = 0; row < 40'000; ++row) text += fmt::format("{:05},\"two\nlines\"\n", row);
  writeFile(folder / "sorted", text);
  const std::atomic<bool> cancelled = false;
  BatchReader reader({.path = folder / "sorted"}, {"d"}, cancelled);
  must(reader.open());

  const std::vector<std::string> keys = chooseSplitKeys(reader.sampleKeys(1000), 4);
  ASSERT_EQ(keys.size(), 3);
  for (int i = 0; i < 3; ++i) EXPECT_NEAR(std::stoi(keys[i]), 10'000 * (i + 1), 1000);

  Reading reading;
  must(reader.read({}, [&](const InputBatch& batch) {
    reading.take(batch);
    return true;
  }));
  EXPECT_EQ(reading.rows.size(), 40'000);
}

TEST(SplitKeys, NeedADistinctKeyForEachRegion) {
  EXPECT_THAT(chooseSplitKeys({"c", "a", "b", "a"}, 3), ElementsAre("b", "c"));
  EXPECT_THAT(chooseSplitKeys({"c", "a", "b", "a"}, 4), IsEmpty());
}

}  // namespace
}  // namespace lemon

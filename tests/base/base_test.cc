#include <atomic>
#include <future>

#include "base/channel.h"
#include "base/coding.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "support/assertions.h"

namespace lemon {
namespace {

TEST(Coding, NumbersReadBackAtEveryWidth) {
  for (unsigned bit = 0; bit < 64; ++bit) {
    for (const uint64_t value : {(uint64_t{1} << bit) - 1, uint64_t{1} << bit, UINT64_MAX >> bit}) {
      std::string bytes;
      appendVarint(bytes, value);
      appendFixed(bytes, value);
      ByteReader reader(bytes);
      EXPECT_EQ(reader.varint(), value);
      EXPECT_EQ(reader.fixed<uint64_t>(), value);
      EXPECT_TRUE(reader.ok() && reader.empty());
    }
  }
}

TEST(Coding, AReadPastTheEndFails) {
  for (const std::string_view bytes : {"", "\x80", "\x05xy", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01x"}) {
    ByteReader reader(bytes);
    EXPECT_EQ(reader.sized(), "");
    EXPECT_FALSE(reader.ok());
  }
}

TEST(Text, FoldsCaseBeyondAsciiAndKeepsOtherBytes) {
  EXPECT_EQ(foldCase("CiTy"), "city");
  EXPECT_EQ(foldCase("GRÖßE"), "grösse");
  EXPECT_EQ(foldCase("A\xff\xc3"), "a\xff\xc3");
}

TEST(Text, EscapesWhatATerminalWouldActOn) {
  EXPECT_EQ(escaped("深圳 \"a\"\x1b[0m\n\xff\xc2\x9b\\"), R"(深圳 "a"\x1b[0m\n\xff\xc2\x9b\\)");
  EXPECT_EQ(quotedInFull("a\"b"), R"("a\"b")");
  EXPECT_EQ(quotedBriefly(std::string(1000, 'x')), '"' + std::string(80, 'x') + "\"...");
}

TEST(Text, FormatsSizesAndMeasuresTypos) {
  EXPECT_EQ(formatBytes(1023), "1023 B");
  EXPECT_EQ(formatBytes(3 << 19), "1.5 MiB");
  EXPECT_EQ(editDistance("optout", "opt_out"), 1);
  EXPECT_EQ(editDistance("ctiy", "city"), 1);
  EXPECT_EQ(editDistance("", "abc"), 3);
}

TEST(ThreadPool, NestedLoopsRunEveryItemOnce) {
  ThreadPool pool(2);
  std::vector<std::atomic<int>> runs(400);
  must(pool.forEach(20, [&](size_t outer) {
    return pool.forEach(20, [&](size_t inner) {
      ++runs[outer * 20 + inner];
      return absl::OkStatus();
    });
  }));
  for (const std::atomic<int>& count : runs) EXPECT_EQ(count, 1);
}

TEST(ThreadPool, ALoopReportsAFailureThoughThePoolIsBusy) {
  std::promise<void> release;
  const std::shared_future<void> released = release.get_future();
  ThreadPool pool(2);
  for (int i = 0; i < 2; ++i) pool.post([released] { released.wait(); });
  const absl::Status status =
      pool.forEach(9, [](size_t item) { return item == 4 ? notFound("item {}", item) : absl::OkStatus(); });
  release.set_value();
  EXPECT_TRUE(failsWith(status, absl::StatusCode::kNotFound, "item 4"));
}

TEST(Channel, DeliversWhatWasPushedBeforeItClosed) {
  Channel<int> channel(2);
  const std::jthread producer([&] {
    for (int i = 0; i < 100; ++i) channel.push(i);
    channel.close();
  });
  int expected = 0;
  while (const std::optional<int> item = channel.pop()) EXPECT_EQ(*item, expected++);
  EXPECT_EQ(expected, 100);
  EXPECT_FALSE(channel.push(1));
}

}  // namespace
}  // namespace lemon

#include "log/log.h"

#include <rocksdb/env.h>

#include "support/assertions.h"
#include "support/files.h"

namespace lemon {
namespace {

using Entries = std::vector<std::string>;

class LogTest : public testing::Test {
 protected:
  LogTest() { must(reopen(0)); }

  absl::StatusOr<Entries> reopen(uint64_t position) {
    log.reset();
    Entries replayed;
    LEMON_ASSIGN_OR_RETURN(
        log, Log::open(*rocksdb::Env::Default(), folder.path(), position, [&](const LogRecord& record) {
          EXPECT_EQ(record.position, position + replayed.size() + 1);
          replayed.emplace_back(record.payload);
          return absl::OkStatus();
        }));
    return replayed;
  }

  uint64_t append(const Entries& entries) const { return must(log->append(1, entries)); }
  std::string file(int first) const { return folder / fmt::format("{:020}.log", first); }

  TempDir folder;
  std::unique_ptr<Log> log;
};

TEST_F(LogTest, ReplaysWhatFollowsAPosition) {
  EXPECT_EQ(append({"a", ""}), 1);
  EXPECT_EQ(append({"c"}), 3);
  EXPECT_EQ(must(reopen(1)), (Entries{"", "c"}));
  EXPECT_EQ(append({"d"}), 4);
  EXPECT_EQ(must(reopen(0)), (Entries{"a", "", "c", "d"}));
}

TEST_F(LogTest, AWriteCutShortAtAnyByteIsDroppedWhole) {
  append({"kept"});
  const size_t keptBytes = readFile(file(1)).size();
  append({"torn", "too"});
  const std::string whole = readFile(file(1));
  for (size_t size = keptBytes; size < whole.size(); ++size) {
    std::filesystem::remove(file(2));
    writeFile(file(1), whole.substr(0, size));
    ASSERT_EQ(must(reopen(0)), Entries{"kept"});
    append({"next"});
    ASSERT_EQ(must(reopen(0)), (Entries{"kept", "next"}));
  }
}

TEST_F(LogTest, DamageBeforeTheLastWriteIsAnError) {
  append({"first"});
  const size_t firstBytes = readFile(file(1)).size();
  append({"second"});
  const std::string whole = readFile(file(1));
  for (size_t byte = 0; byte < firstBytes; ++byte) {
    std::string damaged = whole;
    damaged[byte] ^= 1;
    writeFile(file(1), damaged);
    EXPECT_THAT(reopen(0).status().ToString(), testing::HasSubstr(file(1))) << byte;
  }
}

TEST_F(LogTest, AMissingFileIsAnError) {
  append({"a"});
  must(reopen(0));
  append({"b"});
  std::filesystem::remove(file(1));
  EXPECT_TRUE(failsWith(reopen(0).status(), absl::StatusCode::kDataLoss, "entries 1 to 1"));
  EXPECT_EQ(must(reopen(1)), Entries{"b"});
}

TEST_F(LogTest, ANewerFormatIsRefused) {
  append({"a"});
  std::string bytes = readFile(file(1));
  bytes[11] = 2;
  writeFile(file(1), bytes);
  EXPECT_TRUE(failsWith(reopen(0).status(), absl::StatusCode::kUnimplemented, "format version 2"));
}

TEST_F(LogTest, TrimmingKeepsEveryLaterEntry) {
  append({"a"});
  must(reopen(0));
  append({"b", "c"});
  must(log->trim(2));
  EXPECT_FALSE(std::filesystem::exists(file(1)));
  EXPECT_EQ(must(reopen(2)), Entries{"c"});
  must(log->trim(3));
  EXPECT_EQ(log->diskBytes(), 0);
  EXPECT_EQ(append({"d"}), 4);
  EXPECT_EQ(must(reopen(3)), Entries{"d"});
}

}  // namespace
}  // namespace lemon

#include "shard/shard.h"

#include "support/assertions.h"
#include "support/files.h"

namespace lemon {
namespace {

class ShardTest : public testing::Test {
 protected:
  ShardTest() {
    must(Shard::create(folder.path(), {}, resources));
    shard = must(Shard::open(folder.path(), resources));
  }

  void put(std::string_view value, int64_t time, const std::string& writer = "",
           uint64_t sequence = 0) const {
    wire::LogEntry entry;
    entry.set_timestamp(time);
    MutationBuilder builder;
    builder.add({"d", "q", value});
    must(builder.finish("k", false, *entry.mutable_write()->mutable_mutations()));
    if (!writer.empty()) {
      entry.mutable_write()->mutable_retry_id()->set_writer(writer);
      entry.mutable_write()->mutable_retry_id()->set_sequence(sequence);
    }
    must(shard->apply({&entry, 1})[0]);
  }

  std::string cell() const {
    RowList rows;
    must(shard->view()->get(std::array{std::string_view("k")}, {}, rows));
    ByteReader list(rows.bytes);
    CellReader reader(KeyedRow::read(list).row);
    return reader.next() ? fmt::format("{}@{}", reader.cell().value, reader.cell().timestamp) : "none";
  }

  void flushAndReopen() {
    must(shard->flush());
    shard.reset();
    shard = must(Shard::open(folder.path(), resources));
  }

  TempDir folder;
  ShardResources resources{64 << 20};
  std::unique_ptr<Shard> shard;
};

TEST_F(ShardTest, AWriteThatIsSentAgainIsAppliedOnce) {
  put("first", 1, "A", 1);
  put("other", 2, "B", 1);
  flushAndReopen();
  put("first", 3, "A", 1);
  EXPECT_EQ(cell(), "other@2");
  put("second", 4, "A", 2);
  EXPECT_EQ(cell(), "second@4");
  EXPECT_EQ(shard->view()->position(), 4);
}

TEST_F(ShardTest, AClockThatStepsBackHidesNoWrite) {
  put("early", 1000);
  flushAndReopen();
  put("late", 400);
  EXPECT_EQ(cell(), "late@1000");
}

TEST_F(ShardTest, AFlushFreesAllMemory) {
  put("value", 1);
  EXPECT_GT(shard->memoryBytes(), 0);
  EXPECT_EQ(must(shard->flush()), 1);
  EXPECT_EQ(shard->memoryBytes(), 0);
}

TEST_F(ShardTest, AnUnknownEntryStopsWritesAndKeepsReads) {
  put("value", 1);
  const wire::LogEntry unknown;
  EXPECT_TRUE(failsWith(shard->apply({&unknown, 1})[0], absl::StatusCode::kUnimplemented, "log entry 2"));
  EXPECT_FALSE(shard->flush().ok());
  EXPECT_EQ(cell(), "value@1");
}

TEST_F(ShardTest, ANewerFormatIsRefused) {
  shard.reset();
  {
    const auto store = must(Store::open(folder.path(), Store::Mode::kOpen, resources.stores, nullptr));
    Batch batch(*store);
    batch.put(Space::kState, "s.format", std::string_view("\0\0\0\x63", 4));
    must(store->write(batch));
    must(store->flush());
  }
  EXPECT_TRUE(failsWith(Shard::open(folder.path(), resources).status(), absl::StatusCode::kUnimplemented,
                        "format version 99"));
}

}  // namespace
}  // namespace lemon

#include "shard/shard.h"

#include "base/hash.h"
#include "shard/test_shard.h"

namespace lemon {
namespace {

wire::LogEntry markEntry(uint64_t token) {
  wire::LogEntry entry;
  entry.mutable_mark()->set_token(token);
  return entry;
}

class ShardTest : public ShardFixture {
 protected:
  absl::Status put(const std::string& value, int64_t time, const std::string& writer = "",
                   uint64_t sequence = 0, uint64_t afterSequence = 0) {
    now = time;
    return apply(*shard, writeEntry({{"k", value}}, writer, sequence, afterSequence));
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
    reopen(shard);
  }
};

TEST_F(ShardTest, AWriteThatIsSentAgainIsAppliedOnce) {
  must(put("first", 1, "A", 1));
  must(put("other", 2, "B", 1));
  flushAndReopen();
  must(put("first", 3, "A", 1));
  EXPECT_EQ(cell(), "other@2");
  must(put("second", 4, "A", 2));
  EXPECT_EQ(cell(), "second@4");
}

TEST_F(ShardTest, AWriteThatOvertakesItsPredecessorIsRefused) {
  EXPECT_TRUE(failsWith(put("second", 1, "A", 2, 1), absl::StatusCode::kAborted, "follow write 1"));
  EXPECT_EQ(cell(), "none");
  must(put("first", 2, "A", 1));
  must(put("second", 3, "A", 2, 1));
  must(put("second", 4, "A", 2, 1));
  EXPECT_EQ(cell(), "second@3");
}

TEST_F(ShardTest, AWriterIsForgottenAfterAnHourWithOrWithoutAFlush) {
  must(put("first", 1, "A", 1));
  EXPECT_TRUE(absl::IsAborted(put("second", 4'000'000, "A", 2, 1)));
  flushAndReopen();
  EXPECT_TRUE(absl::IsAborted(put("second", 4'000'000, "A", 2, 1)));
}

TEST_F(ShardTest, ThePointAndTheSchemaOutlastARestart) {
  std::vector<wire::LogEntry> entries(2);
  entries[0].mutable_new_epoch();
  entries[1].mutable_set_schema()->set_version(3);
  entries[1].mutable_set_schema()->mutable_schema()->set_name("t");
  epoch = 7;
  const auto before = shard->view()->identity();
  EXPECT_THAT(applyAll(*shard, entries), testing::Each(absl::OkStatus()));
  EXPECT_EQ(before->schemaVersion, 0);
  EXPECT_EQ(shard->view()->identity()->schemaVersion, 3);
  flushAndReopen();
  EXPECT_EQ(shard->view()->point(), (LogPoint{2, 7}));
  EXPECT_EQ(shard->view()->identity()->schema.name, "t");
}

TEST_F(ShardTest, AMarkKeepsTheViewAtItsEntryForAMinute) {
  EXPECT_EQ(shard->takeMarkedView(5), nullptr);
  applyAll(*shard, {writeEntry({{"a", "x"}}), markEntry(5), markEntry(6), writeEntry({{"a", "y"}})});
  must(shard->flush());
  const auto marked = shard->takeMarkedView(5);
  ASSERT_NE(marked, nullptr);
  EXPECT_EQ(marked->point().position, 2);
  EXPECT_EQ(find(*marked, "q:x"), (Rows{{"a", "x"}}));
  EXPECT_NE(must(shard->verify(*marked)), must(shard->verify(*shard->view())));
  EXPECT_EQ(shard->takeMarkedView(5), nullptr);
  now += 61'000;
  must(shard->flush());
  EXPECT_EQ(shard->takeMarkedView(6), nullptr);
}

TEST_F(ShardTest, ACheckpointUnderWritesCatchesUpToTheSameDigest) {
  const auto entryAt = [](uint64_t position) {
    return writeEntry({{std::to_string(position % 50), position % 7 == 0 ? "" : std::to_string(position)}});
  };
  must(apply(*shard, entryAt(1)));
  std::jthread writer([&](const std::stop_token& stop) {
    for (uint64_t position = 2; !stop.stop_requested() && position < 5000; ++position)
      EXPECT_TRUE(apply(*shard, entryAt(position)).ok());
  });
  const std::vector points = {must(shard->checkpoint(pathOf(1))), must(shard->checkpoint(pathOf(2)))};
  writer = {};
  for (size_t i = 0; i < points.size(); ++i) {
    const auto copy = open(i + 1);
    EXPECT_GE(copy->view()->point().position, points[i].position);
    while (copy->view()->point() != shard->view()->point())
      must(apply(*copy, entryAt(copy->view()->point().position + 1)));
    EXPECT_EQ(must(copy->verify(*copy->view())), must(shard->verify(*shard->view())));
  }
}

TEST_F(ShardTest, TheMedianDividesAnyKeysAboutEvenly) {
  constexpr size_t kRowsOfEachKind = 40'000;
  std::set<std::string> keys;
  for (size_t first = 0; first < kRowsOfEachKind; first += 20) {
    Rows rows;
    for (size_t i = first; i < first + 20; ++i) {
      rows[fmt::format("event/2030-01-01T00:00:00.{:012}", i * i)] = "v";
      rows[fmt::format("user/{}", hashBytes(std::to_string(i)))] = "v";
    }
    for (const auto& row : rows) keys.insert(row.first);
    must(apply(*shard, writeEntry(rows)));
  }
  for (const KeyRange& range : {KeyRange{"a", "f"}, {"u", "v"}, {"a", "user/2"}, {"user/20", "user/21"}}) {
    const auto rowsBefore = [&](const std::string& key) {
      return static_cast<double>(std::distance(keys.lower_bound(range.start), keys.lower_bound(key)));
    };
    EXPECT_NEAR(rowsBefore(must(shard->medianKey(range))) / rowsBefore(range.end), 0.5, 0.05) << range.end;
  }
  const std::vector<std::string> first(keys.begin(), std::next(keys.begin(), 3));
  EXPECT_EQ(must(shard->medianKey({first[0], first[2]})), first[1]);
  EXPECT_EQ(must(shard->medianKey({first[0], first[1]})), "");
}

TEST_F(ShardTest, EstimatesTheBytesOfARange) {
  Rows rows;
  for (int i = 1000; i < 5000; ++i) {
    std::string& value = rows[std::to_string(i)];
    while (value.size() < 240) appendFixed(value, hashBytes(value, i));
  }
  must(apply(*shard, writeEntry(rows)));
  EXPECT_GT(shard->bytesIn({}), 0);
  must(shard->flush());
  EXPECT_NEAR(shard->bytesIn({}), 1e6, 2e5);
  EXPECT_NEAR(shard->bytesIn({"2", "3"}), 25e4, 5e4);
  EXPECT_EQ(shard->bytesIn({"6", ""}), 0);
}

TEST_F(ShardTest, AClockThatStepsBackHidesNoWrite) {
  must(put("early", 1000));
  flushAndReopen();
  must(put("late", 400));
  EXPECT_EQ(cell(), "late@1000");
}

TEST_F(ShardTest, AFlushFreesAllMemory) {
  must(put("value", 1));
  EXPECT_GT(shard->memoryBytes(), 0);
  EXPECT_EQ(must(shard->flush()), 1);
  EXPECT_EQ(shard->memoryBytes(), 0);
}

TEST_F(ShardTest, AnUnknownEntryStopsWritesAndKeepsReads) {
  must(put("value", 1));
  EXPECT_TRUE(failsWith(apply(*shard, {}), absl::StatusCode::kUnimplemented, "log entry 2"));
  EXPECT_FALSE(shard->flush().ok());
  EXPECT_EQ(cell(), "value@1");
}

TEST_F(ShardTest, AnEntryOutOfOrderStopsWrites) {
  const LogRecord record = {{2, 1}, std::make_shared<std::string>(markEntry(1).SerializeAsString())};
  EXPECT_TRUE(
      failsWith(shard->apply({&record, 1})[0].status(), absl::StatusCode::kInternal, "after entry 0"));
}

TEST_F(ShardTest, ANewerFormatIsRefused) {
  shard.reset();
  {
    const auto store = must(Store::open(pathOf(0), Store::Mode::kOpen, resources.stores, nullptr));
    Batch batch(*store);
    batch.put(Space::kState, "s.format", std::string_view("\0\0\0\x63", 4));
    must(store->write(batch));
    must(store->flush());
  }
  EXPECT_TRUE(failsWith(Shard::open(pathOf(0), resources, {}).status(), absl::StatusCode::kUnimplemented,
                        "format version 99"));
}

}  // namespace
}  // namespace lemon

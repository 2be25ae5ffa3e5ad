#include <random>

#include "shard/test_shard.h"

namespace lemon {
namespace {

// By key, the ID and the packed row.
using StoredRows = std::map<std::string, std::pair<RowId, std::string>>;

// An entity store alone, with limits that a few small rows reach.
class SmallSliceTest : public testing::Test {
 protected:
  // With `stopsAtEachSlice`, every slice is followed by a new call, as after a restart.
  absl::Status apply(std::string_view mutations, WriteLimits limits, bool stopsAtEachSlice = false) {
    EntityStore entities(resources.rows, resources.workers, {}, limits);
    Batch batch(*store);
    const LoggedWrite write = {mutations, retention, 5, ++position};
    absl::Status status;
    do {
      status = entities.apply(write, store->latest(), counters, applied, batch, [&] {
        ++cuts;
        must(store->write(batch));
        return stopsAtEachSlice ? absl::CancelledError() : absl::OkStatus();
      });
    } while (absl::IsCancelled(status));
    must(store->write(batch));
    return status;
  }

  StoredRows stored() const {
    StoredRows rows;
    must(EntityStore::scan(store->latest(), {}, StoreReader::Caching::kBypass,
                           [&](RowId id, const KeyedRow& row) {
                             rows[std::string(row.key)] = {id, std::string(row.row)};
                             return true;
                           }));
    return rows;
  }

  TempDir folder;
  ShardResources resources{64 << 20};
  std::unique_ptr<Store> store =
      must(Store::open(folder.path(), Store::Mode::kCreate, resources.stores, nullptr));
  const Retention retention;
  RowCounters counters;
  std::string applied;
  uint64_t position = 0;
  size_t cuts = 0;
};

std::string randomMutation(std::mt19937& random) {
  constexpr std::array<std::string_view, 3> kNames = {"", "a", "b"};
  constexpr std::array<int64_t, 4> kTimes = {4, 5, 6, kServerTime};
  const bool deletesRow = random() % 8 == 0;
  std::vector<Cell> cells;
  for (size_t count = random() % 3 + (deletesRow ? 0 : 1); count > 0; --count) {
    Cell cell = {kNames[1 + random() % 2], kNames[random() % 3], kNames[random() % 3], kTimes[random() % 4]};
    if (random() % 4 == 0)
      cell = {.family = cell.family, .qualifier = cell.qualifier, .kind = CellKind::kDeleteColumn};
    if (random() % 6 == 0) cell = {.family = cell.family, .kind = CellKind::kDeleteFamily};
    cells.push_back(cell);
  }
  std::string mutation;
  addMutation(mutation, std::to_string(random() % 12), cells, deletesRow);
  return mutation;
}

TEST_F(SmallSliceTest, RowsAndIdsAreThoseOfOneMutationAtATimeWhereverSlicesAreCut) {
  std::mt19937 random(1);
  StoredRows expected;
  RowId nextId = 0;
  RowEditor editor(retention, 5);
  for (int round = 0; round < 600; ++round) {
    std::string batch;
    for (size_t count = random() % 80; count > 0; --count) batch += randomMutation(random);
    for (ByteReader bytes(batch); !bytes.empty();) {
      const PackedMutation mutation = PackedMutation::read(bytes);
      auto& [id, row] = expected[std::string(mutation.key)];
      std::string edited;
      ASSERT_TRUE(editor.apply(row, mutation, edited));
      if (row.empty() && !edited.empty()) id = nextId++;
      row = edited;
      if (row.empty()) expected.erase(std::string(mutation.key));
    }
    must(apply(batch, {.sliceBytes = size_t{1} << random() % 10}, round % 2 == 0));
    ASSERT_EQ(stored(), expected) << round;
    ASSERT_EQ(counters.nextId, nextId);
    ASSERT_EQ(counters.rows, expected.size());
  }
  EXPECT_GT(cuts, 600);
}

TEST_F(SmallSliceTest, InterleavedMutationsStoreEachRowOnce) {
  std::string batch;
  for (const char* key : {"a", "b", "c"}) addMutation(batch, key, {{"d", "q", "v"}});
  must(apply(batch, {.sliceBytes = 1}));
  batch.clear();
  constexpr int kColumns = 20'000;
  for (int i = 0; i < kColumns; ++i) {
    for (const char* key : {"a", "b", "c"}) addMutation(batch, key, {{"d", std::to_string(i), "v"}});
  }
  must(apply(batch, {.sliceBytes = 1}));
  EXPECT_THAT(cuts, testing::AnyOf(1, 2));
  ASSERT_EQ(stored().size(), 3);
  for (const auto& [key, row] : stored()) {
    int cells = 0;
    for (CellReader reader(row.second); reader.next();) ++cells;
    EXPECT_EQ(cells, kColumns + 1) << key;
  }
}

TEST_F(SmallSliceTest, APutIntoAFullRowRefusesTheWholeWrite) {
  const WriteLimits limits = {.sliceBytes = 1, .rowBytes = 100};
  const auto putAll = [&](const std::string& value) {
    std::string batch;
    for (const char* key : {"a", "b"}) addMutation(batch, key, {{"d", "q", value.substr(0, 1)}});
    addMutation(batch, "z", {{"d", "q", value}});
    addMutation(batch, "z", {{"d", "r", "v"}});
    return apply(batch, limits, true);
  };
  must(putAll("small"));
  must(putAll(std::string(100, 'x')));
  const StoredRows before = stored();
  EXPECT_TRUE(failsWith(putAll("y"), absl::StatusCode::kOutOfRange, "takes only deletes"));
  EXPECT_EQ(stored(), before);
  EXPECT_EQ(applied, "");

  std::string deletion;
  addMutation(deletion, "z", {{.family = "d", .qualifier = "q", .kind = CellKind::kDeleteColumn}});
  must(apply(deletion, limits));
  EXPECT_EQ(counters.fullRows, 0);
  must(putAll("y"));
}

TEST_F(SmallSliceTest, DeletesOfTooManyWideColumnsAreRefusedWhole) {
  const WriteLimits limits = {.sliceBytes = 1, .deletedWideColumns = 1};
  std::string puts;
  std::string deletes;
  for (const char* key : {"a", "b"}) {
    addMutation(puts, key, {{"d", "q", std::string(40'000, 'x')}});
    addMutation(deletes, key, {}, true);
  }
  must(apply(puts, limits));
  EXPECT_TRUE(failsWith(apply(deletes, limits), absl::StatusCode::kOutOfRange, "2 wide rows"));
  must(apply(deletes.substr(0, deletes.size() / 2), limits));
  EXPECT_EQ(stored().size(), 1);
}

// A shard that has crashed after a write of several slices, and so is back at a flush between two of them.
class BegunEntryTest : public ShardFixture {
 protected:
  static constexpr int kRows = 48;

  BegunEntryTest() {
    wire::LogEntry first;
    std::string& mutations = *update.mutable_write()->mutable_mutations();
    const std::string padding(resources.writeBufferBytes / 64, 'p');
    for (int i = 0; i < kRows; ++i) {
      const std::string key = std::to_string(i);
      addMutation(*first.mutable_write()->mutable_mutations(), key, {{"d", "q", "old"}, {"d", "z", padding}});
      addMutation(mutations, key, {{"d", "q", "between"}, {"d", "z", padding + "x"}}, i % 8 == 0);
      addMutation(mutations, "added" + key, {{"d", "q", "new"}});
      if (i % 8 == 1) addMutation(mutations, key, {}, true);
    }
    for (int i = 0; i < kRows; ++i) {
      addMutation(mutations, std::to_string(i), {{"d", "q", "new"}});
      expected[std::to_string(i)] = expected["added" + std::to_string(i)] = "new";
    }
    must(apply(*shard, first));
    must(shard->flush());
    auto before = shard->view();
    must(apply(*shard, update));
    digest = must(shard->verify(*shard->view()));
    EXPECT_EQ(find(*before, "q:old").size(), kRows);
    before.reset();
    reopen(shard);
  }

  void expectResumesToTheSameEnd() {
    ASSERT_EQ(shard->view()->point().position, 1);
    ASSERT_GT(shard->view()->rowCount(), kRows);
    ASSERT_FALSE(find(*shard->view(), "q:old").empty());
    must(apply(*shard, update));
    EXPECT_EQ(must(shard->verify(*shard->view())), digest);
    EXPECT_EQ(find(*shard->view(), "q:new"), expected);
    EXPECT_EQ(find(*shard->view(), "q:old OR q:between"), Rows());
  }

  wire::LogEntry update = writeEntry({}, "A", 1);
  Rows expected;
  Digest digest;
};

TEST_F(BegunEntryTest, ResumesAndIsThenRememberedAsApplied) {
  expectResumesToTheSameEnd();
  must(apply(*shard, writeEntry({{"0", "again"}}, "A", 1)));
  EXPECT_EQ(find(*shard->view(), "q:new"), expected);
}

TEST_F(BegunEntryTest, ResumesInACheckpointTakenAfterAFlushOfTheIndex) {
  EXPECT_EQ(must(shard->flush()), 1);
  must(shard->checkpoint(pathOf(1)));
  shard = open(1);
  expectResumesToTheSameEnd();
}

TEST_F(BegunEntryTest, AnotherEntryInItsPlaceStopsWrites) {
  ++epoch;
  EXPECT_TRUE(failsWith(apply(*shard, update), absl::StatusCode::kDataLoss, "has begun"));
}

}  // namespace
}  // namespace lemon

#include <random>

#include "model/selection.h"
#include "region/expiry_queue.h"
#include "shard/test_shard.h"
#include "wire/convert.h"

// What a shard stores for cells that expire, for wide rows and for markers.
namespace lemon {
namespace {

class CellsTest : public ShardFixture {
 protected:
  void setSchema(std::vector<ColumnFamily> families, const std::vector<std::string>& markers = {}) {
    wire::LogEntry entry;
    entry.mutable_set_schema()->set_version(shard->view()->identity()->schemaVersion + 1);
    *entry.mutable_set_schema()->mutable_schema() = toWire(TableSchema{"t", std::move(families)});
    for (const std::string& marker : markers) entry.mutable_set_schema()->add_markers(marker);
    must(apply(*shard, entry));
  }

  void writeAll(Shard& to, std::string mutations) const {
    wire::LogEntry entry;
    entry.mutable_write()->set_mutations(std::move(mutations));
    must(apply(to, entry));
  }
  void write(const std::string& key, const std::vector<Cell>& cells, bool deletesRow = false) const {
    std::string batch;
    addMutation(batch, key, cells, deletesRow);
    writeAll(*shard, batch);
  }
  void writeWide(const std::string& key, int columns) const {
    std::deque<std::string> names;
    std::vector<Cell> cells;
    while (std::ssize(cells) < columns)
      cells.push_back({"d", names.emplace_back(fmt::format("c{:06}", names.size())), "some value"});
    write(key, cells);
  }

  void sweep(Shard& which) const {
    while (which.view()->nextExpiry() <= now)
      writeAll(which, must(readDueMutations(which.view()->index().reader, which.view()->nextExpiry(), now)));
  }

  std::string cellsOf(std::string_view key, const ColumnSelection& selection = {}) const {
    RowList list;
    must(shard->view()->get({&key, 1}, selection, list));
    ByteReader bytes(list.bytes);
    std::string text;
    for (CellReader cells(KeyedRow::read(bytes).row); cells.next();)
      text += fmt::format("{}={} ", cells.cell().qualifier, cells.cell().value);
    return text;
  }

  static size_t entriesIn(const Shard& which, Space space, std::string_view prefix = "") {
    size_t count = 0;
    must(which.view()->index().reader.scan(space, prefixRange(prefix), StoreReader::Caching::kBypass,
                                           [&](std::string_view, std::string_view) { return ++count > 0; }));
    return count;
  }
};

TEST_F(CellsTest, AnExpiredCellIsHiddenAtOnceAndThenLeavesNothing) {
  setSchema({{"d", 2, 10}});
  now = 1000;
  write("a", {{"d", "q", "old"}});
  now = 2000;
  write("a", {{.family = "d", .qualifier = "q", .value = "brief", .timeToLive = 500}});
  now = 2500;
  EXPECT_EQ(cellsOf("a"), "q=brief ");
  now = 2501;
  EXPECT_EQ(cellsOf("a"), "q=old ");
  must(shard->flush());
  reopen(shard);
  sweep(*shard);
  EXPECT_EQ(find(*shard->view(), "q:old AND NOT q:brief"), (Rows{{"a", "old"}}));
  EXPECT_EQ(shard->view()->nextExpiry(), 11'001);

  now = 11'001;
  EXPECT_EQ(scanAll(*shard->view()), Rows());
  sweep(*shard);
  EXPECT_EQ(must(shard->verify(*shard->view())).rows, 0);
  EXPECT_EQ(entriesIn(*shard, Space::kRows) + entriesIn(*shard, Space::kState, "x"), 0);
  EXPECT_EQ(shard->view()->nextExpiry(), kNever);
}

TEST_F(CellsTest, AnExpiredVersionThatIsNotSweptYetTakesNoPlace) {
  setSchema({"d"});
  write("a", {{.family = "d", .qualifier = "q", .value = "gone", .timestamp = 5, .timeToLive = 1}});
  now = 10;
  write("a", {{"d", "q", "older", 2}});
  EXPECT_EQ(find(*shard->view(), "q:older"), (Rows{{"a", "older"}}));
}

TEST_F(CellsTest, OneCellOfAWideRowIsWrittenWithoutTheRest) {
  setSchema({"d"});
  writeWide("w", 100'000);
  must(shard->flush());
  write("w", {{"d", "c050000", "changed"}});
  EXPECT_LT(shard->memoryBytes(), 64 << 10);
  const ColumnSelection two = {{}, {{"d", "c050000"}, {"d", "c099999"}, {"d", "none"}}};
  EXPECT_EQ(cellsOf("w", two), "c050000=changed c099999=some value ");
  const std::string_view key = "w";
  must(EntityStore::get(
      shard->view()->index().reader, {&key, 1}, StoreReader::Caching::kFill,
      [](RowId, const StoredRow& row) {
        EXPECT_LT(row.row.size(), 64 << 10);
        return true;
      },
      &two));
  EXPECT_EQ(must(shard->verify(*shard->view())).rows, 1);
  write("w", {}, true);
  EXPECT_EQ(entriesIn(*shard, Space::kRows) + entriesIn(*shard, Space::kPieces), 0);
}

TEST_F(CellsTest, ARestartIndexesOnlyTheChangedColumnsOfAWideRowAgain) {
  setSchema({"d"});
  writeWide("w", 20'000);
  must(shard->flush());
  write("w",
        {{"d", "q", "between"}, {.family = "d", .qualifier = "c000007", .kind = CellKind::kDeleteColumn}});
  write("w", {{"d", "q", "last"}});
  must(shard->checkpoint(pathOf(1)));
  const std::unique_ptr<Shard> copy = open(1);
  EXPECT_LT(copy->memoryBytes(), 64 << 10);
  EXPECT_EQ(find(*copy->view(), "q:last AND c000008 AND NOT c000007"), (Rows{{"w", "last"}}));
  must(copy->verify(*copy->view()));
}

TEST_F(CellsTest, ColumnsAddedBeforeALargeCellLeaveItAlone) {
  setSchema({"d"});
  write("w", {{"d", "photo", std::string(1 << 20, 'x')}});
  write("w", {{"d", "event0", "v"}});
  must(shard->flush());
  for (const char* name : {"event1", "event2", "photn"}) write("w", {{"d", name, "v"}});
  EXPECT_LT(shard->memoryBytes(), 64 << 10);
  EXPECT_EQ(entriesIn(*shard, Space::kPieces), 2);
}

TEST_F(CellsTest, AWriteDuringASweepLeavesNothingOverdue) {
  setSchema({"d"});
  write("k", {{"d", "old", "v"}});
  now = 100'000;
  setSchema({{"d", 1, 1}});
  write("k", {{"d", "q", "v"}});
  EXPECT_GT(shard->view()->nextExpiry(), now);
  EXPECT_EQ(find(*shard->view(), "NOT old"), (Rows{{"k", "v"}}));
}

TEST_F(CellsTest, WideRowsEndAsWholeOnesWould) {
  setSchema({{"d", 2, 20}, {"d0", 1}, {"e", 3}});
  std::mt19937 random(1);
  const std::array<std::string, 3> keys = {"w", {"w\0", 2}, {"w\0\0c", 4}};
  const std::array<std::string, 3> families = {"d", "d0", "e"};
  const Retention retention = shard->view()->identity()->retention;
  std::map<std::string, std::string> expected;
  size_t mostPieces = 0;
  for (int round = 0; round < 400; ++round) {
    now += static_cast<int64_t>(random() % 500);
    std::string batch;
    for (size_t count = 1 + random() % 6; count > 0; --count) {
      std::deque<std::string> texts;
      std::vector<Cell> cells(1 + random() % (random() % 8 == 0 ? 100 : 3));
      for (Cell& cell : cells) {
        cell = {families[random() % 3], texts.emplace_back(std::to_string(random() % 60))};
        cell.value = texts.emplace_back(random() % (random() % 100 == 0 ? 40'000 : 1200), 'v');
        if (random() % 5 == 0)
          cell.kind = random() % 2 == 0 ? CellKind::kDeleteColumn : CellKind::kDeleteVersion;
        if (random() % 300 == 0) cell = {.family = cell.family, .kind = CellKind::kDeleteFamily};
        if (random() % 10 == 0) cell.timeToLive = 3000;
      }
      addMutation(batch, keys[random() % 3], cells, random() % 150 == 0);
    }
    RowEditor editor(retention, now);
    const auto edit = [&](std::string_view key, const PackedMutation& mutation) {
      std::string edited;
      ASSERT_TRUE(editor.apply(expected[std::string(key)], mutation, edited));
      expected[std::string(key)] = edited;
    };
    for (const std::string& key : keys) edit(key, {});
    for (ByteReader bytes(batch); !bytes.empty();) {
      const PackedMutation mutation = PackedMutation::read(bytes);
      edit(mutation.key, mutation);
    }
    writeAll(*shard, batch);
    if (round % 3 == 0) sweep(*shard);

    ColumnSelection selection = {.maxVersions = 3};
    if (round % 2 == 0)
      selection = {{families[random() % 3]}, {{"e", std::to_string(random() % 60)}}, false, 3};
    for (const std::string_view key : keys) {
      RowList list;
      must(shard->view()->get({&key, 1}, selection, list));
      ByteReader bytes(list.bytes);
      Projector projector(selection);
      ASSERT_TRUE(KeyedRow::read(bytes).row ==
                  projector.project({{key, expected[std::string(key)]}, false}).value_or(""))
          << round;
    }
    mostPieces = std::max(mostPieces, entriesIn(*shard, Space::kPieces));
  }
  EXPECT_GT(mostPieces, 20);
  must(shard->verify(*shard->view()));
}

TEST_F(CellsTest, ASplitLeavesEachChildItsOwnPiecesAndExpiries) {
  setSchema({{"d", 1, 1}});
  for (const char* key : {"a", "m"}) writeWide(key, 5000);
  write("z", {{"d", "q", "v"}});
  const size_t pieces = entriesIn(*shard, Space::kPieces);
  wire::LogEntry entry;
  entry.mutable_split()->set_key("m");
  entry.mutable_split()->set_left_id(1);
  entry.mutable_split()->set_right_id(2);
  must(apply(*shard, entry));
  now += 2000;
  for (const uint64_t id : {1, 2}) {
    const std::unique_ptr<Shard> child = open(id);
    EXPECT_EQ(entriesIn(*child, Space::kPieces), pieces / 2);
    EXPECT_EQ(entriesIn(*child, Space::kState, "x"), pieces / 2 + id - 1);
    sweep(*child);
    EXPECT_EQ(must(child->verify(*child->view())).rows, 0);
    EXPECT_EQ(entriesIn(*child, Space::kPieces), 0);
  }
}

TEST_F(CellsTest, AMarkerOutlivesItsRowAndMakesNone) {
  setSchema({"d"}, {"m"});
  write("k", {{kMarkerFamily, "m"}});
  for (const int columns : {1, 5000}) {
    EXPECT_EQ(scanAll(*shard->view()), Rows());
    EXPECT_EQ(must(shard->verify(*shard->view())).rows, 0);
    writeWide("k", columns);
    EXPECT_THAT(cellsOf("k"), testing::StartsWith("c000000="));
    EXPECT_EQ(must(shard->verify(*shard->view())).rows, 1);
    write("k", {{.family = "d", .kind = CellKind::kDeleteFamily}}, columns == 1);
    EXPECT_EQ(entriesIn(*shard, Space::kRows), 1);
  }
  write("k", {{"d", "q", "v"}});
  write("alone", {{kMarkerFamily, "m"}});
  setSchema({"d"});
  EXPECT_TRUE(shard->view()->needsSweep());
  write("k", {});
  write("alone", {});
  EXPECT_EQ(entriesIn(*shard, Space::kRows), 1);
  EXPECT_EQ(must(shard->verify(*shard->view())).rows, 1);
}

TEST_F(CellsTest, AnUpdateThatIsSentAgainGivesItsFirstResult) {
  setSchema({"d"});
  wire::LogEntry entry = writeEntry({}, "A", 1);
  entry.mutable_write()->mutable_update();
  addMutation(*entry.mutable_write()->mutable_mutations(), "k",
              {{"d", "q", "x", kServerTime, CellKind::kAppend}});
  const auto payload = std::make_shared<std::string>(entry.SerializeAsString());
  const std::vector<LogRecord> twice = {{{2, 1}, payload}, {{3, 1}, payload}};
  const std::vector<Applier::Outcome> outcomes = shard->apply(twice);
  EXPECT_THAT(must(outcomes[0]), testing::EndsWith("x"));
  EXPECT_EQ(outcomes[1], outcomes[0]);
  EXPECT_EQ(cellsOf("k"), "q=x ");
}

TEST_F(CellsTest, AWriteThatWasCheckedAgainstAnotherSchemaIsSentBack) {
  setSchema({"d"});
  wire::LogEntry entry = writeEntry({{"k", "v"}});
  entry.mutable_write()->set_schema_version(2);
  EXPECT_TRUE(failsWith(apply(*shard, entry), absl::StatusCode::kAborted, "is changing"));
  setSchema({"d", "e"});
  EXPECT_FALSE(shard->view()->needsSweep());
  must(apply(*shard, entry));
}

}  // namespace
}  // namespace lemon

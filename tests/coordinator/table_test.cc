#include "base/clock.h"
#include "coordinator/embedded_server.h"
#include "model/schema.h"

namespace lemon {
namespace {

constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;
constexpr ErrorCode kPastLimit = ErrorCode::kLimitExceeded;

class TableTest : public testing::Test {
 protected:
  Keys scanned(const Scan& scan) const { return keysOf(table.scanAsync(scan).get()); }

  EmbeddedServer server;
  const LemonTable table = server.createTable({"t", {"d", "e"}}, {0, 2, {"b", "m", "t"}});
};

TEST_F(TableTest, ATableHasTheRegionsAndShardsThatWereAskedFor) {
  table.put({rowOf("a", {{"q", "1"}}), rowOf("l", {{"q", "1"}}), rowOf("m", {{"q", "1"}})});
  server.restart();
  const TableDescription description = server.admin().describeTable("t");
  EXPECT_EQ(familyNames(description.schema), (Keys{"d", "e"}));
  ASSERT_EQ(description.shards.size(), 2);
  EXPECT_EQ(description.shards[0].regions.size(), 2);
  EXPECT_EQ(description.shards[0].range.end, "m");
  EXPECT_EQ(description.shards[0].rows, 2);
  EXPECT_EQ(description.shards[1].regions.at(1).start, "t");
  EXPECT_EQ(description.shards[1].rows, 1);
  EXPECT_EQ(description.shards[1].problem, "");
}

TEST_F(TableTest, TablesAreCreatedAlteredAndDropped) {
  const Admin admin = server.admin();
  EXPECT_TRUE(throwsError([&] { admin.createTable({"t"}); }, ErrorCode::kAlreadyExists, "table t"));
  EXPECT_TRUE(throwsError([&] { admin.createTable({"../x"}); }, kInvalid, "not a table name"));
  admin.addFamily("t", "f");
  table.put(rowOf("a", {{"f:q", "1"}}));
  server.restart();
  EXPECT_EQ(matches(table, "f.q:1"), Keys{"a"});
  admin.dropTable("t");
  EXPECT_TRUE(std::filesystem::is_empty(server.folder() / "shards"));
  EXPECT_FALSE(admin.tableExists("t"));
  EXPECT_TRUE(throwsError([&] { table.count("*"); }, ErrorCode::kNotFound, "no table \"t\""));
  server.restart();
  admin.createTable({"t"});
  EXPECT_EQ(admin.listTables(), Keys{"t"});
  EXPECT_EQ(table.count("*"), 0);
}

TEST_F(TableTest, CellsReadBackWithTheirBytesAndTimestamps) {
  const std::string bytes("\0\xff\n\"", 4);
  const int64_t before = systemMillis();
  table.put(Put(bytes).addColumn("e", bytes, bytes, 7).addColumn("d", "", ""));
  const std::vector<Column> columns = table.get(Get(bytes))->getColumns();
  ASSERT_EQ(columns.size(), 2);
  EXPECT_GE(columns[0].timestamp, before);
  EXPECT_LE(columns[0].timestamp, systemMillis());
  EXPECT_EQ(std::tie(columns[1].family, columns[1].qualifier, columns[1].value, columns[1].timestamp),
            std::tuple("e", bytes, bytes, 7));
}

TEST_F(TableTest, GetsAnswerInOrderEachWithItsOwnSelection) {
  table.put({rowOf("a", {{"q", "1"}, {"e:q", "2"}}), rowOf("z", {{"q", "3"}})});
  const auto rows =
      table.get({Get("z"), Get("none"), Get("a"), Get("a").addFamily("e"), Get("z").addFamily("e")});
  ASSERT_EQ(rows.size(), 5);
  EXPECT_EQ(rows[0]->getValue("d", "q"), "3");
  EXPECT_FALSE(rows[1]);
  EXPECT_EQ(rows[2]->getColumns().size(), 2);
  EXPECT_EQ(rows[3]->getColumns().size(), 1);
  EXPECT_FALSE(rows[4]);
}

TEST_F(TableTest, ScansRunInKeyOrderAcrossShards) {
  for (const char* key : {"z", "m", "a", "lz", "l", "mm"})
    table.put(rowOf(key, {{key[0] == 'l' ? "e:q" : "q", "1"}}));
  EXPECT_EQ(scanned(Scan().setCaching(2)), (Keys{"a", "l", "lz", "m", "mm", "z"}));
  EXPECT_EQ(scanned(Scan().withStartRow("l").withStopRow("mm")), (Keys{"l", "lz", "m"}));
  EXPECT_EQ(scanned(Scan().withStartRow("b").setLimit(3).setCaching(2)), (Keys{"l", "lz", "m"}));
  EXPECT_EQ(scanned(Scan().setRowPrefix("l").withStartRow("la")), Keys{"lz"});
  EXPECT_EQ(scanned(Scan().addFamily("d").setCaching(1)), (Keys{"a", "m", "mm", "z"}));
  EXPECT_EQ(scanned(Scan().withStartRow("x").withStopRow("n")), Keys{});
}

TEST_F(TableTest, ABatchAppliesInOrderOrNotAtAll) {
  table.batch({rowOf("a", {{"old", "1"}}), Delete("a"), rowOf("a", {{"q", "1"}, {"e:q", "1"}}),
               Delete("a").addFamily("e")});
  EXPECT_EQ(table.get(Get("a"))->getColumns().size(), 1);
  EXPECT_TRUE(throwsError([&] { table.batch({Delete("a"), rowOf("z", {{"f:q", "1"}})}); }, kInvalid,
                          R"(row "z": table t has no family "f"; it has d, e)"));
  EXPECT_TRUE(throwsError([&] { table.put(Put("a")); }, kInvalid, "needs a column"));
  EXPECT_EQ(matches(table, "q:1 AND NOT old"), Keys{"a"});
}

TEST_F(TableTest, AllUpToTheLimitsWorksAndMoreIsRefused) {
  const std::string cell(10 << 20, 'v');
  std::vector<Put> puts;
  for (char last = '1'; last <= '7'; ++last)
    puts.push_back(rowOf(std::string(32'766, 'k') + last, {{"q", cell}}));
  EXPECT_TRUE(throwsError([&] { table.put(puts); }, kPastLimit, "64 MiB"));
  puts.pop_back();
  table.put(puts);
  EXPECT_TRUE(throwsError([&] { table.put(rowOf("k", {{"q", cell + "v"}})); }, kPastLimit, "10 MiB"));
  EXPECT_TRUE(throwsError([&] { table.get(Get(std::string(32'768, 'k'))); }, kPastLimit, "32,767"));
  EXPECT_TRUE(throwsError([&] { table.count("q:" + cell); }, kPastLimit, "4.0 MiB"));

  const std::vector<EntityEntry> rows = table.query(asking("q").build()).listRows();
  ASSERT_EQ(rows.size(), 6);
  EXPECT_TRUE(rows[5].getValue("d", "q") == cell);
  EXPECT_EQ(scanned({}).size(), 6);
  EXPECT_TRUE(table.get({Get(rows[3].getRow()), Get(rows[0].getRow())}).at(1)->getValue("d", "q") == cell);
}

TEST_F(TableTest, AsyncCallsDeliverResultsAndErrors) {
  std::vector<std::future<void>> puts;
  puts.reserve(100);
  for (int i = 0; i < 100; ++i) puts.push_back(table.putAsync(rowOf(std::to_string(i), {{"q", "1"}})));
  for (std::future<void>& put : puts) put.get();
  table.removeAsync(Delete("0")).get();
  EXPECT_EQ(table.countAsync("q:1").get(), 99);
  EXPECT_EQ(table.queryAsync(asking("q:1").build()).get().listRows().size(), 99);
  EXPECT_EQ(table.getAsync(Get("7")).get()->getRow(), "7");
  EXPECT_TRUE(throwsError([&] { table.countAsync("q:1 AND").get(); }, kInvalid, "column 8"));
}

TEST_F(TableTest, TheBufferedWriterKeepsOrderAndStopsAtARefusedBatch) {
  BufferedWriter writer(server.connect(), "t", 100);
  for (int i = 0; i < 3000; ++i) writer.put(rowOf(i % 2 == 0 ? "a" : "z", {{"q", std::to_string(i)}}));
  writer.flush();
  EXPECT_EQ(writer.getAcknowledged(), 3000);
  EXPECT_EQ(matches(table, "q:2998 OR q:2999"), (Keys{"a", "z"}));

  server.restart();
  EXPECT_TRUE(throwsError([&] { writer.put(Put("")); }, kInvalid, "needs a column"));
  const std::string filler(100, 'v');
  const auto goOn = [&] {
    writer.put(rowOf("before", {{"q", filler}}));
    writer.put(rowOf("refused", {{"f:q", filler}}));
    for (int i = 0; i < 50; ++i) writer.put(rowOf("after", {{"q", filler}}));
    writer.flush();
  };
  EXPECT_TRUE(throwsError(goOn, kInvalid, "no family \"f\""));
  EXPECT_EQ(writer.getAcknowledged(), 3001);
  EXPECT_EQ(scanned({}), (Keys{"a", "before", "z"}));
}

TEST(SmallMemory, UniqueValuesAndManyColumnsStayExact) {
  const EmbeddedServer server(8 << 20);
  const LemonTable table = server.createTable({"t"});
  BufferedWriter writer(server.connect(), "t", 64 << 10);
  for (int i = 0; i < 100'000; ++i) {
    writer.put(rowOf(fmt::format("k{}", i), {{"id", std::to_string(i)}, {fmt::format("c{}", i), "1"}}));
  }
  writer.flush();
  for (int i = 0; i < 100'000; i += 997) {
    ASSERT_EQ(matches(table, fmt::format("id:{0} AND c{0}", i)), Keys{fmt::format("k{}", i)});
  }
  EXPECT_EQ(table.count("id"), 100'000);
}

}  // namespace
}  // namespace lemon

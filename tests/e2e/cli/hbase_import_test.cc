#include <fmt/format.h>
#include <lemon/lemon.h>

#include <random>

#include "e2e/cli/fixture.h"
#include "e2e/cli/relay.h"

namespace lemon {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using Cell = std::tuple<std::string, std::string, std::string, int64_t, std::string>;

// The source is another LemonTable, through its Thrift gateway.
class HbaseImport : public CliFixture {
 protected:
  static std::string addressOf(uint16_t port) { return fmt::format("thrift://127.0.0.1:{}", port); }
  std::string address() const { return addressOf(source.thriftPort()); }

  LemonTable createSource(const TableSchema& schema, const TableLayout& layout = {}) const {
    Admin(from).createTable(schema, layout);
    return {from, schema.name};
  }

  static std::vector<Cell> cellsOf(const Connection& connection, const std::string& table) {
    std::vector<Cell> cells;
    Scanner scanner = LemonTable(connection, table).scan(Scan().readAllVersions());
    while (const std::optional<EntityEntry> row = scanner.next()) {
      for (const Column& column : row->getColumns()) {
        cells.emplace_back(row->getRow(), column.family, column.qualifier, column.timestamp, column.value);
      }
    }
    return cells;
  }

  // Not by EXPECT_EQ, which would print every cell.
  void expectSameCells(const std::string& table) const {
    const std::vector<Cell> cells = cellsOf(from, table);
    EXPECT_FALSE(cells.empty());
    EXPECT_TRUE(cells == cellsOf(to, table));
  }

  // What it printed.
  std::string import(Words words) const {
    words.insert(words.begin(), "import");
    const ProcessResult result = server.lemon(words);
    EXPECT_EQ(result.exitCode, 0) << result.err;
    EXPECT_THAT(result.err, HasSubstr("no differences"));
    return result.err;
  }

  // Random bytes under few timestamps, so that columns share some and differ in others. One row is wide.
  void fillRandomly(size_t rows, size_t valueBytes) const {
    ColumnFamily hinted("a-", 3, 2'000'000'000);
    hinted.attributes = {{"COMPRESSION", "GZ"}, {"IN_MEMORY", "true"}};
    const LemonTable table =
        createSource({"t", {{"a", 300}, hinted, "one"}}, {.shards = 2, .splitKeys = {"@", "\x80", "\xc0"}});
    std::mt19937 random(7);  // NOLINT(bugprone-random-generator-seed): the test has to repeat.
    const auto bytes = [&](size_t size) {
      std::string text(size, '\0');
      for (char& byte : text) byte = static_cast<char>(random());
      return text;
    };
    const std::array<std::string, 5> qualifiers = {"", "x", "x:y", std::string(1, '\0'), "\xff"};
    const std::array families = {"a", "a-", "one"};
    BufferedWriter writer(from, "t");
    for (size_t row = 0; row < rows; ++row) {
      Put put(bytes(1 + random() % 6));
      for (size_t cells = 1 + random() % 12; cells > 0; --cells) {
        put.addColumn(families[random() % 3], qualifiers[random() % 5], bytes(random() % valueBytes),
                      static_cast<int64_t>(random() % 6));
      }
      writer.put(put);
    }
    Put wide("wide");
    for (int i = 0; i < 6'000; ++i)
      wide.addColumn("a", std::to_string(random() % 3'500), bytes(valueBytes / 2),
                     static_cast<int64_t>(random() % 4));
    for (int time = 0; time < 280; ++time) wide.addColumn("a", "series", bytes(4), time);
    writer.put(wide);
    writer.flush();
  }

  TestServer source;
  const Connection from{source.address()};
  const Connection to{server.address()};
};

TEST_F(HbaseImport, KeepsVersionsTimestampsSettingsAndRegions) {
  fillRandomly(1'500, 20);
  EXPECT_THAT(import({"t", address(), "--shards", "2", "--list", "one:tags"}),
              HasSubstr("into the new table t"));
  expectSameCells("t");
  EXPECT_THAT(
      run({"table", "describe", "t"}),
      AllOf(
          HasSubstr(
              R"("families":["a:versions=300","a-:versions=3:ttl=2000000000s:COMPRESSION=GZ:IN_MEMORY=true","one"])"),
          HasSubstr(R"("rules":["one:tags index=list)"),
          HasSubstr(R"("regions":4,"shards":2,"split_keys":["@",)")));
  run({"table", "verify", "t"});

  // A second copy changes nothing.
  import({"t", address(), "--framed", "--compact"});
  expectSameCells("t");
}

TEST_F(HbaseImport, NamesAnotherTableAndCreatesItsNamespace) {
  createSource({"t"}).put(Put("r").addColumn("d", "City", "SZ"));
  import({"crm:people", address() + "/t", "--framed"});
  EXPECT_EQ(run({"count", "crm:people", "City:SZ"}), "1\n");
  createSource({"empty"});
  EXPECT_THAT(import({"empty", address(), "--compact"}), HasSubstr("Copied 0 rows"));
}

TEST_F(HbaseImport, AsksForNoColumnThatHasOneVersion) {
  const LemonTable table = createSource({"t", {{"d", 3}}});
  std::vector<Put> puts;
  for (int row = 0; row < 1'000; ++row) {
    Put& put = puts.emplace_back(fmt::format("{:04}", row));
    for (int column = 0; column < 20; ++column) put.addColumn("d", std::to_string(column), "v");
  }
  table.put(puts);
  Relay relay(source.thriftPort());
  import({"t", addressOf(relay.port())});
  // Each key, twice. A call for each row would take over 100 bytes a row, and one for each column 2,000.
  EXPECT_LT(relay.requestBytes, 1'000 * 30);
}

TEST_F(HbaseImport, TakesRowsAndTablesLargerThanAnyOneMessage) {
  const LemonTable table =
      createSource({"t", {{"d", 1}}, {{.isPrefix = true, .extractor = Extractor::kNone}}});
  for (int i = 0; i < 12; ++i) {
    table.put(Put(i < 8 ? "large" : std::to_string(i))
                  .addColumn("d", std::to_string(i), std::string(9 << 20, 'x')));
  }
  EXPECT_THAT(import({"t", address(), "--rule", "* index=none"}), HasSubstr("5 rows (12 cells, 108"));
}

TEST_F(HbaseImport, GoesOnAfterLostConnections) {
  fillRandomly(600, 2'000);
  Relay relay(source.thriftPort());
  // The last cuts fall inside the wide row.
  relay.replyBytesOfEach = 500'000;
  EXPECT_THAT(import({"t", addressOf(relay.port()), "--connections", "1"}),
              HasSubstr(fmt::format("({} cells)", cellsOf(from, "t").size())));
  EXPECT_GE(relay.cuts, 4);
  expectSameCells("t");
}

TEST_F(HbaseImport, AStoppedCopyPrintsTheCommandThatFinishesIt) {
  fillRandomly(4'000, 200);
  Relay relay(source.thriftPort());
  relay.replyBytesLeft = 2'500'000;
  const std::string message = failure(1, {"import", "t", addressOf(relay.port()), "--connections", "2"});
  ASSERT_THAT(message, HasSubstr("--resume "));
  const uint64_t stored = LemonTable(to, "t").count("*");
  const uint64_t all = LemonTable(from, "t").count("*");
  ASSERT_GT(stored, 100);

  relay.replyBytesLeft = INT64_MAX;
  const ProcessResult rest = shell(linesOf(message).back());
  ASSERT_EQ(rest.exitCode, 0) << rest.err;
  // Only the last row of each region under way is copied twice.
  EXPECT_LE(std::stoul(rest.err.substr(rest.err.find("Copied ") + 7)), all - stored + 2);
  EXPECT_THAT(rest.err, HasSubstr(fmt::format("Compared {} rows", all)));
  expectSameCells("t");
}

TEST_F(HbaseImport, TheComparisonFindsEveryKindOfDifference) {
  const LemonTable table = createSource({"t", {{"d", 3}}}, {.splitKeys = {"c"}});
  for (const std::string key : {"b", "c", "d", "e", "f", "same"}) {
    table.put(
        Put(key).addColumn("d", "x", "old", 1).addColumn("d", "x", "new", 2).addColumn("d", "y", "1", 2));
  }
  import({"t", address()});
  run({"put", "t", "a", "x=1", "--timestamp", "5"});
  run({"delete", "t", "b"});
  run({"delete", "t", "c", "x", "--timestamp", "1"});
  run({"put", "t", "d", "x=odd", "--timestamp", "1"});
  run({"put", "t", "e", "z=1", "--timestamp", "5"});
  run({"put", "t", "f", "y=1", "--timestamp", "3"});
  run({"put", "t", "z", "x=1", "--timestamp", "5"});
  EXPECT_THAT(failure(1, {"import", "t", address(), "--compare-only"}),
              HasSubstr(R"(the tables differ in 7 rows:
  row "a": "d:x" at 5 is only in the copy
  row "b": "d:x" at 2 is only in the source
  row "c": "d:x" at 1 is only in the source
  row "d": "d:x" at 1 has another value
  row "e": "d:z" at 5 is only in the copy
  row "f": "d:y" at 3 is only in the copy
  row "z": "d:x" at 5 is only in the copy
)"));
  EXPECT_THAT(failure(1, {"import", "t", address()}),
              AllOf(HasSubstr("differ in 4 rows"), Not(HasSubstr("source\n"))));
}

TEST_F(HbaseImport, RefusalsNameTheirCauseAndCreateNothing) {
  const ReservedPort unused;
  EXPECT_THAT(failure(1, {"import", "t", addressOf(unused.number())}), HasSubstr(addressOf(unused.number())));
  EXPECT_THAT(failure(1, {"import", "t", address()}), HasSubstr("TableNotFound"));
  const std::string grpcPort = "thrift://" + source.address();
  EXPECT_THAT(failure(1, {"import", "t", grpcPort}), HasSubstr("is it a Thrift server"));
  for (const std::string bad :
       {"thrift://", "thrift://:1", "thrift://127.0.0.1:0", "thrift://127.0.0.1:99999", "thrift://::1"}) {
    EXPECT_THAT(failure(2, {"import", "t", bad}), HasSubstr("HOST[:PORT][/TABLE]"));
  }
  for (const std::string bad : {"zz:", "61", "62:61", ""}) {
    EXPECT_THAT(failure(2, {"import", "t", address(), "--resume", bad}), HasSubstr("hexadecimal"));
  }
  EXPECT_THAT(failure(2, {"import", "t", address(), "--key", "id"}), HasSubstr("--key is not for"));
  EXPECT_THAT(failure(2, {"import", "t", "-", "--framed"}), HasSubstr("--framed is not for"));
  createSource({"t", {{"d", 3}}});
  EXPECT_THAT(failure(1, {"import", "t", address(), "--compare-only"}), HasSubstr("no table \"t\""));
  EXPECT_EQ(run({"table", "list"}), "");

  for (const auto& [family, cause] : {std::pair{"e", "no family \"d\""},
                                      {"d", "fewer versions"},
                                      {"d:versions=3:ttl=1d", "shorter time"}}) {
    run({"table", "create", "t", "--family", family});
    EXPECT_THAT(failure(1, {"import", "t", address()}), HasSubstr(cause));
    run({"table", "drop", "t"});
  }
}

}  // namespace
}  // namespace lemon

#include <fmt/format.h>
#include <lemon/lemon.h>
#include <sys/stat.h>

#include <csignal>
#include <fstream>
#include <tuple>

#include "e2e/cli/fixture.h"

namespace lemon {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::Gt;
using testing::HasSubstr;
using testing::SizeIs;

// Rows with no key, numbered in the column n.
std::string numberedRows(size_t from, size_t to) {
  std::string text;
  for (size_t n = from; n < to; ++n) text += fmt::format("{{\"n\":{},\"pad\":\"{:200}\"}}\n", n, "");
  return text;
}

class Import : public CliFixture {
 protected:
  uint64_t rowsIn(const std::string& table) const {
    return admin().tableExists(table) ? LemonTable(Connection(server.address()), table).count("*") : 0;
  }

  std::vector<uint64_t> rowsByShard(const std::string& table) const {
    std::vector<uint64_t> rows;
    for (const ShardInfo& shard : admin().describeTable(table).shards) rows.push_back(shard.rows);
    return rows;
  }

  // Runs the command that ends the message of an import that stopped.
  void resume(const std::string& message, const std::string& input = "") const {
    const ProcessResult result = shell(linesOf(message).back(), input);
    EXPECT_EQ(result.exitCode, 0) << message << result.err;
  }

  void expectEachNumberOnce(size_t count) const {
    std::vector<size_t> times(count);
    Scanner scanner = LemonTable(Connection(server.address()), "t").scan(Scan().addColumn("d", "n"));
    while (const auto row = scanner.next()) ++times.at(std::stoul(*row->getValue("d", "n")));
    EXPECT_EQ(std::ranges::count(times, 1), count);
  }

  // An import of table t from a named pipe, which `feed` writes to.
  std::unique_ptr<Process> startPipedImport() {
    const std::string path = folder / "pipe";
    std::filesystem::remove(path);
    mkfifo(path.c_str(), 0600);
    std::signal(SIGPIPE, SIG_IGN);  // The import may end before all is fed.
    auto process = std::make_unique<Process>(
        Words{builtProgram("lemon"), "--server", server.address(), "import", "t", path});
    feed = std::ofstream(path);
    return process;
  }

  Admin admin() const { return Admin(Connection(server.address())); }

  std::ofstream feed;
};

TEST_F(Import, CreatesATableThatCanBeQueriedAndUpdated) {
  run({"import", "t", "-", "--key", "id", "--list", "tags"}, "id,tags,city\n1,\"a, b\",SZ\n2,b,GZ\n2,,BJ\n");
  EXPECT_EQ(run({"count", "t", "--file", "-"}, "tags:a\ntags:b\nid:2\ncity:GZ\ncity:BJ\n"),
            "1\n2\n1\n0\n1\n");

  const ProcessResult update = server.lemon({"import", "t", "-", "--shards", "2"},
                                            "{\"_key\":1,\"city\":null,\"tags\":[\"c\"]}\n{\"_key\":3}\n");
  EXPECT_EQ(update.exitCode, 0);
  EXPECT_THAT(update.err,
              AllOf(HasSubstr("Imported 1 row"), HasSubstr("1 row with no column to store, on line 2"),
                    HasSubstr("--shards had no effect")));
  EXPECT_EQ(run({"query", "t", "tags:c"}), "{\"_key\":\"1\",\"id\":\"1\",\"tags\":\"[\\\"c\\\"]\"}\n");
}

TEST_F(Import, ReadsAnExportBackExactly) {
  const Connection connection(server.address());
  admin().createTable({.name = "from", .families = {"d", "Car", "$base64"}});
  const std::vector<std::string> texts = {
      "_key",     "a:b",  "Car:x",  "d:x",           "\xff\0\xfe"s,  "\"\\\n\0"s, "深", "$base64",
      "$base64:", "null", "[1, 2]", "{\"a\":\"b\"}", "\xed\xa0\x80", "a.b",       ""};
  for (const std::string& key : texts) {
    Put put(key.empty() ? " " : key);
    for (const std::string& name : texts) {
      put.addColumn("d", name, key).addColumn("Car", name, name).addColumn("$base64", name, "x");
    }
    LemonTable(connection, "from").put(put);
  }
  const auto cellsOf = [&](const std::string& table) {
    std::vector<std::tuple<std::string, std::string, std::string, std::string>> cells;
    for (const EntityEntry& row : LemonTable(connection, table).scanAsync({}).get()) {
      for (const Column& cell : row.getColumns()) {
        cells.emplace_back(row.getRow(), cell.family, cell.qualifier, cell.value);
      }
    }
    return cells;
  };

  const std::string exported = run({"scan", "from"});
  run({"import", "to", "-", "--family", "d,Car,$base64"}, exported);
  EXPECT_THAT(cellsOf("to"), AllOf(SizeIs(3 * texts.size() * texts.size()), cellsOf("from")));

  const ProcessResult flat = server.lemon({"import", "flat", "-"}, "{\"_key\":1,\"Car:Brand\":\"Audi\"}");
  EXPECT_THAT(flat.err, HasSubstr("no family \"Car\""));
  EXPECT_THAT(cellsOf("flat"), ElementsAre(std::tuple("1", "d", "Car:Brand", "Audi")));
}

TEST_F(Import, TakesSplitKeysFromTheData) {
  std::string sorted;
  for (int row = 0; row < 24'000; ++row)
    sorted += fmt::format("{{\"_key\":\"user{:05}\",\"a\":\"{:200}\"}}\n", row, "");
  writeFile(folder / "sorted", sorted);
  run({"import", "file", folder / "sorted", "--shards", "4", "--regions", "8"});
  EXPECT_THAT(rowsByShard("file"), AllOf(SizeIs(4), Each(Gt(5500))));

  EXPECT_EQ(shell("head -n 900 | lemon import pipe - --shards 3", sorted).exitCode, 0);
  EXPECT_THAT(rowsByShard("pipe"), ElementsAre(300, 300, 300));

  run({"import", "few", "-", "--shards", "3"}, "_key,a\nk,1\nk,2\n");
  EXPECT_THAT(rowsByShard("few"), ElementsAre(0, 0, 1));
}

TEST_F(Import, AFileWithNothingToReadLeavesNoTable) {
  EXPECT_THAT(failure(1, {"import", "t", "-"}, "{\"a\":}\n"),
              AllOf(HasSubstr("line 1"), HasSubstr("Stored 0 rows")));
  EXPECT_THAT(failure(1, {"import", "t", folder / "missing"}), HasSubstr("No such file"));
  EXPECT_THAT(failure(1, {"import", "t", folder.path()}), HasSubstr("Is a directory"));
  EXPECT_THAT(shell("lemon import t - <&-").err, HasSubstr("cannot read standard input"));
  EXPECT_FALSE(admin().tableExists("t"));
}

TEST_F(Import, GoesOnAfterABadLineIsMended) {
  const std::string path = folder / "it's a $file.jsonl";
  writeFile(path, numberedRows(0, 12'000) + "{\"n\":12000,}\n" + numberedRows(12'001, 13'000));
  const std::string message = failure(1, {"import", "t", path, "--shards", "2"});
  EXPECT_THAT(message, AllOf(HasSubstr(path + ", line 12001: invalid JSON"),
                             HasSubstr("Stored 12000 rows: lines 1 to 12000.\nTo finish")));
  EXPECT_EQ(rowsIn("t"), 12'000);

  writeFile(path, numberedRows(0, 13'000));
  resume(message);
  resume(message);
  expectEachNumberOnce(13'000);
}

TEST_F(Import, GoingOnNeverMakesUpTheKeyThatWasMissing) {
  writeFile(folder / "rows", "{\"_key\":1,\"a\":1}\n{\"a\":2}\n");
  const std::string message = failure(1, {"import", "t", folder / "rows"});
  EXPECT_THAT(shell(linesOf(message).back()).err, HasSubstr("line 2: the row lacks its key"));
  EXPECT_EQ(rowsIn("t"), 1);
}

TEST_F(Import, GoesOnAfterTheServerIsKilledWithoutDoublingARow) {
  const std::unique_ptr<Process> import = startPipedImport();
  feed << numberedRows(0, 100) << std::flush;
  ASSERT_TRUE(eventually([&] { return rowsIn("t") == 100; }));
  // The last of these are still on their way when the server dies.
  feed << numberedRows(100, 30'000) << std::flush;
  ASSERT_TRUE(eventually([&] { return rowsIn("t") > 100; }));
  server.stop(SIGKILL);
  feed << numberedRows(30'000, 30'001) << std::flush;
  const ProcessResult stopped = import->wait();
  EXPECT_EQ(stopped.exitCode, 1);
  EXPECT_THAT(stopped.err, HasSubstr("may be stored too"));

  server.start();
  resume(stopped.err, numberedRows(0, 31'000));
  expectEachNumberOnce(31'000);
  EXPECT_EQ(admin().verify("t"), 31'000);
}

TEST_F(Import, GoesOnAfterASignal) {
  for (const int signal : {SIGINT, SIGTERM}) {
    const std::unique_ptr<Process> import = startPipedImport();
    feed << numberedRows(0, 10) << "{\"n\":1" << std::flush;
    ASSERT_TRUE(eventually([&] { return rowsIn("t") == 10; }));
    import->signal(signal);
    const ProcessResult stopped = import->wait();
    EXPECT_EQ(stopped.exitCode, 1);
    EXPECT_THAT(stopped.err, HasSubstr("interrupted\nStored 10 rows: lines 1 to 10."));

    resume(stopped.err, numberedRows(0, 20));
    expectEachNumberOnce(20);
    admin().dropTable("t");
  }
}

using TypedImportTest = CliFixture;

TEST_F(TypedImportTest, TypesAreDeclaredEnforcedAndChanged) {
  const std::string people = "_key,age,seen\na,9,2019-07-05\nb,25,soon\nc,100,2020-01-01\n";
  run({"import", "people", "-", "--type", "age=int"}, people);
  EXPECT_EQ(run({"count", "people", "age:[9 TO 100}"}), "2\n");
  EXPECT_THAT(failure(1, {"put", "people", "d", "age=old"}),
              testing::HasSubstr(R"(row "d", column "d:age")"));
  EXPECT_THAT(failure(2, {"table", "alter", "people", "--type", "age"}), testing::HasSubstr("age=int"));

  const ProcessResult altered =
      server.lemon({"table", "alter", "people", "--type", "seen=time", "--drop-rule", "age"});
  EXPECT_EQ(altered.exitCode, 0);
  EXPECT_THAT(altered.err, testing::HasSubstr("Found 1 stored cell of another type"));
  EXPECT_THAT(run({"table", "describe", "people"}), testing::HasSubstr("seen type=time"));
  run({"put", "people", "d", "age=old"});
  run({"table", "verify", "people", "--repair"});
  EXPECT_EQ(run({"count", "people", "seen:>2019-07-05 AND age:>20"}), "1\n");
}

}  // namespace
}  // namespace lemon

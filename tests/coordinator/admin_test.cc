#include <future>

#include "client/transport.h"
#include "coordinator/embedded_server.h"

namespace lemon {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr ErrorCode kInvalid = ErrorCode::kInvalidArgument;

class Administration : public testing::Test {
 protected:
  static void fill(const LemonTable& table, int rows) {
    std::vector<Put> puts;
    puts.reserve(rows);
    for (int i = 0; i < rows; ++i)
      puts.push_back(rowOf(fmt::format("{}{}", i % 2 == 0 ? 'a' : 'z', i), {{"x", "1"}, {"e:y", "2"}}));
    table.put(puts);
  }

  // As a client does that has lost the reply.
  wire::Reply send(wire::Request request) const {
    const Connection connection = server.connect();
    return Transport::of(connection).call(request);
  }

  EmbeddedServer server;
  const Admin admin = server.admin();
};

TEST_F(Administration, ANamespaceHoldsTablesAndIsDroppedOnlyWhenEmpty) {
  EXPECT_TRUE(
      throwsError([&] { admin.createTable({"crm:t"}); }, ErrorCode::kNotFound, "no namespace \"crm\""));
  admin.createNamespace("crm");
  EXPECT_TRUE(throwsError([&] { admin.createNamespace("crm"); }, ErrorCode::kAlreadyExists, "crm"));
  EXPECT_TRUE(throwsError([&] { admin.createNamespace("default"); }, ErrorCode::kAlreadyExists, "default"));
  EXPECT_TRUE(throwsError([&] { admin.createNamespace("a/b"); }, kInvalid, "not a namespace's name"));
  EXPECT_TRUE(throwsError([&] { admin.dropNamespace("default"); }, kInvalid, "cannot be dropped"));
  server.createTable({"crm:t"}).put(rowOf("in", {{"x", "1"}}));
  server.createTable({"t"}).put(rowOf("out", {{"x", "1"}}));
  server.restart();

  EXPECT_THAT(admin.listNamespaces(), ElementsAre("crm", "default"));
  EXPECT_THAT(admin.listTables(), ElementsAre("crm:t", "t"));
  EXPECT_EQ(matches(LemonTable(server.connect(), "crm:t"), "x"), Keys{"in"});
  EXPECT_TRUE(throwsError([&] { admin.dropNamespace("crm"); }, kInvalid, "it has table crm:t"));
  admin.dropTable("crm:t");
  admin.dropNamespace("crm");
  EXPECT_THAT(admin.listNamespaces(), ElementsAre("default"));
  EXPECT_TRUE(throwsError([&] { admin.dropNamespace("crm"); }, ErrorCode::kNotFound, "no namespace"));
}

TEST_F(Administration, TheDefaultNamespaceMayBeSpelledOut) {
  const LemonTable table = server.createTable({"default:t"});
  table.put(rowOf("a", {{"x", "1"}}));
  EXPECT_THAT(admin.listTables(), ElementsAre("t"));
  EXPECT_TRUE(admin.tableExists("default:t"));
  EXPECT_TRUE(throwsError([&] { admin.createTable({"t"}); }, ErrorCode::kAlreadyExists, "table t"));
  admin.addFamily("default:t", "e");
  admin.truncateTable("default:t");
  EXPECT_EQ(table.count("*"), 0);
  admin.dropTable("default:t");
  EXPECT_THAT(admin.listTables(), IsEmpty());

  admin.createNamespace("a");
  admin.createTable({"a:b"});
  EXPECT_FALSE(admin.tableExists("default:a:b"));
  for (const std::string name : {"default:a:b", "a:", ":b", "a-b:c", "a:.b"}) {
    EXPECT_TRUE(throwsError([&] { admin.createTable({name}); }, kInvalid, "is not a")) << name;
  }
}

TEST_F(Administration, OfARacingCreateAndDropOfItsNamespaceOneFails) {
  const auto succeeds = [](const std::function<void()>& call) {
    try {
      call();
      return true;
    } catch (const Error&) {
      return false;
    }
  };
  for (int round = 0; round < 10; ++round) {
    const std::string space = fmt::format("n{}", round);
    admin.createNamespace(space);
    std::future<bool> created =
        std::async(std::launch::async, succeeds, [&] { admin.createTable({space + ":t"}); });
    std::this_thread::sleep_for(std::chrono::microseconds(200 * round));
    const bool isDropped = succeeds([&] { admin.dropNamespace(space); });
    EXPECT_NE(created.get(), isDropped);
    EXPECT_NE(admin.tableExists(space + ":t"), isDropped);
  }
}

TEST_F(Administration, ADisabledTableRefusesReadsAndWritesAndKeepsItsRows) {
  const LemonTable table = server.createTable({"t", {"d", "e"}}, {.shards = 2});
  fill(table, 10);
  EXPECT_FALSE(admin.enableTable("t"));
  EXPECT_TRUE(admin.disableTable("t"));
  EXPECT_FALSE(admin.disableTable("t"));
  server.restart();

  EXPECT_FALSE(admin.isTableEnabled("t"));
  const std::vector<std::function<void()>> calls = {[&] { table.get(Get("a0")); },
                                                    [&] { table.scan(Scan()).next(); },
                                                    [&] { table.count("x"); }, [&] { fill(table, 1); },
                                                    [&] {
                                                      BufferedWriter writer(server.connect(), "t");
                                                      writer.put(rowOf("k", {{"x", "1"}}));
                                                      writer.flush();
                                                    }};
  for (const auto& call : calls)
    EXPECT_TRUE(throwsError(call, ErrorCode::kTableDisabled, "table t is disabled"));
  admin.addFamily("t", "f");
  EXPECT_EQ(admin.verify("t"), 10);
  EXPECT_TRUE(admin.enableTable("t"));
  EXPECT_EQ(table.count("x"), 10);
}

TEST_F(Administration, TruncationKeepsTheSchemaAndTheSplitPointsAndEndsCursors) {
  const LemonTable table =
      server.createTable({"t", {"d", {"e", 3, 600}}}, {.shards = 2, .splitKeys = {"f", "m", "t"}});
  fill(table, 100);
  admin.splitShard("t", admin.describeTable("t").shards[0].id, "c");
  const ResultSet begun = table.query(asking("x").setCaching(10).build());
  admin.truncateTable("t");

  EXPECT_EQ(table.count("*"), 0);
  EXPECT_TRUE(throwsError([&] { begun.listRows(50); }, kInvalid, "was truncated"));
  const TableDescription after = admin.describeTable("t");
  EXPECT_EQ(after.schema.families.at(1).timeToLive, 600);
  Keys starts;
  for (const ShardInfo& shard : after.shards) {
    for (const KeyRange& region : shard.regions) starts.push_back(region.start);
  }
  EXPECT_THAT(starts, ElementsAre("", "c", "f", "m", "t"));
  EXPECT_EQ(after.shards.size(), 3);
  fill(table, 4);
  server.restart();
  EXPECT_EQ(admin.verify("t"), 4);
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(server.folder() / "shards")), 3);
}

TEST_F(Administration, ARequestThatIsSentAgainChangesNothingMore) {
  const LemonTable table = server.createTable({"t", {"d", "e"}});
  wire::Request truncation;
  truncation.mutable_truncate()->set_table("t");
  truncation.mutable_truncate()->set_token(1);
  wire::Request drop;
  drop.mutable_alter_table()->set_table("t");
  drop.mutable_alter_table()->set_token(2);
  drop.mutable_alter_table()->set_drop_family("e");
  send(truncation);
  send(drop);
  admin.addFamily("t", "e");
  fill(table, 5);

  send(truncation);
  EXPECT_TRUE(send(drop).changed());
  EXPECT_EQ(table.count("y:2"), 5);
}

TEST_F(Administration, AFamilyThatIsDroppedAndAddedAgainIsEmpty) {
  const LemonTable table = server.createTable({"t", {"d", "e"}}, {.shards = 2});
  fill(table, 3'000);
  table.put(rowOf("only", {{"e:y", "2"}}));
  // The second change is asked for while the first one's sweep runs.
  std::future<void> dropped = std::async(std::launch::async, [&] { admin.dropFamily("t", "e"); });
  ASSERT_TRUE(eventually([&] { return admin.getSchema("t").families.size() == 1; }));
  admin.addFamily("t", "e");
  dropped.get();

  EXPECT_EQ(table.count("y:2"), 0);
  EXPECT_FALSE(table.scan(Scan().addFamily("e")).next());
  EXPECT_FALSE(table.get(Get("only")));
  EXPECT_EQ(admin.verify("t"), 3'000);
}

TEST_F(Administration, RowsFollowAChangedFamilyForGood) {
  const LemonTable table = server.createTable({"t", {{"d", 3}}});
  table.put(Put("old").addColumn("d", "x", "1", 1).addColumn("d", "x", "2", 2).addColumn("d", "x", "3", 3));
  table.put(rowOf("new", {{"x", "3"}}));
  admin.modifyFamily("t", {"d", 2});
  admin.modifyFamily("t", {"d", 5});
  EXPECT_EQ(table.get(Get("old").readAllVersions()).value().getColumns().size(), 2);

  admin.modifyFamily("t", {"d", 5, 3'600});
  EXPECT_EQ(matches(table, "x:3"), Keys{"new"});
  admin.modifyFamily("t", {"d", 5});
  EXPECT_FALSE(table.get(Get("old")));
}

TEST_F(Administration, BadChangesOfFamiliesAreRefused) {
  admin.createTable({"t", {"d", "e"}, {IndexRule::forColumn("e", "y")}});
  EXPECT_TRUE(throwsError([&] { admin.modifyFamily("t", "f"); }, kInvalid, "no family \"f\""));
  EXPECT_TRUE(throwsError([&] { admin.modifyFamily("t", {"d", 0}); }, kInvalid, "at least one version"));
  EXPECT_TRUE(throwsError([&] { admin.dropFamily("t", "f"); }, kInvalid, "no family \"f\""));
  EXPECT_TRUE(throwsError([&] { admin.dropFamily("t", "e"); }, kInvalid, "has an index rule, for \"e:y\""));
  ColumnFamily large("f");
  large.attributes["note"] = std::string(1'000'000, 'x');
  EXPECT_TRUE(throwsError([&] { admin.addFamily("t", large); }, ErrorCode::kLimitExceeded, "limit"));
  admin.dropFamily("t", "d");
  EXPECT_TRUE(throwsError([&] { admin.dropFamily("t", "e"); }, kInvalid, "the only family"));
}

TEST_F(Administration, ChangesFromManyCallersAllHold) {
  admin.createTable({"t"});
  std::vector<std::future<void>> calls;
  for (const char* name : {"a", "b", "c", "e"}) {
    calls.push_back(std::async(std::launch::async, [this, name] { admin.addFamily("t", name); }));
    calls.push_back(std::async(std::launch::async, [this] { admin.truncateTable("t"); }));
  }
  for (std::future<void>& call : calls) call.get();
  const LemonTable table(server.connect(), "t");
  table.put(rowOf("k", {{"a:x", "1"}, {"b:x", "1"}, {"c:x", "1"}, {"e:x", "1"}}));
  EXPECT_EQ(table.count("x"), 1);
}

}  // namespace
}  // namespace lemon

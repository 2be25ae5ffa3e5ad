#include <thread>

#include "coordinator/embedded_server.h"
#include "model/limits.h"

namespace lemon {
namespace {

using Check = Condition::Test;

class RowUpdateTest : public testing::Test {
 protected:
  std::string valueOf(const std::string& qualifier) const {
    const std::optional<EntityEntry> row = table.get(Get("k").addColumn("d", qualifier));
    return row ? row->getValue("d", qualifier).value_or("") : "none";
  }

  EmbeddedServer server;
  const LemonTable table = server.createTable({"t", {"d", {"v", 1000}}}, {0, 2, {"m"}});
};

TEST_F(RowUpdateTest, RacingIncrementsEachSeeAnotherValue) {
  std::vector<std::future<EntityEntry>> calls;
  while (calls.size() < 200) calls.push_back(table.mutateRowAsync({Increment("k").addColumn("d", "n", 1)}));
  std::set<int64_t> seen;
  for (auto& call : calls) seen.insert(decodeCounter(call.get().getValue("d", "n").value_or("")));
  EXPECT_EQ(seen.size(), 200);
  EXPECT_EQ(table.increment("k", "d", "n", INT64_MAX), INT64_MIN + 199);
}

TEST_F(RowUpdateTest, APutRightAfterIncrementsWins) {
  for (int round = 0; round < 50; ++round) {
    for (int i = 0; i < 3; ++i) table.increment("k", "d", "n");
    table.put(Put("k").addColumn("d", "n", encodeCounter(0)));
    ASSERT_EQ(table.increment("k", "d", "n", 0), 0);
  }
}

TEST_F(RowUpdateTest, PutsInQuickSuccessionEachLeaveAVersion) {
  for (int i = 0; i < 100; ++i) table.put(Put("k").addColumn("v", "q", std::to_string(i)));
  EXPECT_EQ(table.get(Get("k").readAllVersions()).value_or(EntityEntry()).getColumns().size(), 100);
}

TEST_F(RowUpdateTest, MutationsSeeThoseBeforeThem) {
  const EntityEntry result = table.mutateRow(
      {rowOf("k", {{"a", "x"}, {"b", "y"}}), Delete("k").addColumn("d", "b"),
       Append("k").addColumn("d", "b", "1").addColumn("d", "a", "2").addColumn("d", "a", "3")});
  EXPECT_EQ(result.getValue("d", "a"), "x23");
  EXPECT_EQ(result.getValue("d", "b"), "1");
  EXPECT_EQ(matches(table, "a:x23 AND b:1"), Keys{"k"});
}

TEST_F(RowUpdateTest, AFailedUpdateChangesNothing) {
  table.put(rowOf("k", {{"text", "abc"}, {"big", std::string(kMaxCellBytes, 'x')}}));
  const auto fails = [&](const Mutation& second, ErrorCode code, const std::string& text) {
    return throwsError([&] { table.mutateRow({rowOf("k", {{"a", "1"}}), second}); }, code, text);
  };
  EXPECT_TRUE(fails(Increment("k").addColumn("d", "text", 1), ErrorCode::kInvalidArgument,
                    "\"text\" is not a counter"));
  EXPECT_TRUE(fails(Append("k").addColumn("d", "big", "x"), ErrorCode::kLimitExceeded, "10 MiB"));
  EXPECT_TRUE(fails(Delete("z"), ErrorCode::kInvalidArgument, "of one row"));
  EXPECT_TRUE(throwsError([&] { table.mutateRow({}); }, ErrorCode::kInvalidArgument, "needs a mutation"));
  EXPECT_TRUE(throwsError([&] { table.batch({Append("k").addColumn("d", "a", "x")}); },
                          ErrorCode::kInvalidArgument, "no increment or append"));
  EXPECT_EQ(valueOf("a"), "none");
}

TEST_F(RowUpdateTest, ConditionsCompareBytes) {
  table.put(rowOf("k", {{"q", "b"}, {"empty", ""}}));
  const auto passing = [&](const std::string& qualifier, const std::string& value) {
    std::string passed;
    for (int test = 0; test <= static_cast<int>(Check::kExists); ++test) {
      const Condition condition = {"d", qualifier, static_cast<Check>(test), value};
      passed += table.checkAndMutate(condition, {rowOf("k", {{"x", "1"}})}) ? 'y' : '-';
    }
    return passed;
  };
  // In the order = != < <= > >= missing exists.
  EXPECT_EQ(passing("q", "b"), "y--y-y-y");
  EXPECT_EQ(passing("q", "\xff"), "-yyy---y");
  EXPECT_EQ(passing("q", ""), "-y--yy-y");
  EXPECT_EQ(passing("empty", ""), "y--y-y-y");
  EXPECT_EQ(passing("none", ""), "y-----y-");
  EXPECT_EQ(passing("none", "b"), "-y----y-");
}

TEST_F(RowUpdateTest, ACheckedCellFromTheFutureIsReplaced) {
  table.put(Put("k").addColumn("d", "q", "1", kEndOfTime));
  EXPECT_FALSE(table.checkAndMutate({"d", "q", Check::kEqual, "0"}, {rowOf("k", {{"q", "wrong"}})}));
  EXPECT_TRUE(table.checkAndMutate({"d", "q", Check::kEqual, "1"}, {rowOf("k", {{"q", "2"}})}));
  EXPECT_EQ(valueOf("q"), "2");
}

TEST_F(RowUpdateTest, ReverseScansKeepTheirBoundsAcrossShards) {
  for (const char* key : {"a", "l", "m", "ma", "z"}) table.put(rowOf(key, {{"q", "v"}}));
  for (const uint64_t caching : {1, 2, 100}) {
    const auto scanned = [&](Scan scan) {
      return keysOf(table.scanAsync(scan.setReversed().setCaching(caching)).get());
    };
    EXPECT_EQ(scanned(Scan()), (Keys{"z", "ma", "m", "l", "a"}));
    EXPECT_EQ(scanned(Scan().withStartRow("m").withStopRow("a")), (Keys{"m", "l"}));
    EXPECT_EQ(scanned(Scan().withStartRow("m", false).withStopRow("a", true)), (Keys{"l", "a"}));
    EXPECT_EQ(scanned(Scan().setRowPrefix("m")), (Keys{"ma", "m"}));
    EXPECT_EQ(scanned(Scan().withStartRow("a").withStopRow("z")), Keys());
  }
}

}  // namespace
}  // namespace lemon

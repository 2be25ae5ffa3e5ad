#include <fmt/core.h>
#include <lemon/mutation.h>

#include "base/clock.h"
#include "e2e/thrift/client.h"
#include "support/assertions.h"

namespace lemon {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;

using ThriftRows = ThriftTest;

hbase::TIncrement incrementOf(const std::string& row, const std::string& column, int64_t amount) {
  hbase::TIncrement increment;
  increment.table = "t";
  increment.row = row;
  increment.column = column;
  increment.ammount = amount;
  return increment;
}

TEST_F(ThriftRows, AColumnSplitsAtItsFirstColonAndTheLaterSelectionHolds) {
  client.mutateRow("t", "r",
                   {putCell("f:", "0"), putCell("f:a", "1"), putCell("f:a:b", "2"), putCell("g:a", "")}, {});
  const auto select = [&](const Texts& columns) {
    return textOf(call(&Client::getRowWithColumns, "t", "r", columns, {}));
  };
  EXPECT_THAT(select({}), ElementsAre("r f:=0 f:a=1 f:a:b=2 g:a="));
  EXPECT_THAT(select({"f:"}), ElementsAre("r f:=0"));
  EXPECT_THAT(select({"f:a:b", "g"}), ElementsAre("r f:a:b=2 g:a="));
  EXPECT_THAT(select({"f", "f:a"}), ElementsAre("r f:a=1"));
  EXPECT_THAT(select({"f:a", "f"}), ElementsAre("r f:=0 f:a=1 f:a:b=2"));
  EXPECT_THAT(select({"f:a", "f:a"}), ElementsAre("r f:a=1"));
  EXPECT_THAT(select({"f:.*"}), IsEmpty());
  EXPECT_TRUE(
      throwsIoError([&] { select({"h"}); }, "NoSuchColumnFamilyException: table t has no family \"h\""));
}

TEST_F(ThriftRows, AReadSeesTheVersionsBeforeItsTimestamp) {
  for (const int64_t time : {10, 20, 40, 30}) {
    client.mutateRowTs("t", "r", {putCell("f:a", fmt::format("v{}", time))}, time, {});
  }
  client.mutateRowsTs("t", {batchRow("r", {putCell("f:b", "w")})}, 35, {});
  EXPECT_THAT(textOf(call(&Client::get, "t", "r", "f:a", {})), ElementsAre("v40@40"));
  EXPECT_THAT(textOf(call(&Client::get, "t", "r", "f", {})), ElementsAre("v40@40", "w@35"));
  EXPECT_THAT(textOf(call(&Client::getVer, "t", "r", "f:a", INT32_MAX, {})),
              ElementsAre("v40@40", "v30@30", "v20@20"));
  EXPECT_THAT(textOf(call(&Client::getVerTs, "t", "r", "f:a", 40, 1, {})), ElementsAre("v30@30"));
  EXPECT_THAT(textOf(call(&Client::getRowTs, "t", "r", 36, {})), ElementsAre("r f:a=v30 f:b=w"));
  EXPECT_THAT(textOf(call(&Client::getRowTs, "t", "r", 0, {})), IsEmpty());
  EXPECT_THAT(textOf(call(&Client::getRowWithColumnsTs, "t", "r", {"f:b"}, 35, {})), IsEmpty());
  EXPECT_THAT(textOf(call(&Client::getRowsTs, "t", {"r"}, 21, {})), ElementsAre("r f:a=v20"));
  EXPECT_THAT(textOf(call(&Client::getRowsWithColumnsTs, "t", {"r"}, {"f:a"}, INT64_MAX, {})),
              ElementsAre("r f:a=v40"));
  EXPECT_TRUE(throwsIoError([&] { call(&Client::getRowTs, "t", "r", -1, {}); }, "timestamp -1 is negative"));
  EXPECT_TRUE(throwsIoError([&] { call(&Client::getVer, "t", "r", "f:a", 0, {}); }, "numVersions"));
}

TEST_F(ThriftRows, AMultiGetKeepsOrderAndDuplicatesAndLeavesMissingRowsOut) {
  std::vector<hbase::BatchMutation> batch;
  Texts keys;
  Texts expected;
  for (int i = 0; i < 2500; ++i) {
    batch.push_back(batchRow(std::to_string(i), {putCell("f:a", std::to_string(i)), putCell("g:b", "x")}));
    const int asked = i * 7 % 3000 / 2 * 2;
    keys.push_back(std::to_string(asked));
    if (asked < 2500) expected.push_back(fmt::format("{0} f:a={0}", asked));
  }
  client.mutateRows("t", batch, {});
  EXPECT_EQ(textOf(call(&Client::getRowsWithColumns, "t", keys, {"f"}, {})), expected);
  EXPECT_THAT(textOf(call(&Client::getRows, "t", {"7", "none", "7"}, {})),
              ElementsAre("7 f:a=7 g:b=x", "7 f:a=7 g:b=x"));
  EXPECT_THAT(call(&Client::getRows, "t", {}, {}), IsEmpty());
}

TEST_F(ThriftRows, GetRowOrBeforeFindsTheNearestRowOfTheFamily) {
  client.mutateRowsTs("t", {batchRow("b", {putCell("f:a", "1")}), batchRow("d", {putCell("g:a", "2")})}, 5,
                      {});
  for (const char* key : {"b", "c", "e"}) {
    EXPECT_THAT(textOf(call(&Client::getRowOrBefore, "t", key, "f")), ElementsAre("1@5"));
  }
  for (const char* key : {"a", ""}) EXPECT_THAT(call(&Client::getRowOrBefore, "t", key, "f"), IsEmpty());
}

TEST_F(ThriftRows, ADeleteRemovesTheVersionsUpToItsTimestampAndSparesTheFuture) {
  const int64_t future = systemMillis() + 86'400'000;
  const auto versions = [&] { return textOf(call(&Client::getVer, "t", "r", "f", 9, {})); };
  for (const int64_t time : {10, 20, 30}) {
    client.mutateRowTs("t", "r", {putCell("f:a", "a"), putCell("f:b", "b"), putCell("g:c", "c")}, time, {});
  }
  client.deleteAllTs("t", "r", "f:a", 20, {});
  EXPECT_THAT(versions(), ElementsAre("a@30", "b@30", "b@20", "b@10"));
  client.deleteAllRowTs("t", "r", 10, {});
  EXPECT_THAT(versions(), ElementsAre("a@30", "b@30", "b@20"));
  client.mutateRowTs("t", "r", {deleteCells("f")}, 29, {});
  EXPECT_THAT(versions(), ElementsAre("a@30", "b@30"));
  client.deleteAll("t", "r", "f:", {});
  client.deleteAll("t", "r", "f:b", {});
  EXPECT_THAT(row("r"), ElementsAre("r f:a=a g:c=c"));
  client.deleteAll("t", "r", "g", {});
  client.mutateRowTs("t", "r", {putCell("g:later", "x")}, future, {});
  client.deleteAllRow("t", "r", {});
  EXPECT_THAT(row("r"), ElementsAre("r g:later=x"));
  client.deleteAllRowTs("t", "r", future, {});
  EXPECT_THAT(row("r"), IsEmpty());
}

TEST_F(ThriftRows, ThePutsAndDeletesOfABatchApplyInOrder) {
  client.mutateRows("t",
                    {batchRow("a", {putCell("f:x", "old"), deleteCells("f"), putCell("f:y", "new")}),
                     batchRow("b", {putCell("f:x", "1"), deleteCells("f:x")}), batchRow("c", {})},
                    {});
  client.mutateRowTs("t", "d", {deleteCells("f:x"), putCell("f:x", "1"), putCell("f:x", "2")}, 7, {});
  client.mutateRows("t", {}, {});
  EXPECT_THAT(textOf(call(&Client::getRows, "t", {"a", "b", "c", "d"}, {})),
              ElementsAre("a f:y=new", "d f:x=2"));
}

TEST_F(ThriftRows, ABatchWithABadMutationStoresNothing) {
  const auto with = [&](const std::string& key, const hbase::Mutation& bad) {
    return [=, this] {
      client.mutateRows("t", {batchRow("good", {putCell("f:a", "1")}), batchRow(key, {bad})}, {});
    };
  };
  EXPECT_TRUE(throwsIllegalArgument(with("r", putCell("f", "1")), "\"f\" is not a column"));
  EXPECT_TRUE(throwsIllegalArgument(with("", putCell("f:a", "1")), "row key cannot be empty"));
  EXPECT_TRUE(throwsIllegalArgument(with(std::string(32'768, 'k'), putCell("f:a", "1")), "32,767"));
  EXPECT_TRUE(throwsIllegalArgument(with("r", putCell("f:a", std::string((10 << 20) + 1, 'v'))), "limit"));
  EXPECT_TRUE(throwsIoError(with("r", putCell("\xff:a", "1")), "has no family \"\\xff\""));
  EXPECT_TRUE(throwsIoError(with("r", deleteCells("")), "family"));
  EXPECT_THAT(row("good"), IsEmpty());
}

TEST_F(ThriftRows, TheTtlAttributeShortensACellsLife) {
  const hbase::Attributes minute = {{"_ttl", encodeCounter(60'000)}, {"other", "ignored"}};
  client.mutateRowTs("t", "r", {putCell("f:gone", "1")}, systemMillis() - 61'000, minute);
  client.mutateRow("t", "r", {putCell("f:kept", "1")}, minute);
  client.mutateRow("t", "r", {putCell("f:brief", "1")}, {{"_ttl", encodeCounter(50)}});
  EXPECT_TRUE(eventually([&] { return row("r") == Texts{"r f:kept=1"}; }));
  EXPECT_TRUE(throwsIllegalArgument([&] { client.mutateRow("t", "r", {}, {{"_ttl", "60"}}); }, "8 bytes"));
}

TEST_F(ThriftRows, CountersAddAndWrap) {
  EXPECT_EQ(client.atomicIncrement("t", "r", "f:n", INT64_MAX), INT64_MAX);
  EXPECT_EQ(client.atomicIncrement("t", "r", "f:n", 1), INT64_MIN);
  EXPECT_EQ(client.atomicIncrement("t", "r", "f", -2), -2);
  client.increment(incrementOf("r", "f:", 7));
  std::vector<hbase::TIncrement> increments;
  for (int i = 1; i <= 100; ++i) increments.push_back(incrementOf(i % 2 == 0 ? "r" : "s", "f:", i));
  client.incrementRows(increments);
  EXPECT_EQ(client.atomicIncrement("t", "r", "f:", 0), 2555);
  EXPECT_EQ(client.atomicIncrement("t", "s", "f:", 0), 2500);

  client.mutateRow("t", "r", {putCell("f:text", "12")}, {});
  EXPECT_TRUE(throwsIoError([&] { client.atomicIncrement("t", "r", "f:text", 1); }, "8"));
  EXPECT_TRUE(throwsIoError([&] { client.incrementRows({incrementOf("r", "f:text", 1)}); }, "8"));
  EXPECT_TRUE(throwsIoError([&] { client.increment(incrementOf("r", "f", 1)); }, "not a column"));
}

TEST_F(ThriftRows, APutRightAfterIncrementsWins) {
  for (int round = 0; round < 20; ++round) {
    client.incrementRows(std::vector(30, incrementOf("r", "f:n", 1)));
    client.mutateRow("t", "r", {putCell("f:n", encodeCounter(round))}, {});
    ASSERT_EQ(client.atomicIncrement("t", "r", "f:n", 0), round);
  }
}

TEST_F(ThriftRows, AnAppendReturnsTheWholeCellsInColumnOrder) {
  client.mutateRow("t", "r", {putCell("f:b", "x")}, {});
  hbase::TAppend append;
  append.table = "t";
  append.row = "r";
  append.columns = {"f:b", "f:a"};
  append.values = {"y", "z"};
  EXPECT_THAT(textOf(call(&Client::append, append)), ElementsAre(StartsWith("z@"), StartsWith("xy@")));
  append.values.pop_back();
  EXPECT_TRUE(throwsIoError([&] { call(&Client::append, append); }, "2 columns and 1 values"));
  EXPECT_THAT(row("r"), ElementsAre("r f:a=z f:b=xy"));
}

TEST_F(ThriftRows, CheckAndPutTakesAnEmptyValueForAMissingOrEmptyCell) {
  EXPECT_FALSE(client.checkAndPut("t", "r", "f:a", "x", putCell("f:a", "no"), {}));
  EXPECT_TRUE(client.checkAndPut("t", "r", "f:a", "", putCell("f:a", ""), {}));
  EXPECT_TRUE(client.checkAndPut("t", "r", "f:a", "", putCell("f:a", "x"), {}));
  EXPECT_FALSE(client.checkAndPut("t", "r", "f:a", "", putCell("f:a", "no"), {}));
  EXPECT_TRUE(client.checkAndPut("t", "r", "f:a", "x", deleteCells("g:b"), {}));
  EXPECT_THAT(row("r"), ElementsAre("r f:a=x g:b=ignored"));
  EXPECT_TRUE(throwsIllegalArgument([&] { client.checkAndPut("t", "r", "f", "", putCell("f:a", ""), {}); },
                                    "not a column"));
}

}  // namespace
}  // namespace lemon

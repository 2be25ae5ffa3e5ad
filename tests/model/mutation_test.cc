#include "model/mutation.h"

#include "model/limits.h"
#include "model/row_editor.h"
#include "model/selection.h"
#include "support/assertions.h"

namespace lemon {
namespace {

using absl::StatusCode;

std::string pack(const std::vector<Cell>& cells, bool deletesRow = false) {
  MutationBuilder builder;
  for (const Cell& cell : cells) builder.add(cell);
  std::string batch;
  must(builder.finish("key", deletesRow, batch));
  return batch;
}

PackedMutation unpack(std::string_view batch) {
  ByteReader reader(batch);
  return PackedMutation::read(reader);
}

std::string describe(std::string_view row) {
  std::string text;
  for (CellReader reader(row); reader.next();) {
    const Cell& cell = reader.cell();
    text += fmt::format("{}:{}={}@{} ", cell.family, cell.qualifier, cell.value, cell.timestamp);
  }
  return text;
}

class RowTest : public testing::Test {
 protected:
  // Returns the changes.
  std::string apply(int64_t now, const std::vector<Cell>& cells, bool deletesRow = false) {
    const std::string batch = pack(cells, deletesRow);
    RowEditor editor(retention, now);
    std::string next;
    EXPECT_TRUE(editor.apply(row, unpack(batch), next));
    std::string text;
    for (const CellChange& change : editor.changes()) {
      text +=
          fmt::format("{}:{}>{} ", change.qualifier, change.before.value_or("-"), change.after.value_or("-"));
    }
    row = next;
    return text;
  }

  Retention retention;
  std::string row;
};

TEST_F(RowTest, APutSortsItsCellsAndTheLaterOfTwoHolds) {
  apply(5, {{"b", "x", "1"}, {"a", "z", "2"}, {"a", "", ""}, {"b", "x", "3"}});
  EXPECT_EQ(describe(row), "a:=@5 a:z=2@5 b:x=3@5 ");
}

TEST_F(RowTest, OnlyCellsWhoseValueChangesAreReported) {
  apply(5, {{"d", "a", "1"}, {"d", "b", "2"}, {"d", "c", "3"}});
  EXPECT_EQ(apply(6, {{"d", "a", "1"}, {"d", "b", "9"}, {"d", "e", "4"}}), "b:2>9 e:->4 ");
  EXPECT_EQ(describe(row), "d:a=1@6 d:b=9@6 d:c=3@5 d:e=4@6 ");
}

TEST_F(RowTest, AnOlderTimestampLosesAndAnEqualOneWins) {
  apply(5, {{"d", "a", "1"}, {"d", "b", "1"}, {"d", "c", "1", 99}});
  EXPECT_EQ(apply(6, {{"d", "a", "2", 4}, {"d", "b", "2", 5}, {"d", "c", "2"}}), "b:1>2 ");
}

TEST_F(RowTest, DeletesApplyBeforeThePutsOfTheSameMutation) {
  apply(5, {{"a", "", "1"}, {"a", "x", "2", 99}, {"b", "x", "3"}, {"b", "y", "4"}});
  apply(6, {{"a", "x", "new"},
            {.family = "a", .timestamp = kEndOfTime, .kind = CellKind::kDeleteFamily},
            {.family = "b", .qualifier = "y", .kind = CellKind::kDeleteColumn}});
  EXPECT_EQ(describe(row), "a:x=new@6 b:x=3@5 ");
  EXPECT_EQ(apply(7, {}, true), "x:new>- x:3>- ");
  EXPECT_EQ(row, "");
}

TEST_F(RowTest, ASelectionKeepsItsFamiliesAndColumns) {
  apply(5, {{"a", "x", "1"}, {"a", "y", "2"}, {"b", "x", "3"}, {"c", "x", "4"}});
  const ColumnSelection some = {{"c"}, {{"b", "none"}, {"a", "y"}}};
  EXPECT_EQ(describe(*Projector(some).project({{"k", row}})), "a:y=2@5 c:x=4@5 ");
  const ColumnSelection absent = {{}, {{"b", "y"}}};
  EXPECT_EQ(Projector(absent).project({{"k", row}}), std::nullopt);
  const ColumnSelection keys = {.keysOnly = true};
  EXPECT_EQ(Projector(keys).project({{"k", row}}), "");
}

TEST(Mutation, LimitsAreExact) {
  const std::string cell(kMaxCellBytes + 1, 'v');
  const std::string key(kMaxKeyBytes + 1, 'k');
  const auto finish = [](std::string_view rowKey, std::string_view value) {
    MutationBuilder builder;
    builder.add({"d", "q", value});
    std::string batch;
    return builder.finish(rowKey, false, batch);
  };
  must(finish(key.substr(1), cell.substr(1)));
  EXPECT_TRUE(failsWith(finish(key, "v"), StatusCode::kOutOfRange, "32,767"));
  EXPECT_TRUE(failsWith(finish("k", cell), StatusCode::kOutOfRange, "10 MiB"));
  EXPECT_TRUE(failsWith(finish("", "v"), StatusCode::kInvalidArgument, "empty"));
}

TEST(Mutation, TheServerRefusesWhatNoBuilderMakes) {
  const TableSchema schema = {"t", {"d"}};
  std::string disordered;
  packRow(std::vector<Cell>{{"d", "b", "1"}, {"d", "a", "1"}}, disordered);
  EXPECT_TRUE(
      failsWith(checkMutation({"k", false, disordered}, schema), StatusCode::kInvalidArgument, "order"));
  EXPECT_TRUE(
      failsWith(checkMutation({"k", false, "\x01\x7e"}, schema), StatusCode::kInvalidArgument, "malformed"));
  EXPECT_TRUE(
      failsWith(checkMutation({"k", false, ""}, schema), StatusCode::kInvalidArgument, "needs a column"));
  EXPECT_TRUE(failsWith(checkMutation(unpack(pack({{"d", "a", "1"}, {"x", "a", "1"}})), schema),
                        StatusCode::kInvalidArgument, R"(row "key": table t has no family "x"; it has d)"));
}

}  // namespace
}  // namespace lemon

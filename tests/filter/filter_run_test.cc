#include "filter/filter_run.h"

#include <map>

#include "base/text.h"
#include "filter/parser.h"
#include "support/assertions.h"

namespace lemon {
namespace {

const std::map<std::string, std::vector<Cell>> kRows = {
    {"r1", {{"f", "a", "1", 20}, {"f", "a", "2", 10}, {"f", "b", "x", 10}, {"g", "a", "y", 20}}},
    {"r2", {{"f", "a", "2", 10}, {"f", "bb", "1", 30}}},
    {"r3", {{"f", "c", "1", 10}}},
    {"s1", {{"f", "a", "1", 10}}},
};

// Each row that passes with its values, as in "r1=1,x". Every row has a run of its own, as if a page ended
// there.
std::string scan(const std::string& text) {
  const Filter filter = must(parseFilter(text));
  std::string state;
  std::string shown;
  for (auto [key, cells] : kRows) {
    FilterRun run(filter, false);
    must(run.restore(state));
    if (run.isFinished()) return shown + " end";
    if (run.dropsKey(key)) continue;
    run.apply(key, cells);
    state = run.save();
    for (const Cell& cell : cells)
      shown += (&cell != cells.data() ? "," : (shown.empty() ? "" : " ") + key + "=") + escaped(cell.value);
  }
  return shown;
}

const std::string kAIs1 = "SingleColumnValueFilter('f','a',=,'binary:1')";
const std::string kHasAOf2 = "SingleColumnValueFilter('f','a',=,'binary:2',true,true)";

TEST(FilterRun, TestsKeys) {
  EXPECT_EQ(scan("PrefixFilter('s')"), "s1=1");
  EXPECT_EQ(scan("RowFilter(>,'binary:r2')"), "r3=1 s1=1");
  EXPECT_EQ(scan("InclusiveStopFilter('r2')"), "r1=1,2,x,y r2=2,1");
}

TEST(FilterRun, ChoosesCells) {
  EXPECT_EQ(scan("FamilyFilter(!=,'binary:f')"), "r1=y");
  EXPECT_EQ(scan("QualifierFilter(>=,'binary:bb')"), "r2=1 r3=1");
  EXPECT_EQ(scan("ValueFilter(=,'binary:2')"), "r1=2 r2=2");
  EXPECT_EQ(scan("ColumnPrefixFilter('b')"), "r1=x r2=1");
  EXPECT_EQ(scan("MultipleColumnPrefixFilter('c','b','ba')"), "r1=x r2=1 r3=1");
  EXPECT_EQ(scan("ColumnRangeFilter('a',false,'bb',true)"), "r1=x r2=1");
  EXPECT_EQ(scan("ColumnRangeFilter('bb',true,'',false)"), "r2=1 r3=1");
  EXPECT_EQ(scan("TimestampsFilter(30,20)"), "r1=1,y r2=1");
  EXPECT_EQ(scan("ColumnValueFilter('f','a',=,'binary:1')"), "r1=1 s1=1");
}

TEST(FilterRun, CountsTheColumnsThatEarlierFiltersKeep) {
  EXPECT_EQ(scan("FirstKeyOnlyFilter()"), "r1=1 r2=2 r3=1 s1=1");
  EXPECT_EQ(scan("ColumnPaginationFilter(5,1)"), "r1=x,y r2=1");
  EXPECT_EQ(scan("ColumnCountGetFilter(2)"), "r1=1,2,x r2=2,1 r3=1 s1=1");
  EXPECT_EQ(scan("ColumnPrefixFilter('b') AND FirstKeyOnlyFilter()"), "r1=x r2=1");
  EXPECT_EQ(scan("FirstKeyOnlyFilter() AND ColumnPrefixFilter('b')"), "");
}

TEST(FilterRun, TestsOneColumnOfTheWholeRow) {
  EXPECT_EQ(scan(kAIs1), "r1=1,2,x,y r3=1 s1=1");
  EXPECT_EQ(scan(kHasAOf2), "r2=2,1");
  EXPECT_EQ(scan("SingleColumnValueFilter('f','a',=,'binary:2',true,false)"), "r1=1,2,x,y r2=2,1");
  EXPECT_EQ(scan("SingleColumnValueExcludeFilter('f','a',=,'binary:1')"), "r1=x,y r3=1");
  EXPECT_EQ(scan("ColumnPrefixFilter('b') AND " + kHasAOf2), "r2=1");
}

TEST(FilterRun, KeepsCellsThatShareATimestamp) {
  EXPECT_EQ(scan("DependentColumnFilter('f','b')"), "r1=2,x");
  EXPECT_EQ(scan("DependentColumnFilter('f','a',true)"), "r1=x,y");
  EXPECT_EQ(scan("DependentColumnFilter('f','a',false,=,'binary:1')"), "r1=1,y s1=1");
}

TEST(FilterRun, ChangesValuesAfterAllTests) {
  EXPECT_EQ(scan("KeyOnlyFilter() AND ValueFilter(=,'binary:2')"), "r1= r2=");
  EXPECT_EQ(scan("KeyOnlyFilter(true) AND PrefixFilter('s')"), R"(s1=\x00\x00\x00\x01)");
  EXPECT_EQ(scan("ColumnPrefixFilter('b') AND KeyOnlyFilter() OR PrefixFilter('r2')"), "r1= r2=2,");
}

TEST(FilterRun, UnitesWhatBranchesKeep) {
  EXPECT_EQ(scan(kHasAOf2 + " OR PrefixFilter('s') OR FamilyFilter(=,'binary:g')"), "r1=y r2=2,1 s1=1");
}

TEST(FilterRun, SkipDropsARowForOneCell) { EXPECT_EQ(scan("SKIP ValueFilter(!=,'binary:2')"), "r3=1 s1=1"); }

TEST(FilterRun, WhileEndsAtTheFirstFailure) {
  EXPECT_EQ(scan("WHILE " + kAIs1), "r1=1,2,x,y end");
  EXPECT_EQ(scan("WHILE ValueFilter(!=,'binary:x')"), "r1=1,2 end");
  EXPECT_EQ(scan("WHILE PrefixFilter('s')"), " end");
  EXPECT_EQ(scan("WHILE " + kAIs1 + " OR PrefixFilter('s')"), "r1=1,2,x,y s1=1");
  EXPECT_EQ(scan("WHILE ValueFilter(=,'binary:1') AND RowFilter(>,'binary:r2')"), "r3=1 s1=1");
}

TEST(FilterRun, PageCountsTheRowsThatAreReturned) {
  EXPECT_EQ(scan("PageFilter(0)"), " end");
  EXPECT_EQ(scan("PageFilter(2) AND " + kAIs1), "r1=1,2,x,y r3=1 end");
  EXPECT_EQ(scan("PageFilter(1) AND " + kHasAOf2 + " OR ValueFilter(=,'binary:x')"), "r1=x r2=2,1");
}

TEST(FilterRun, RefusesTheStateOfAnotherFilter) {
  const Filter filter = must(parseFilter("PageFilter(2)"));
  FilterRun run(filter, false);
  EXPECT_TRUE(failsWith(run.restore("\1\1"), absl::StatusCode::kInvalidArgument, "saved state"));
  EXPECT_TRUE(failsWith(run.restore("\x80"), absl::StatusCode::kInvalidArgument, "saved state"));
}

}  // namespace
}  // namespace lemon

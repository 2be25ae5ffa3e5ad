#include "filter/parser.h"

#include <random>

#include "filter/key_bounds.h"
#include "support/assertions.h"

namespace lemon {
namespace {

using Kind = Filter::Kind;

std::string repeated(const std::string& text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

std::string rangesOf(const std::string& text, bool reversed = false) {
  std::string shown;
  for (const KeyRange& range : rangesToRead(must(parseFilter(text)), {"b", "y"}, reversed))
    shown += "[" + range.start + "," + range.end + ")";
  std::ranges::replace(shown, '\0', '0');
  return shown;
}

TEST(FilterParser, BindsModifiersThenAndThenOr) {
  const Filter filter =
      must(parseFilter(" PageFilter (1) OR SKIP WHILE KeyOnlyFilter(TRUE)AND(PrefixFilter( 'it''s, )' ))\n"));
  ASSERT_EQ(filter.kind, Kind::kOr);
  const Filter& both = filter.children.at(1);
  ASSERT_EQ(both.kind, Kind::kAnd);
  EXPECT_EQ(both.children.at(0).kind, Kind::kSkip);
  EXPECT_EQ(both.children.at(0).children.at(0).children.at(0).kind, Kind::kLengthOnly);
  EXPECT_EQ(both.children.at(1).comparison.operand(), "it's, )");
}

TEST(FilterParser, ShowsThePlaceOfAnError) {
  EXPECT_EQ(messageOf(parseFilter("PageFilter(1) and KeyOnlyFilter()").status()),
            "filter syntax error at line 1, column 15: expected AND, OR or the end of the filter\n"
            "  PageFilter(1) and KeyOnlyFilter()\n"
            "                ^");
  const std::pair<const char*, const char*> cases[] = {
      {"", "column 1: expected a filter"},
      {"PageFilter(1) AND", "column 18: expected a filter"},
      {"OR PageFilter(1)", "column 1: expected a filter"},
      {"(PageFilter(1)", "column 15: expected AND, OR or a )"},
      {"PageFilter", "column 11: expected a ( after"},
      {"PageFilter(1,)", "column 14: expected an argument"},
      {"PageFilter(-1)", "column 12: expected a whole number"},
      {"PageFilter(99999999999999999999)", "column 12: expected a whole number"},
      {"PageFilter(1, 2)", "column 15: expected no more arguments; the form is PageFilter(rows)"},
      {"PrefixFilter('a)", "column 14: expected a ' to close"},
      {"PrefixFilter('it's')", "column 18: expected a comma or a )"},
      {"PrefixFilter(\"a\")", "column 14: expected text in single quotes"},
      {"TimeStampsFilter(1)", "did you mean TimestampsFilter?"},
      {"RowFilter(==, 'binary:a')", "column 11: expected one of the operators"},
      {"RowFilter(=, 'a')", "column 14: expected a comparator"},
      {"RowFilter(<, 'substring:a')", "column 14: substring goes only with the operators = and !="},
      {"SingleColumnValueFilter('f','q',=,'binary:a',true)", "column 50: expected true or false"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_TRUE(failsWith(parseFilter(text).status(), absl::StatusCode::kInvalidArgument, message)) << text;
  }
  EXPECT_TRUE(failsWith(parseFilter("RowFilter(=, 'regexstring:(?=a)')").status(),
                        absl::StatusCode::kUnimplemented, "filter refused at line 1, column 14"));
}

TEST(FilterParser, WorksUpToItsLimitsAndRefusesPastThem) {
  const auto expectLimit = [](const std::string& within, const std::string& past, const char* limit) {
    must(parseFilter(within));
    EXPECT_TRUE(failsWith(parseFilter(past).status(), absl::StatusCode::kOutOfRange, limit));
  };
  const std::string one = "PageFilter(1)";
  expectLimit(repeated("(", 200) + one + repeated(")", 200), repeated("(", 1'000'000), "200 levels");
  expectLimit(repeated("SKIP ", 200) + one, repeated("WHILE ", 201) + one, "200 levels");
  expectLimit(repeated(one + " OR ", 99'999) + one, repeated(one + " OR ", 100'000) + one, "100000 filters");
  const std::string pattern = "RowFilter(=,'regexstring:a') OR ";
  expectLimit(repeated(pattern, 256) + one, repeated(pattern, 257) + one, "256 regular expressions");
  expectLimit(std::string(4'000'000, ' ') + one, std::string(4 << 20, ' ') + one, "4194304 bytes");
}

TEST(FilterParser, NamesAPlaceForAnyDamage) {
  const std::string whole =
      R"(SKIP (ValueFilter(!=,'regexstring:^a[b-c]\d{2}$') OR ColumnRangeFilter('a',true,'',false)) AND PageFilter(3))";
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text = whole;
    for (int edit = 0; edit < 3; ++edit)
      text.replace(random() % text.size(), random() % 3, random() % 2, whole[random() % whole.size()]);
    const absl::Status status = parseFilter(text).status();
    if (status.ok()) continue;
    ASSERT_TRUE(failsWith(status, status.code(), " at line 1, column ")) << text;
  }
}

TEST(KeyBounds, NarrowAScanToTheKeysThatCanPass) {
  EXPECT_EQ(rangesOf("KeyOnlyFilter()"), "[b,y)");
  EXPECT_EQ(rangesOf("PrefixFilter('m') OR PrefixFilter('c') OR PrefixFilter('d') OR PrefixFilter('z')"),
            "[c,e)[m,n)");
  EXPECT_EQ(rangesOf("PrefixFilter('c') OR KeyOnlyFilter()"), "[b,y)");
  EXPECT_EQ(rangesOf("PrefixFilter('c') AND PrefixFilter('d')"), "");
  EXPECT_EQ(rangesOf("RowFilter(>,'binary:c') AND InclusiveStopFilter('k')"), "[c0,k0)");
  EXPECT_EQ(rangesOf("InclusiveStopFilter('k')", true), "[k,y)");
  EXPECT_EQ(rangesOf("RowFilter(=,'regexstring:^cd.')"), "[cd,ce)");
  EXPECT_EQ(rangesOf("RowFilter(!=,'regexstring:^cd.')"), "[b,y)");
}

TEST(KeyBounds, KeepTheKeysThatEndAWhile) {
  EXPECT_EQ(rangesOf("WHILE PrefixFilter('c')"), "[b,d)");
  EXPECT_EQ(rangesOf("WHILE PrefixFilter('c')", true), "[c,y)");
  EXPECT_EQ(rangesOf("PrefixFilter('c') AND WHILE ValueFilter(=,'binary:1')"), "[c,d)");
}

}  // namespace
}  // namespace lemon

#include "index/terms.h"

#include "support/assertions.h"

namespace lemon {
namespace {

using Values = std::vector<std::string>;

Values valuesOf(std::string_view cell, const IndexRule& rule = {}) {
  TermExtractor extractor;
  Values values;
  for (const CellTerm& term : extractor.extract(rule, cell)) {
    if (term.kind == TermKind::kValue) values.emplace_back(term.value);
  }
  return values;
}

TEST(Terms, AJsonArrayGivesATermAnElement) {
  EXPECT_EQ(valuesOf(R"(["b", "a\n\u6df1", "b", ""])"), (Values{"", "a\n深", "b"}));
  EXPECT_EQ(valuesOf("[1.50 , -0,123456789012345678901234567890,true,null,false ] "),
            (Values{"-0", "1.50", "123456789012345678901234567890", "false", "true"}));
  EXPECT_EQ(valuesOf(R"([[1, 2], {"a":[]}, 3])"), (Values{"3", "[1, 2]", R"({"a":[]})"}));
  EXPECT_EQ(valuesOf(R"([3,[4]])"), (Values{"3", "[4]"}));
  EXPECT_EQ(valuesOf("[]"), Values{});
}

TEST(Terms, TextThatOnlyLooksLikeAnArrayIsOneValue) {
  for (const char* text :
       {"[INFO]",       "[1] and [2]", "[1][2]", "[1,]",  "[,]",      "[1 2]",      "[nope]",
        "[true story]", "[1st]",       "[\"a]",  "[[1]",  "[1]]",     "[\"\xff\"]", "[",
        "[2019-07-05]", "[10.0.0.1]",  "[-]",    "[007]", "[[WARN]]", "[{name}]",   "[1e]"}) {
    EXPECT_EQ(valuesOf(text), Values{text});
  }
}

TEST(Terms, AListIsSplitAndTrimmed) {
  const IndexRule rule = {.extractor = Extractor::kList, .separator = "||"};
  EXPECT_EQ(valuesOf(" b || a|c|||| b", rule), (Values{"a|c", "b"}));
  EXPECT_EQ(valuesOf(R"(["x||y"])", rule), Values{"x||y"});
}

TEST(Terms, FoldingMergesValues) { EXPECT_EQ(valuesOf(R"(["ÄB", "äb"])", {.foldCase = true}), Values{"äb"}); }

TEST(Terms, ANameRuleKeepsPresenceAndFalse) {
  TermExtractor extractor;
  EXPECT_EQ(extractor.extract({.extractor = Extractor::kName}, "FALSE"),
            (std::vector<CellTerm>{{TermKind::kExists}, {TermKind::kFalse}}));
  EXPECT_TRUE(extractor.extract({.extractor = Extractor::kNone}, "x").empty());
}

TEST(Terms, TheMemoryOfAHugeArrayIsNotKept) {
  std::string array = "[0";
  for (int i = 1; i < 50'000; ++i) array += "," + std::to_string(i);
  array += "]";
  TermExtractor extractor;
  EXPECT_EQ(extractor.extract({}, array).size(), 50'002);
  EXPECT_LT(extractor.extract({}, "small").capacity(), 100);
}

}  // namespace
}  // namespace lemon

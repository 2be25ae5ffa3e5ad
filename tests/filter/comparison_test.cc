#include "filter/comparison.h"

#include "filter/key_bounds.h"
#include "model/layout.h"
#include "support/assertions.h"

namespace lemon {
namespace {

using Operator = Comparison::Operator;

bool matches(const std::string& pattern, std::string_view text) {
  return must(Comparison::parse(Operator::kEqual, "regexstring:" + pattern)).passes(text);
}

absl::Status refusal(const std::string& pattern) {
  return Comparison::parse(Operator::kEqual, "regexstring:" + pattern).status();
}

TEST(Comparison, ComparesStoredBytesWithTheOperand) {
  EXPECT_TRUE(must(Comparison::parse(Operator::kLess, "binary:9")).passes("10"));
  EXPECT_TRUE(must(Comparison::parse(Operator::kGreater, "binary:z")).passes("\xff"));
  EXPECT_TRUE(must(Comparison::parse(Operator::kEqual, "binary:a:b")).passes("a:b"));
  EXPECT_TRUE(must(Comparison::parse(Operator::kAtMost, "binaryprefix:ab")).passes("abz"));
  EXPECT_FALSE(must(Comparison::parse(Operator::kGreater, "binaryprefix:ab")).passes("abz"));
  EXPECT_TRUE(must(Comparison::parse(Operator::kLess, "binaryprefix:ab")).passes("a"));
}

TEST(Comparison, FindsSubstringsInAnyLetterCase) {
  EXPECT_TRUE(must(Comparison::parse(Operator::kEqual, "substring:ÉCo")).passes("une école"));
  EXPECT_TRUE(must(Comparison::parse(Operator::kEqual, "substring:")).passes(""));
  EXPECT_TRUE(must(Comparison::parse(Operator::kUnequal, "substring:x")).passes("abc"));
  EXPECT_TRUE(must(Comparison::parse(Operator::kEqual, "regexstringnocase:^aB")).passes("Abc"));
}

TEST(Comparison, ReadsPatternsAsJavaDoes) {
  EXPECT_TRUE(matches("b.d", "ab\nde"));
  EXPECT_FALSE(matches("B", "abc"));
  EXPECT_TRUE(matches("^.$", "深"));
  EXPECT_TRUE(matches("^a.z$", "a\xffz"));
  EXPECT_TRUE(matches("c$", "abc\n"));
  EXPECT_FALSE(matches("b$", "ab\nc"));
  EXPECT_TRUE(matches("(?m)b$", "ab\nc"));
  EXPECT_TRUE(matches(R"([$]\$)", "$$"));
  EXPECT_TRUE(matches(R"(^\s[\s]\S$)", "\v\vx"));
  EXPECT_TRUE(matches(R"(^\u6df1\ud83d\ude00\0101\e\x{41}$)", "深😀A\033A"));
  EXPECT_TRUE(matches(R"(^\p{Alpha}[\p{Digit}x]\P{Upper}\p{Lu}\p{L}+$)", "a1bÉé"));
  EXPECT_TRUE(matches(R"((?<year>\d{4})\Q(?=*+\E.)", "2019(?=*+x"));
  EXPECT_TRUE(matches(R"(\++[]*+])", "++]"));
}

TEST(Comparison, RefusesByNameWhatRe2LacksOrWouldMisread) {
  const std::pair<const char*, const char*> cases[] = {
      {R"((a)\1)", "back-references"}, {R"((a)\12)", "back-references"},
      {"a(?=b)", "look-ahead"},        {"(?<!a)b", "look-behind"},
      {"(?>a)", "atomic groups"},      {"a*+", "possessive"},
      {"a{2,3}+", "possessive"},       {"[a-z&&b]", "intersections"},
      {"[a[bc]]", "within classes"},   {"(?U)a", "flags"},
      {R"(\v)", "such escape"},
  };
  for (const auto& [pattern, what] : cases) {
    EXPECT_TRUE(failsWith(refusal(pattern), absl::StatusCode::kUnimplemented, what)) << pattern;
  }
  EXPECT_TRUE(failsWith(refusal("(a"), absl::StatusCode::kInvalidArgument, "missing )"));
  EXPECT_TRUE(failsWith(refusal("a\\"), absl::StatusCode::kInvalidArgument, "trailing"));
  EXPECT_TRUE(failsWith(refusal(R"(\pL{1000})"), absl::StatusCode::kOutOfRange, "limit of 1"));
}

TEST(Comparison, BoundsExactlyTheBytesThatPass) {
  const std::vector<std::string> texts = {"",   {'\0'}, "a",     {'a', '\0'}, "aa",      "ab",
                                          "ac", "b",    "a\xff", "\xff",      "\xff\xff"};
  for (int op = 0; op <= static_cast<int>(Operator::kGreater); ++op) {
    for (const auto type : {Comparison::Type::kBinary, Comparison::Type::kPrefix}) {
      for (const std::string& operand : texts) {
        const Comparison comparison(static_cast<Operator>(op), type, operand);
        for (const std::string& text : texts) {
          EXPECT_EQ(std::ranges::count_if(passingRanges(comparison),
                                          [&](const KeyRange& range) { return contains(range, text); }),
                    comparison.passes(text) ? 1 : 0);
        }
      }
    }
  }
}

TEST(Comparison, KnowsHowAnAnchoredPatternBegins) {
  const std::pair<std::string, const char*> cases[] = {{"^abc", "abc"}, {"^abc.*x", "abc"},  {"^abc?", "ab"},
                                                       {"^ab{0}", "a"}, {"^a|b", ""},        {"abc", ""},
                                                       {"^*a", ""},     {R"(^ab\Q\E*)", "a"}};
  for (const auto& [pattern, prefix] : cases) {
    EXPECT_EQ(must(Comparison::parse(Operator::kEqual, "regexstring:" + pattern)).operand(), prefix)
        << pattern;
  }
}

}  // namespace
}  // namespace lemon

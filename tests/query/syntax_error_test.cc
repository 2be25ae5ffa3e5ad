#include "model/limits.h"
#include "query/parser.h"
#include "support/assertions.h"

namespace lemon {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

void expectErrors(absl::StatusCode code,
                  std::initializer_list<std::pair<std::string_view, std::string_view>> cases) {
  for (const auto& [text, part] : cases)
    EXPECT_TRUE(failsWith(parseQuery(text).status(), code, part)) << text;
}

std::string errorOf(std::string_view text) { return std::string(messageOf(parseQuery(text).status())); }

TEST(SyntaxError, SaysWhatWasExpectedAndWhere) {
  expectErrors(absl::StatusCode::kInvalidArgument,
               {{{}, "column 1: expected a term"},
                {"  ", "column 3: expected a term"},
                {"a AND", "column 6: expected a term"},
                {"a AND OR b", "column 7: expected a term"},
                {"NOT", "column 4: expected a term"},
                {"()", "column 2: expected a term"},
                {"City :SZ", "column 6: expected a term"},
                {"City:", "column 6: expected a value"},
                {"(City:)", "column 7: expected a value"},
                {"State:(WA OR OR)", "column 14: expected a value"},
                {"a AND (b OR (c)", "column 7: expected a )"},
                {"a) b", "column 2: expected a term or the end"},
                {R"(a:"b c)", R"(column 3: expected a ")"},
                {R"(a:"C:\data")", "column 6: expected one of the escapes"},
                {R"(a:"\x4")", "column 4: expected one of the escapes"},
                {R"(a:"\ud83c")", "column 4: expected both halves"},
                {R"(a:"b"c)", "column 6: expected a space"},
                {R"(a:b"c d")", "column 4: expected a space"},
                {"f:main(1)", "column 7: expected a space"},
                {R"(City"SZ")", "column 5: expected a colon"},
                {R"("Info".:x)", "column 8: expected a field name"}});
}

TEST(SyntaxError, PutsACaretUnderThePlace) {
  EXPECT_EQ(errorOf("a OR\nb AND AND c\nOR d"),
            "query syntax error at line 2, column 7: expected a term, such as City:SZ\n"
            "  b AND AND c\n"
            "        ^");
  EXPECT_THAT(errorOf("市:深圳 )"), HasSubstr("column 6"));
  EXPECT_THAT(errorOf("市:深圳 )"), EndsWith("\n  市:深圳 )\n          ^"));
  EXPECT_THAT(errorOf("a:\"\x1b\\\\\" )"), EndsWith("\n  a:\"\\x1b\\\\\" )\n             ^"));
}

TEST(SyntaxError, IsShortForTheLongestQuery) {
  const std::string word(kMaxQueryBytes / 2 - 10, 'x');
  const std::string signs(word.size(), '=');
  for (const char* form :
       {"{0} ) {0}", "{0} {0} AND c", "-{0}", "{0}={0}", "a:*{0}", "a:[{0} {0}]", "a:>now-{0}", "{0}{1}"}) {
    const std::string message = errorOf(fmt::format(fmt::runtime(form), word, signs));
    EXPECT_THAT(message, EndsWith("^"));
    EXPECT_LT(message.size(), 1000);
  }
}

TEST(SyntaxError, AGroupWithTwoReadingsShowsBoth) {
  expectErrors(absl::StatusCode::kInvalidArgument,
               {{"a b AND c", "`(a OR b) AND c` and `a OR (b AND c)`"},
                {"a AND b c", "`a AND (b OR c)` and `(a AND b) OR c`"},
                {"AND a b", "`a AND b` and `a OR b`"},
                {"a b OR NOT c", "`(a OR b) AND NOT c` and `a OR b OR NOT c`"},
                {"a b AND NOT c", "`(a OR b) AND NOT c` and `a OR (b AND NOT c)`"},
                {"a NOT b AND c", "`(a AND NOT b) AND c` and `a OR (NOT b AND c)`"},
                {"a OR b AND NOT c NOT d", "two readings"},
                {"x AND f:(a b AND c)", "column 12"}});
}

TEST(SyntaxError, OtherSystemsSpellingsGetOurs) {
  expectErrors(absl::StatusCode::kInvalidArgument, {{"a -City:SZ", "`NOT City:SZ`"},
                                                    {R"(-City:"New York" a)", R"(`NOT City:"New York"`)"},
                                                    {"+a", "AND a`"},
                                                    {"!a", "`NOT a`"},
                                                    {"!(a b)", "`NOT ...`"},
                                                    {"City:(SZ -GZ)", "`NOT GZ`"},
                                                    {"a && b", "write AND"},
                                                    {"a:1&&b:2", "write AND"},
                                                    {"a || b", "write OR"},
                                                    {"City:(SZ | GZ)", "write OR"},
                                                    {"status!=200", "`NOT status:200`"},
                                                    {"status <> 200", "`NOT status:200`"},
                                                    {"status:!=200", "NOT status:200"},
                                                    {"a=b", "`a:b`"},
                                                    {"a == b AND c", "`a:b`"},
                                                    {R"("a b" = 'c')", R"(`"a b":"c"`)"},
                                                    {"user:*admin*", R"(quote it: "*admin*")"},
                                                    {"user:a*n", "no wildcards"},
                                                    {"*:*", "* alone is every row"},
                                                    {"_exists_:City", "City:*"},
                                                    {"City IN (SZ, GZ)", "City:(SZ OR GZ)"},
                                                    {"City:(SZ,GZ)", "City:(SZ OR GZ)"},
                                                    {"a:1, b:2", "write AND or OR"},
                                                    {R"(City:New\ York)", R"(City:"New York")"},
                                                    {R"(at:22\:00)", "backslash"}});
}

TEST(SyntaxError, CharactersThatOnlyLookLikeSyntaxAreNamed) {
  expectErrors(absl::StatusCode::kInvalidArgument,
               {{"City:'New York'", "straight double quotes"},
                {"City:“SZ”", "U+201C"},
                {"City:‘SZ’", "U+2018"},
                {"a:1\u00a0AND b:2", "column 4: unexpected character U+00A0"},
                {"a:1\u3000b:2", "U+3000"},
                {"a:1\u200b", "U+200B"},
                {"\ufeffa:1", "U+FEFF"},
                {std::string_view("a:1\0", 4), "U+0000"},
                {"City：SZ", "ASCII colon"},
                {"City:（SZ OR GZ）", "ASCII parentheses"}});
}

TEST(SyntaxError, AFaultyRangeIsNeverTakenLiterally) {
  expectErrors(absl::StatusCode::kInvalidArgument, {{"age:{20", "column 8: expected TO"},
                                                    {"age:[20 TO 30", "expected ] to include"},
                                                    {"age:[20 TO 30)", "expected ] to include"},
                                                    {"age:>=", "expected a bound"},
                                                    {"age:<>5", "a range is one of"},
                                                    {"age:[a* TO b]", "no wildcard"},
                                                    {"age >= 20", "`age:>=20`"},
                                                    {"at:>now-30x", R"("now-30x" is not a time)"},
                                                    {"at:>now-4000000000w", "is not a time"},
                                                    {"at:<2019-02-30", "is not a time"},
                                                    {"at:[2019 TO now]", "one bound is a time"},
                                                    {"a AND @", "a segment's name"}});
}

}  // namespace
}  // namespace lemon

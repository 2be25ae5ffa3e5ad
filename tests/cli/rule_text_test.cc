#include "cli/rule_text.h"

#include "cli/command.h"
#include "support/assertions.h"

namespace lemon {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(RuleText, StatesEveryPartOfARule) {
  EXPECT_THAT(parseRule("Car:Brand name=CarBrand"),
              FieldsAre("Car", "Brand", false, Extractor::kValue, ",", false, "CarBrand"));
  EXPECT_THAT(parseRule(" raw:*  index=none "), FieldsAre("raw", "", true, Extractor::kNone, ",", false, ""));
  EXPECT_THAT(parseRule("tag_* separator=; fold-case"),
              FieldsAre("", "tag_", true, Extractor::kList, ";", true, ""));
  EXPECT_THAT(parseRule(R"("a:b \"*\x00ff" separator=" " name="x y")"),
              FieldsAre("", std::string("a:b \"*\0ff", 9), false, Extractor::kList, " ", false, "x y"));
}

TEST(RuleText, IsPrintedAsItIsRead) {
  for (const std::string text :
       {"Car:Brand name=CarBrand", "* index=name", "raw:* index=none", "a index=value", "tags index=list",
        R"("a b":"\xffe*"* index=list separator="\t" fold-case)"}) {
    EXPECT_EQ(formatRule(parseRule(text)), text);
  }
}

TEST(RuleText, AMistakeIsNamed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"Brand", "expected a setting"},
      {"Brand nam=x", "\"nam\" is none of"},
      {"Brand name=", "name= needs a value"},
      {"Brand index=words", "index is none, name, value or list"},
      {"Brand index=name separator=;", "only index=list has a separator"},
      {"a*b fold-case", "expected a space before \"b fold-case\""},
      {"\"Brand fold-case\\", "a quote is not closed"},
  };
  for (const auto& mistake : cases) {
    EXPECT_THAT([&] { parseRule(mistake.first); }, ThrowsMessage<UsageError>(HasSubstr(mistake.second)));
  }
}

}  // namespace
}  // namespace lemon

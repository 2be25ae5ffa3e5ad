#include "cli/rule_text.h"

#include "cli/command.h"
#include "cli/rule_options.h"
#include "support/assertions.h"

namespace lemon {
namespace {

using testing::FieldsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(RuleText, StatesEveryPartOfARule) {
  EXPECT_THAT(parseRule("Car:Brand name=CarBrand"),
              FieldsAre("Car", "Brand", false, Extractor::kValue, ",", false, "CarBrand", FieldType::kText));
  EXPECT_THAT(parseRule(" raw:*  index=none "),
              FieldsAre("raw", "", true, Extractor::kNone, ",", false, "", FieldType::kText));
  EXPECT_THAT(parseRule("tag_* separator=; fold-case"),
              FieldsAre("", "tag_", true, Extractor::kList, ";", true, "", FieldType::kText));
  EXPECT_THAT(parseRule(R"("a:b \"*\x00ff" separator=" " name="x y")"),
              FieldsAre("", std::string("a:b \"*\0ff", 9), false, Extractor::kList, " ", false, "x y",
                        FieldType::kText));
}

TEST(RuleText, IsPrintedAsItIsRead) {
  for (const std::string text :
       {"Car:Brand name=CarBrand", "* index=name", "raw:* index=none", "a index=value", "tags index=list",
        "at type=time:ms", "log index=words fold-case",
        R"("a b":"\xffe*"* index=list separator="\t" fold-case)"}) {
    EXPECT_EQ(formatRule(parseRule(text)), text);
  }
}

TEST(RuleText, AMistakeIsNamed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"Brand", "expected a setting"},
      {"Brand nam=x", "\"nam\" is none of"},
      {"Brand name=", "name= needs a value"},
      {"Brand index=phrases", "index is none, name, value, list or words"},
      {"Brand type=long", "\"long\" is none of the types text, int, float, time, time:ms"},
      {"Brand index=name separator=;", "only index=list has a separator"},
      {"a*b fold-case", "expected a space before \"b fold-case\""},
      {"\"Brand fold-case\\", "a quote is not closed"},
  };
  for (const auto& mistake : cases) {
    EXPECT_THAT([&] { parseRule(mistake.first); }, ThrowsMessage<UsageError>(HasSubstr(mistake.second)));
  }
}

TEST(RuleOptions, AmendTheRulesThatATableHas) {
  TableSchema schema = {"t", {"d"}};
  for (const char* text : {"d:a name=age", "n_* separator=;", "raw index=none", "x fold-case"})
    schema.rules.push_back(parseRule(text));
  Arguments arguments;
  arguments.set("--type", {"age=int", "n_1=float,at=time:s"});
  arguments.set("--words", {"log"});
  arguments.set("--rule", {"x index=name"});
  arguments.set("--drop-rule", {"raw"});
  std::vector<std::string> texts;
  std::ranges::transform(rulesFrom(arguments, schema), std::back_inserter(texts), formatRule);
  EXPECT_THAT(texts, testing::ElementsAre("d:a name=age type=int", "n_* index=list separator=;",
                                          "x index=name", "log index=words fold-case",
                                          "n_1 index=list separator=; type=float", "at type=time:s"));
  arguments.set("--drop-rule", {"n_"});
  EXPECT_THAT([&] { rulesFrom(arguments, schema); }, ThrowsMessage<UsageError>(HasSubstr("has no rule for")));
}

}  // namespace
}  // namespace lemon

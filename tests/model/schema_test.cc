#include "model/schema.h"

#include "model/layout.h"
#include "support/assertions.h"

namespace lemon {
namespace {

constexpr absl::StatusCode kInvalid = absl::StatusCode::kInvalidArgument;

TEST(Schema, TheNarrowestRuleHolds) {
  const RuleBook book({{.family = "a", .isPrefix = true, .field = "family"},
                       {.qualifier = "tag", .isPrefix = true, .field = "prefix"},
                       {.qualifier = "tag_x", .field = "column"},
                       {.family = "a", .qualifier = "tag", .isPrefix = true, .field = "family and prefix"}});
  EXPECT_EQ(book.find("a", "tag_x").field, "column");
  EXPECT_EQ(book.find("b", "tag_xy").field, "prefix");
  EXPECT_EQ(book.find("a", "tag_y").field, "family and prefix");
  EXPECT_EQ(book.find("a", "other").field, "family");
  EXPECT_EQ(book.find("b", "other").field, "");
}

TEST(Schema, BadNamesAndRulesAreRefused) {
  EXPECT_EQ(familyNames(must(completeSchema({"t-1.x"}))), std::vector<std::string>{"d"});
  for (const char* name : {"", "../t", "a b", "-t"}) {
    EXPECT_TRUE(failsWith(completeSchema({name}).status(), kInvalid, "not a table name"));
  }
  EXPECT_TRUE(failsWith(completeSchema({"t", {"a:b"}}).status(), kInvalid, "not a family name"));
  EXPECT_TRUE(failsWith(completeSchema({"t", {"a", "a"}}).status(), kInvalid, "twice"));
  const IndexRule rule = IndexRule::forFamily("x");
  EXPECT_TRUE(failsWith(completeSchema({"t", {"a"}, {rule}}).status(), kInvalid, "no family \"x\""));
  EXPECT_TRUE(failsWith(completeSchema({"t", {"x"}, {rule, rule}}).status(), kInvalid, "two index rules"));
}

TEST(Layout, ShardsGetAdjacentRegionsThatCoverEveryKey) {
  for (const auto& [regions, shards] : {std::pair(1U, 1U), {7, 3}, {64, 64}, {65'536, 1024}}) {
    const std::vector<Regions> plan = must(planShards({regions, shards}));
    ASSERT_EQ(plan.size(), shards);
    std::string reached;
    size_t count = 0;
    for (const Regions& shard : plan) {
      ASSERT_FALSE(shard.empty());
      for (const KeyRange& region : shard) {
        EXPECT_EQ(region.start, reached);
        EXPECT_TRUE(isBeforeEnd(region.start, region));
        reached = region.end;
        ++count;
      }
    }
    EXPECT_EQ(count, regions);
    EXPECT_EQ(reached, "");
  }
}

TEST(Layout, NumbersThatDisagreeAreRefused) {
  EXPECT_EQ(must(planShards({0, 2, {"m", "c"}}))[1][0].start, "m");
  EXPECT_TRUE(failsWith(planShards({2, 3}).status(), kInvalid, "3 shards"));
  EXPECT_TRUE(failsWith(planShards({5, 1, {"m"}}).status(), kInvalid, "make 2 regions, not 5"));
  EXPECT_TRUE(failsWith(planShards({0, 1, {"m", "m"}}).status(), kInvalid, "twice"));
}

TEST(Layout, APrefixRangeEndsAfterItsLastKey) {
  EXPECT_EQ(prefixRange("ab").end, "ac");
  EXPECT_EQ(prefixRange("a\xff\xff").end, "b");
  EXPECT_EQ(prefixRange("\xff").end, "");
  EXPECT_EQ(intersect({"a", ""}, {"", "m"}).end, "m");
  EXPECT_EQ(intersect({"a", "c"}, {"b", ""}).end, "c");
}

}  // namespace
}  // namespace lemon

#include "e2e/cli/fixture.h"

namespace lemon {
namespace {

using testing::HasSubstr;

class SegmentCommands : public CliFixture {
 protected:
  SegmentCommands() { run({"import", "t", "-"}, "_key,city\nU1,SZ\nU2,SZ\nU3,GZ\n"); }

  std::string count(const std::string& query) const { return run({"count", "t", query}); }
};

TEST_F(SegmentCommands, CreateListAndDropEveryKind) {
  run({"segment", "create", "t", "sz", "--query", "city:SZ"});
  run({"segment", "create", "t", "@optout", "--keys", "-"}, "U1\r\n\nU9");
  run({"segment", "create", "t", "mailed", "--snapshot", "@sz AND NOT @optout"});
  run({"put", "t", "U9", "city=SZ"});
  EXPECT_EQ(count("@sz"), "3\n");
  EXPECT_EQ(count("@optout"), "2\n");
  EXPECT_EQ(count("@mailed"), "1\n");

  EXPECT_THAT(failure(1, {"segment", "create", "t", "sz", "--query", "*"}), HasSubstr("@sz already"));
  EXPECT_THAT(failure(2, {"segment", "create", "t", "x"}), HasSubstr("--query, --snapshot or --keys"));
  EXPECT_THAT(failure(1, {"segment", "create", "t", "optout", "--replace", "--keys", "-"},
                      "U2\n" + std::string(40'000, 'k')),
              HasSubstr("line 2"));
  EXPECT_EQ(count("@optout"), "2\n");
  run({"segment", "drop", "t", "mailed"});
  EXPECT_THAT(linesOf(run({"segment", "list", "t"})),
              testing::ElementsAre(HasSubstr(R"("optout")"), HasSubstr(R"("city:SZ")")));
}

TEST_F(SegmentCommands, DeleteAndTagByQuery) {
  EXPECT_THAT(server.lemon({"tag-by-query", "t", "city:SZ", "tier=a=b", "--remove", "city"}).err,
              HasSubstr("2 rows"));
  EXPECT_EQ(count(R"(tier:"a=b" AND NOT city:*)"), "2\n");
  EXPECT_THAT(failure(1, {"delete-by-query", "t", "NOT teir"}), HasSubstr("did you mean tier?"));
  EXPECT_THAT(failure(2, {"tag-by-query", "t", "*"}), HasSubstr("give a CELL or --remove"));
  run({"delete-by-query", "t", "NOT tier"});
  EXPECT_EQ(count("*"), "2\n");
}

}  // namespace
}  // namespace lemon

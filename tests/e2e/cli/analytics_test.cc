#include "e2e/cli/fixture.h"

namespace lemon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class AnalyticsCommands : public CliFixture {
 protected:
  AnalyticsCommands() {
    run({"table", "create", "t", "--shards", "2", "--split-keys", "c,d"});
    run({"import", "t", "-"}, R"({"_key":"a","city":"SZ","age":9,"at":"2019-07-05T23:00:00Z"}
{"_key":"b","city":"SZ","age":30,"at":"2019-07-06T01:00:00Z"}
{"_key":"c","city":"GZ","age":100}
{"_key":"d","city":"SZ"}
{"_key":"e","age":30.5}
)");
  }

  // The keys of a query's rows, end to end.
  std::string keys(Words words) const {
    words.insert(words.begin(), {"query", "t", "*", "--keys-only", "--format", "csv"});
    std::string all = run(words).substr(std::string_view("_key").size());
    std::erase(all, '\n');
    return all;
  }

  Words breakdown(Words words) const {
    words.insert(words.begin(), {"breakdown", "t", "*"});
    return linesOf(run(words));
  }
};

TEST_F(AnalyticsCommands, QueryOrdersSamplesAndResumes) {
  EXPECT_EQ(keys({"--order-by", "age"}), "abecd");
  EXPECT_EQ(keys({"--order-by", "age", "--desc", "--offset", "1", "--limit", "2"}), "eb");
  EXPECT_EQ(keys({"--order-by", "city asc,_key", "--desc", "--all"}), "cdbae");
  EXPECT_EQ(keys({"--sample", "3", "--seed", "1"}).size(), 3);
  EXPECT_EQ(keys({"--sample", "5", "--seed", "1"}), keys({"--sample", "9", "--seed", "1"}));
  EXPECT_THAT(linesOf(run({"regions", "t", "--format", "csv"})),
              ElementsAre("start,stop", ",c", "c,d", "d,"));
  EXPECT_EQ(keys({"--start", "b", "--stop", "e"}), "bcd");

  const std::string file = folder / "cursor";
  EXPECT_EQ(keys({"--order-by", "age", "--limit", "3", "--save-cursor", file}), "abe");
  EXPECT_EQ(keys({"--order-by", "age", "--cursor", linesOf(readFile(file)).at(0), "--save-cursor", file}),
            "cd");
  EXPECT_EQ(readFile(file), "");
}

TEST_F(AnalyticsCommands, BreakdownPrintsGroupsInEachFormat) {
  EXPECT_THAT(breakdown({"--by", "city"}),
              ElementsAre(R"({"value":"SZ","count":3})", R"({"value":"GZ","count":1})"));
  EXPECT_THAT(breakdown({"--by", "age,city", "--interval", "50", "--missing", "--limit", "2"}),
              ElementsAre(R"({"value":["0","SZ"],"count":2})", R"({"value":["0",null],"count":1})"));
  EXPECT_THAT(breakdown({"--by", "city", "--stats", "age", "--order-by", "avg", "--format", "csv"}),
              ElementsAre("value,count,sum,min,max,avg", "GZ,1,100,100,100,100", "SZ,3,39,9,30,19.5"));
  EXPECT_THAT(
      breakdown({"--stats", "at", "--distinct", "city,age"}),
      ElementsAre(R"x({"count":5,"sum":null,"min":"2019-07-05T23:00:00Z","max":"2019-07-06T01:00:00Z",)x"
                  R"x("avg":"2019-07-06T00:00:00Z","distinct(city)":2,"distinct(age)":4})x"));
  EXPECT_THAT(breakdown({"--by", "at", "--interval", "at=1d", "--time-zone", "Asia/Shanghai"}),
              ElementsAre(R"({"value":"2019-07-06T00:00:00+08:00","count":2})"));
  EXPECT_THAT(breakdown({"--by", "city", "--format", "table"}),
              ElementsAre("city  count  share", "SZ        3   60.0%  ██████████████████████████████",
                          "GZ        1   20.0%  ██████████"));
}

TEST_F(AnalyticsCommands, FieldsShowsTheCommonestValues) {
  EXPECT_EQ(run({"fields", "t", "--values", "0", "--format", "csv"}), "field\nage\nat\ncity\n");
  EXPECT_EQ(run({"fields", "t", "age:>10", "--prefix", "C", "--values", "1"}),
            R"({"field":"city","rows":2,"distinct":2,"commonest":[{"value":"GZ","count":1}]})"
            "\n");
}

TEST_F(AnalyticsCommands, BenchRunsBreakdownsAndOrders) {
  for (Words words :
       {Words{"--op", "breakdown", "--by", "city"}, Words{"--op", "rows", "--order-by", "age", "--desc"}}) {
    words.insert(words.begin(), {"bench", "t", "--file", "-", "--seconds", "0.1"});
    EXPECT_THAT(run(words, "*\n"), HasSubstr(R"("errors": 0)"));
  }
}

TEST_F(AnalyticsCommands, MistakesAreNamed) {
  EXPECT_THAT(failure(2, {"query", "t", "*", "--desc"}), HasSubstr("--desc needs --order-by"));
  EXPECT_THAT(failure(2, {"query", "t", "*", "--sample", "1", "--order-by", "age"}), HasSubstr("not both"));
  EXPECT_THAT(failure(2, {"query", "t", "*", "--cursor", ""}), HasSubstr("--cursor"));
  EXPECT_THAT(failure(2, {"count", "t", "*", "--timeout", "0"}), HasSubstr("above 0"));
  EXPECT_THAT(failure(2, {"breakdown", "t", "*"}), HasSubstr("give --by"));
  EXPECT_THAT(failure(2, {"breakdown", "t", "*", "--by", "city", "--interval", "age=1"}),
              HasSubstr("in --by"));
  EXPECT_THAT(failure(2, {"bench", "t", "--file", "-", "--op", "breakdown"}), HasSubstr("--by"));
  EXPECT_THAT(failure(1, {"breakdown", "t", "*", "--by", "ctiy", "--format", "csv"}),
              HasSubstr("did you mean city?"));
}

}  // namespace
}  // namespace lemon

#include <fmt/format.h>

#include "e2e/cli/fixture.h"

namespace lemon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class DataModel : public CliFixture {
 protected:
  // Row r has the columns a, b and e:c, each with the values v1 to v3 at the times 1 to 3.
  void createVersions() const {
    run({"table", "create", "t", "--family", "d:versions=5", "--family", "e:versions=5"});
    for (const std::string time : {"1", "2", "3"}) {
      run({"put", "t", "r", "a=v" + time, "b=v" + time, "e:c=v" + time, "--timestamp", time});
    }
  }

  // As in "a3 a2 b3".
  std::string versions(const std::string& options = "") const {
    return shell("lemon scan t --versions all --format csv " + options +
                 " | tail -n +2 | cut -d, -f2,3 | tr -d , | paste -sd' ' | tr -d '\\n'")
        .out;
  }

  std::string keys(Words words) const {
    words.insert(words.end(), {"--format", "csv"});
    std::string joined;
    for (const std::string& line : linesOf(run(words))) {
      if (!line.starts_with("_key")) joined += line.substr(0, line.find(',')) + ' ';
    }
    return joined;
  }
};

TEST_F(DataModel, VersionsAreReadByNumberAndTime) {
  createVersions();
  EXPECT_THAT(linesOf(run({"get", "t", "r", "--columns", "a", "--versions", "2"})),
              ElementsAre(R"({"_key":"r","column":"a","timestamp":3,"value":"v3"})",
                          R"({"_key":"r","column":"a","timestamp":2,"value":"v2"})"));
  EXPECT_EQ(run({"get", "t", "r", "--columns", "e:*", "--cells", "--format", "csv"}),
            "_key,column,timestamp,value\nr,e:c,3,v3\n");
  EXPECT_EQ(run({"get", "t", "r", "--before", "3"}), R"({"_key":"r","a":"v2","b":"v2","e:c":"v2"})"
                                                     "\n");
  EXPECT_EQ(versions("--since 2 --before 1970-01-01T00:00:00.003Z"), "a2 b2 e:c2");
  EXPECT_THAT(failure(1, {"get", "t", "r", "--since", "2020-01-01"}),
              HasSubstr("no row \"r\" with those columns"));
}

TEST_F(DataModel, EveryKindOfDeleteRemovesItsVersions) {
  createVersions();
  run({"delete", "t", "r", "a", "--newest"});
  EXPECT_EQ(run({"count", "t", "a:v2"}), "1\n");
  run({"delete", "t", "r", "b", "--timestamp", "2"});
  EXPECT_EQ(versions(), "a2 a1 b3 b1 e:c3 e:c2 e:c1");
  run({"delete", "t", "r", "d:*", "--timestamp", "1"});
  EXPECT_EQ(versions(), "a2 b3 e:c3 e:c2 e:c1");
  run({"delete", "t", "r", "e:c", "--up-to", "1"});
  run({"delete", "t", "r", "--timestamp", "3"});
  EXPECT_EQ(versions(), "a2 e:c2");
  run({"put", "t", "r", "a=v9", "--timestamp", "9"});
  run({"delete", "t", "r", "e:*", "--up-to", "2"});
  EXPECT_EQ(versions(), "a9 a2");
  run({"delete", "t", "r", "--up-to", "8"});
  EXPECT_EQ(versions(), "a9");
}

TEST_F(DataModel, CellsExpireByTheirOwnOrTheirFamilysTime) {
  run({"table", "create", "t", "--family", "d", "--family", "e:ttl=1h"});
  run({"put", "t", "old", "x=1", "e:y=1", "--timestamp", "2020-01-01"});
  run({"put", "t", "brief", "x=1", "--ttl", "200ms"});
  run({"put", "t", "long", "x=1", "--ttl", "30d"});
  EXPECT_EQ(run({"get", "t", "old"}), R"({"_key":"old","x":"1"})"
                                      "\n");
  EXPECT_TRUE(eventually([&] { return run({"count", "t", "x:1"}) == "2\n"; }));
  EXPECT_EQ(keys({"scan", "t"}), "long old ");
}

TEST_F(DataModel, CountersAndAppendsPrintTheirResults) {
  run({"table", "create", "t"});
  EXPECT_EQ(run({"increment", "t", "r", "hits", "sum=-5"}), R"({"_key":"r","hits":1,"sum":-5})"
                                                            "\n");
  EXPECT_EQ(run({"increment", "t", "r", "hits=41"}), R"({"_key":"r","hits":42})"
                                                     "\n");
  run({"append", "t", "r", "log=a"});
  EXPECT_EQ(run({"append", "t", "r", "log=,b=c"}), R"({"_key":"r","log":"a,b=c"})"
                                                   "\n");
  EXPECT_EQ(run({"scan", "t", "--counters", "hits,sum"}), R"({"_key":"r","hits":42,"log":"a,b=c","sum":-5})"
                                                          "\n");
  EXPECT_THAT(failure(1, {"increment", "t", "r", "hits", "log"}), HasSubstr("log"));
  EXPECT_EQ(run({"increment", "t", "r", "hits=0"}), R"({"_key":"r","hits":42})"
                                                    "\n");
}

TEST_F(DataModel, ConditionsGuardAtomicChanges) {
  run({"table", "create", "t"});
  run({"put", "t", "r", "state=open", "cart=3", "--if-missing", "state"});
  EXPECT_THAT(failure(1, {"put", "t", "r", "state=new", "--if-missing", "state"}),
              HasSubstr("does not meet the condition"));
  for (const std::string test : {"state=paid", "state!=open", "cart<3", "cart>3", "cart<=2", "cart>=4"}) {
    failure(1, {"delete", "t", "r", "--if", test});
  }
  for (const std::string test : {"state=open", "state!=paid", "cart<4", "cart>2", "cart<=3", "cart>=3"}) {
    run({"put", "t", "r", "cart=3", "--if", test});
  }
  EXPECT_EQ(run({"mutate", "t", "r", "put", "state=paid", "delete", "cart", "increment", "n", "--if-exists",
                 "cart"}),
            "");
  EXPECT_EQ(run({"get", "t", "r", "--counters", "n"}), R"({"_key":"r","n":1,"state":"paid"})"
                                                       "\n");
  EXPECT_EQ(run({"mutate", "t", "r", "delete-row", "put", "a=1", "append", "a=2", "increment", "n=7"}),
            R"({"_key":"r","a":"12","n":7})"
            "\n");
  failure(1, {"mutate", "t", "r", "put", "b=1", "increment", "a"});
  EXPECT_EQ(run({"get", "t", "r", "--counters", "n"}), R"({"_key":"r","a":"12","n":7})"
                                                       "\n");
}

TEST_F(DataModel, RowsAreReadByKeysInReverseAndThroughFilters) {
  run({"import", "t", "-", "--shards", "2", "--split-keys", "b2"}, "_key,x\na,1\nb1,2\nb2,1\nb3,2\nc,1\n");
  EXPECT_EQ(keys({"get", "t", "c", "a", "c"}), "c a c ");
  const ProcessResult partly = server.lemon({"get", "t", "--file", "-", "--keys-only"}, "no\nb1\r\nnor\n");
  EXPECT_EQ(partly.exitCode, 1);
  EXPECT_EQ(partly.out, R"({"_key":"b1"})"
                        "\n");
  EXPECT_THAT(partly.err, HasSubstr("no row \"no\", nor 1 more"));

  EXPECT_EQ(keys({"scan", "t", "--reverse", "--prefix", "b"}), "b3 b2 b1 ");
  EXPECT_EQ(keys({"scan", "t", "--reverse", "--start", "b3", "--stop", "a", "--limit", "9"}), "b3 b2 b1 ");
  const std::string filter = "SingleColumnValueFilter('d', 'x', =, 'binary:1')";
  EXPECT_EQ(keys({"scan", "t", "--filter", filter, "--reverse"}), "c b2 a ");
  failure(1, {"get", "t", "b1", "--filter", filter});
  EXPECT_THAT(failure(1, {"scan", "t", "--filter", "NoSuchFilter()"}), HasSubstr("NoSuchFilter"));
}

TEST_F(DataModel, FamiliesAreShownAsTheyAreGiven) {
  createVersions();
  run({"table", "alter", "t", "--add-family", "f:ttl=90:versions=all:NOTE=x", "--change-family",
       "d:versions=2", "--drop-family", "e"});
  EXPECT_EQ(versions(), "a3 a2 b3 b2");
  EXPECT_THAT(run({"table", "describe", "t"}),
              HasSubstr(R"("families":["d:versions=2","f:versions=all:ttl=90s:NOTE=x"])"));
  run({"table", "alter", "t", "--change-family", "f:ttl=48h:NOTE="});
  EXPECT_THAT(run({"table", "describe", "t"}), HasSubstr(R"("f:versions=all:ttl=2d"])"));
  EXPECT_THAT(failure(1, {"table", "alter", "t", "--change-family", "g:ttl=forever"}),
              HasSubstr("no family \"g\""));
}

TEST_F(DataModel, TablesLiveInNamespacesAndAreDisabledAndTruncated) {
  run({"namespace", "create", "crm"});
  for (const std::string table : {"crm:t", "default:t"}) run({"import", table, "-"}, "_key,x\na,1\n");
  EXPECT_EQ(run({"namespace", "list", "--format", "csv"}), "name,tables\ncrm,1\ndefault,1\n");
  EXPECT_THAT(failure(1, {"namespace", "drop", "crm"}), HasSubstr("not empty"));
  EXPECT_THAT(failure(1, {"table", "list", "--namespace", "erp"}), HasSubstr("no namespace \"erp\""));

  run({"table", "disable", "crm:t"});
  EXPECT_THAT(failure(1, {"scan", "crm:t"}), HasSubstr("table crm:t is disabled"));
  EXPECT_THAT(linesOf(run({"table", "list", "--namespace", "crm"})),
              ElementsAre(HasSubstr(R"("enabled":false)")));
  run({"status"});
  run({"table", "enable", "crm:t"});
  EXPECT_EQ(run({"count", "crm:t", "x"}), "1\n");
  run({"table", "truncate", "crm:t"});
  EXPECT_EQ(run({"count", "crm:t", "*"}), "0\n");
  EXPECT_EQ(run({"count", "t", "*"}), "1\n");
  run({"table", "drop", "crm:t"});
  run({"namespace", "drop", "crm"});
}

TEST_F(DataModel, WrongUsageNamesTheOption) {
  run({"table", "create", "t"});
  const std::vector<std::pair<Words, std::string>> cases = {
      {{"put", "t", "r", "a=1", "--timestamp", "-1"}, "--timestamp takes milliseconds"},
      {{"put", "t", "r", "a=1", "--timestamp", "9223372036854775807"}, "--timestamp takes a whole number"},
      {{"put", "t", "r", "a=1", "--ttl", "0"}, "--ttl takes"},
      {{"put", "t", "r", "a=1", "--ttl", "9999999999999999d"}, "--ttl takes"},
      {{"put", "t", "r", "a=1", "--if", "a"}, "--if takes a column"},
      {{"delete", "t", "r", "--newest"}, "--newest takes single columns"},
      {{"delete", "t", "r", "a", "--newest", "--up-to", "1"}, "not both"},
      {{"increment", "t", "r", "a=1.5"}, "whole number"},
      {{"mutate", "t", "r", "put"}, "after the last put"},
      {{"mutate", "t", "r", "a=1"}, "a step begins with"},
      {{"scan", "t", "--versions", "0"}, "--versions takes"},
      {{"scan", "t", "--since", "5", "--before", "4"}, "earlier than"},
      {{"table", "create", "u", "--family", "d:version=2"}, "a setting is versions=N"},
      {{"table", "create", "u", "--family", "d:ttl=1500ms"}, "whole seconds"}};
  for (const auto& [words, message] : cases) EXPECT_THAT(failure(2, words), HasSubstr(message));
}

}  // namespace
}  // namespace lemon

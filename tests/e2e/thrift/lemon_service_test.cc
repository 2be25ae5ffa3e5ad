#include <fmt/format.h>

#include <set>

#include "e2e/thrift/client.h"
#include "support/assertions.h"

namespace lemon {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// Adds a table "people" of two shards. Row 10+i has the age i, an alternating city, and a tag if i is
// below 3.
class ThriftLemon : public ThriftTest {
 protected:
  ThriftLemon() {
    idl::TTableLayout layout;
    layout.shards = 2;
    layout.splitKeys = {"20"};
    client.createIndexedTable("people", {}, {}, layout);
    std::vector<hbase::BatchMutation> batch;
    for (int i = 0; i < 20; ++i) {
      batch.push_back(batchRow(std::to_string(10 + i), {putCell("d:age", std::to_string(i)),
                                                        putCell("d:city", i % 2 == 0 ? "SZ" : "GZ")}));
      if (i < 3) batch.back().mutations.push_back(putCell("d:tags", "a;b"));
    }
    client.mutateRows("people", batch, {});
  }

  static idl::TQuery asking(const std::string& text, int64_t limit = 100) {
    idl::TQuery query;
    query.query = text;
    query.limit = limit;
    return query;
  }

  // Follows the cursors to the end, each on a new connection.
  Texts keysOf(idl::TQuery query) {
    Texts keys;
    do {
      Client other(connectThrift(server.thriftPort(), everyDialect()[keys.size() % 4]));
      const idl::TPage page = resultOf(other, &Client::query, "people", query);
      EXPECT_LE(page.rows.size(), query.limit);
      for (const hbase::TRowResult& row : page.rows) keys.push_back(row.row);
      query.cursor = page.cursor;
    } while (!query.cursor.empty());
    return keys;
  }

  int64_t count(const std::string& query) { return client.count("people", query); }
};

TEST_F(ThriftLemon, APageHasItsColumnsAndItsCount) {
  EXPECT_EQ(count("city:SZ AND NOT tags"), 8);
  idl::TQuery query = asking("tags AND city:SZ", 1);
  query.offset = 1;
  query.columns = {"d:age"};
  query.sortColumns = true;
  idl::TPage page = call(&Client::query, "people", query);
  EXPECT_THAT(textOf(page.rows), ElementsAre("12 d:age=2"));
  EXPECT_TRUE(page.rows.at(0).__isset.sortedColumns);
  EXPECT_FALSE(page.__isset.count);
  query.withCount = query.keysOnly = true;
  page = call(&Client::query, "people", query);
  EXPECT_THAT(textOf(page.rows), ElementsAre("12"));
  EXPECT_EQ(page.count, 2);

  query = asking("*", 0);
  EXPECT_EQ(call(&Client::query, "people", query).count, 20);
  query.oneShard = true;
  EXPECT_EQ(call(&Client::query, "people", query).count, 10);
  EXPECT_THAT(call(&Client::explain, "people", asking("city:SZ")), HasSubstr("city:SZ"));
}

TEST_F(ThriftLemon, CursorsGiveEachMatchOnce) {
  EXPECT_THAT(keysOf(asking("city:GZ", 3)),
              testing::UnorderedElementsAre("11", "13", "15", "17", "19", "21", "23", "25", "27", "29"));
}

TEST_F(ThriftLemon, APageOfLargeRowsEndsEarlyWithACursor) {
  for (int i = 10; i < 18; ++i) {
    client.mutateRow("people", std::to_string(i), {putCell("d:photo", std::string(10 << 20, 'p'))}, {});
  }
  EXPECT_THAT(call(&Client::query, "people", asking("photo")).rows, SizeIs(7));
  EXPECT_THAT(keysOf(asking("photo")), SizeIs(8));
}

TEST_F(ThriftLemon, AMistakeIsAnIllegalArgument) {
  EXPECT_TRUE(throwsIllegalArgument([&] { count("city:SZ AND"); }, "column 12"));
  EXPECT_TRUE(throwsIllegalArgument([&] { count("ctiy:SZ"); }, "city"));
  EXPECT_TRUE(throwsIllegalArgument([&] { call(&Client::query, "people", asking("*", -1)); }, "limit -1"));
  EXPECT_TRUE(throwsIoError([&] { client.count("none", "*"); }, "TableNotFoundException"));
  idl::TQuery query = asking("ctiy:SZ");
  query.allowUnknownFields = true;
  EXPECT_THAT(keysOf(query), IsEmpty());
  query.cursor = "x";
  EXPECT_TRUE(throwsIllegalArgument([&] { keysOf(query); }, "cursor"));
}

TEST_F(ThriftLemon, RowsComeOrderedSampledOrByKeyRange) {
  idl::TQuery ordered = asking("age:[8 TO 11]", 3);
  ordered.orderBy.resize(2);
  ordered.orderBy[0].field = "city";
  ordered.orderBy[1].field = "age";
  ordered.orderBy[1].descending = true;
  EXPECT_THAT(keysOf(ordered), ElementsAre("21", "19", "20", "18"));

  idl::TQuery sample = asking("*", 4);
  sample.__set_sample(7);
  sample.__set_seed(3);
  const Texts chosen = keysOf(sample);
  EXPECT_THAT(std::set(chosen.begin(), chosen.end()), SizeIs(7));
  EXPECT_EQ(keysOf(sample), chosen);

  idl::TQuery range = asking("city:SZ", 2);
  range.__set_startRow("18");
  range.__set_stopRow("24");
  EXPECT_THAT(keysOf(range), ElementsAre("18", "20", "22"));
}

TEST_F(ThriftLemon, ABreakdownGivesGroupsWithTheirStatistics) {
  const auto lines = [&](const idl::TBreakdown& asked) {
    Texts texts;
    for (const idl::TGroup& group : call(&Client::breakdown, "people", asked).groups) {
      const idl::TGroupValue& value = group.values.at(0);
      std::string& text =
          texts.emplace_back(fmt::format("{} {}", value.__isset.value ? value.value : "none", group.count));
      for (const auto& s : group.statistics)
        text += fmt::format(" {} {} {} {}", s.sum, s.minimum, s.maximum, s.average);
      for (const int64_t distinct : group.distinctCounts) text += fmt::format(" {}", distinct);
    }
    return texts;
  };
  idl::TBreakdown asked;
  asked.dimensions.emplace_back().field = "tags";
  asked.withMissing = true;
  EXPECT_THAT(lines(asked), ElementsAre("none 17", "a;b 3"));
  asked.dimensions[0].field = "age";
  asked.dimensions[0].interval = "15";
  EXPECT_THAT(lines(asked), ElementsAre("0 15", "15 5"));

  asked = {};
  asked.dimensions.emplace_back().field = "city";
  asked.statistics = asked.distinctCounts = {"age"};
  asked.__set_order(idl::TGroupOrder::SUM);
  asked.__set_limit(1);
  EXPECT_THAT(lines(asked), ElementsAre("SZ 10 90 0 18 9 10"));
  const idl::TGroups totals = call(&Client::breakdown, "people", asked);
  EXPECT_EQ(std::pair(totals.groupCount, totals.matchCount), std::pair(2L, 20L));
  EXPECT_EQ(client.countDistinct("people", "city:SZ", "age"), 10);

  idl::TFieldSearch search;
  search.prefix = "T";
  search.values = 1;
  const std::vector<idl::TFieldSummary> fields = call(&Client::listFields, "people", search);
  ASSERT_THAT(fields, SizeIs(1));
  EXPECT_EQ(fmt::format("{} {} {} {}", fields[0].name, fields[0].rows, fields[0].distinctValues,
                        fields[0].commonest.at(0).value),
            "tags 3 1 a;b");
}

TEST_F(ThriftLemon, SegmentsAreSavedUploadedAndDropped) {
  client.saveQuery("people", "live", "city:SZ", {});
  EXPECT_EQ(client.saveSnapshot("people", "once", "city:SZ", {}), 10);
  const std::string upload = call(&Client::beginUpload, "people", "optout", {});
  client.addKeys("people", upload, {"10", "12", "nobody"});
  client.finishUpload("people", upload);
  client.abandonUpload("people", call(&Client::beginUpload, "people", "never", {}));
  client.mutateRow("people", "new", {putCell("d:city", "SZ")}, {});
  EXPECT_EQ(count("@live AND NOT @optout"), 9);
  EXPECT_EQ(count("@once"), 10);

  EXPECT_TRUE(
      throwsDeclared<hbase::AlreadyExists>([&] { client.saveQuery("people", "live", "*", {}); }, "live"));
  idl::TSegmentOptions replacing;
  replacing.replace = true;
  client.saveQuery("people", "live", "*", replacing);
  client.dropSegment("people", "once");
  Texts listed;
  for (const idl::TSegment& segment : call(&Client::listSegments, "people")) {
    listed.push_back(fmt::format("{} {} {}", segment.name, idl::to_string(segment.kind), segment.query));
  }
  EXPECT_THAT(listed, ElementsAre("live QUERY *", "optout KEYS "));
}

TEST_F(ThriftLemon, RowsAreTaggedAndDeletedByQuery) {
  EXPECT_EQ(client.tagByQuery("people", "city:SZ", {putCell("d:vip", "yes"), deleteCells("d:tags")}, false),
            10);
  EXPECT_EQ(count("vip:yes OR tags"), 11);
  EXPECT_EQ(client.deleteByQuery("people", "NOT vip", false), 10);
  EXPECT_EQ(client.deleteByQuery("people", "unknown", true), 0);
  EXPECT_EQ(count("*"), 10);
}

TEST_F(ThriftLemon, IndexRulesChangeAndReadBack) {
  std::vector<idl::TIndexRule> rules(2);
  rules[0].qualifier = "tags";
  rules[0].extractor = idl::TExtractor::LIST;
  rules[0].__set_separator(";");
  rules[0].foldCase = true;
  rules[0].field = "tag";
  rules[1].family = "d";
  rules[1].qualifier = "ag";
  rules[1].isPrefix = true;
  rules[1].type = idl::TFieldType::INT;
  EXPECT_FALSE(call(&Client::setIndexRules, "people", rules).isBuilding);
  EXPECT_EQ(count("tag:B AND age:>0"), 2);
  EXPECT_EQ(testing::PrintToString(call(&Client::describeTable, "people").rules),
            testing::PrintToString(rules));

  client.beginSetIndexRules("people", {});
  EXPECT_TRUE(eventually([&] { return call(&Client::describeTable, "people").rules.empty(); }));
  call(&Client::repairIndex, "people");
  EXPECT_EQ(client.verifyTable("people"), 20);
  EXPECT_EQ(count("tags:\"a;b\""), 3);

  rules[1].type = static_cast<idl::TFieldType::type>(9);
  EXPECT_TRUE(
      throwsIllegalArgument([&] { client.createIndexedTable("u", {}, rules, {}); }, "no TFieldType 9"));
}

TEST_F(ThriftLemon, FamiliesAndNamespacesAreManaged) {
  client.addFamily("people", family("e", 2));
  client.addFamily("people", family("x"));
  client.modifyFamily("people", family("d:", 5));
  EXPECT_THROW(client.dropFamily("people", "d:age"), apache::thrift::TException);
  client.dropFamily("people", "x:");
  const idl::TTable table = call(&Client::describeTable, "people");
  EXPECT_EQ(testing::PrintToString(table.families),
            testing::PrintToString(std::vector{family("d:", 5), family("e:", 2)}));
  ASSERT_THAT(table.shards, SizeIs(2));
  EXPECT_EQ(std::pair(table.shards[1].startKey, table.shards[1].rows), std::pair(std::string("20"), 10L));
  client.truncateTable("people");
  EXPECT_EQ(count("*"), 0);

  client.createNamespace("space");
  EXPECT_TRUE(throwsDeclared<hbase::AlreadyExists>([&] { client.createNamespace("space"); }, "space"));
  client.createTable("space:u", {family("f")});
  EXPECT_THAT(call(&Client::getTableNames), ElementsAre("people", "space:u", "t"));
  EXPECT_THAT(call(&Client::listNamespaces), ElementsAre("default", "space"));
  client.disableTable("space:u");
  client.deleteTable("space:u");
  client.dropNamespace("space");
  EXPECT_THAT(call(&Client::listNamespaces), ElementsAre("default"));
}

}  // namespace
}  // namespace lemon

#include <lemon/lemon.h>

#include <csignal>

#include "e2e/thrift/client.h"
#include "support/assertions.h"

namespace lemon {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::MatchesRegex;
using testing::Pair;

using ThriftTables = ThriftTest;

TEST_F(ThriftTables, DescriptorsReadBackAsHBaseGivesThem) {
  hbase::ColumnDescriptor hinted = family("h:ignored", 7);
  hinted.compression = "snappy";
  hinted.bloomFilterType = "ROWCOL";
  hinted.bloomFilterNbHashes = 4;
  hinted.inMemory = hinted.blockCacheEnabled = true;
  hinted.timeToLive = 3600;
  hbase::ColumnDescriptor plain = family("p");
  plain.timeToLive = -1;
  client.createTable("default:u", {hinted, plain});

  hinted.name = "h:";
  hinted.compression = "SNAPPY";
  hinted.bloomFilterNbHashes = 0;
  const auto descriptors = call(&Client::getColumnDescriptors, "u");
  ASSERT_EQ(descriptors.size(), 2);
  EXPECT_EQ(testing::PrintToString(descriptors.at("h:")), testing::PrintToString(hinted));
  EXPECT_EQ(testing::PrintToString(descriptors.at("p:")), testing::PrintToString(family("p:")));
  EXPECT_THAT(call(&Client::getTableNames), ElementsAre("t", "u"));
}

TEST_F(ThriftTables, ABadCreationNamesItsFault) {
  const auto creating = [&](const std::string& name, const std::vector<hbase::ColumnDescriptor>& families) {
    return [=, this] { client.createTable(name, families); };
  };
  hbase::ColumnDescriptor compression = family("f");
  compression.compression = "rar";
  hbase::ColumnDescriptor bloom = family("f");
  bloom.bloomFilterType = "row";
  EXPECT_TRUE(throwsDeclared<hbase::AlreadyExists>(creating("t", {family("f")}), "t"));
  EXPECT_TRUE(throwsIoError(creating("u", {}), "needs a column family"));
  EXPECT_TRUE(throwsIoError(creating("space:u", {family("f")}), "NamespaceNotFoundException"));
  EXPECT_TRUE(throwsIllegalArgument(creating("-u", {family("f")}), "not a table name"));
  EXPECT_TRUE(throwsIllegalArgument(creating("u", {family(":")}), "not a family name"));
  EXPECT_TRUE(throwsIllegalArgument(creating("u", {family("f", -1)}), "version"));
  EXPECT_TRUE(throwsIllegalArgument(creating("u", {compression}), "\"RAR\" is not a compression"));
  EXPECT_TRUE(throwsIllegalArgument(creating("u", {bloom}), "ROWCOL"));
  EXPECT_THAT(call(&Client::getTableNames), ElementsAre("t"));
}

TEST_F(ThriftTables, OnlyADisabledTableIsDeleted) {
  client.createTable("u", {family("f")});
  EXPECT_TRUE(throwsIoError([&] { client.enableTable("t"); }, "TableNotDisabledException"));
  EXPECT_TRUE(throwsIoError([&] { client.deleteTable("t"); }, "TableNotDisabledException"));
  client.disableTable("t");
  EXPECT_FALSE(client.isTableEnabled("t"));
  EXPECT_THAT(call(&Client::getTableNamesWithIsTableEnabled), ElementsAre(Pair("t", false), Pair("u", true)));
  EXPECT_TRUE(throwsIoError([&] { client.disableTable("t"); }, "TableNotEnabledException"));
  EXPECT_TRUE(throwsIoError([&] { row("r"); }, "TableNotEnabledException"));
  EXPECT_TRUE(throwsIoError([&] { client.deleteAllRow("t", "r", {}); }, "TableNotEnabledException"));
  client.deleteTable("t");
  EXPECT_TRUE(throwsIoError([&] { client.deleteTable("t"); }, "TableNotFoundException"));
  EXPECT_TRUE(throwsIoError([&] { client.isTableEnabled("t"); }, "TableNotFoundException"));
  EXPECT_TRUE(throwsIoError([&] { client.majorCompact("t"); }, "TableNotFoundException"));
  EXPECT_THAT(call(&Client::getTableRegions, "t"), IsEmpty());
}

TEST_F(ThriftTables, RegionsCoverTheKeysAndNameTheirServer) {
  Admin(Connection(server.address())).createTable({"u"}, {0, 2, {"g", "m,n"}});
  const std::vector<hbase::TRegionInfo> regions = call(&Client::getTableRegions, "u");
  Texts bounds;
  for (const hbase::TRegionInfo& region : regions) {
    bounds.push_back(region.startKey + "-" + region.endKey);
    EXPECT_EQ(fmt::format("{}:{}", region.serverName, region.port), server.address());
    EXPECT_THAT(region.name, MatchesRegex("u," + region.startKey + ",[0-9]+\\.[0-9a-f]{32}\\."));
    EXPECT_EQ(call(&Client::getRegionInfo, region.name).name, region.name);
  }
  EXPECT_THAT(bounds, ElementsAre("-g", "g-m,n", "m,n-"));
  EXPECT_EQ(call(&Client::getRegionInfo, "u,m,99999").startKey, "g");
  EXPECT_EQ(call(&Client::getRegionInfo, "u,z").startKey, "m,n");
  EXPECT_TRUE(throwsIoError([&] { call(&Client::getRegionInfo, "u"); }, "table,key,id"));
}

TEST_F(ThriftTables, CompactionsRunInTheBackground) {
  const auto diskBytes = [&] {
    return Admin(Connection(server.address())).describeTable("t").shards.at(0).diskBytes;
  };
  std::string noise;
  for (size_t i = 0; i < 100'000; ++i) noise += std::to_string(std::hash<std::string>()(std::to_string(i)));
  client.mutateRow("t", "r", {putCell("f:a", noise)}, {});
  client.compact("t");
  EXPECT_TRUE(eventually([&] { return std::filesystem::is_empty(server.dataFolder() + "/shards/1/log"); }));
  EXPECT_GT(diskBytes(), noise.size() / 4);
  client.deleteAllRow("t", "r", {});
  client.majorCompact(call(&Client::getTableRegions, "t").at(0).name);
  EXPECT_TRUE(eventually([&] { return diskBytes() < noise.size() / 4; }));
}

TEST_F(ThriftTables, TheServerStatesItsTypeAndKeepsItsClusterId) {
  EXPECT_EQ(client.getThriftServerType(), hbase::TThriftServerType::ONE);
  const std::string id = call(&Client::getClusterId);
  EXPECT_THAT(id, MatchesRegex("[0-9a-f]{16}"));
  server.stop(SIGKILL);
  server.start();
  Client again(connectThrift(server.thriftPort()));
  EXPECT_EQ(resultOf(again, &Client::getClusterId), id);
}

}  // namespace
}  // namespace lemon

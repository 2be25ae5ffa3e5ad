#include <fmt/core.h>

#include "e2e/cluster/test_cluster.h"
#include "support/client_helpers.h"

namespace lemon {
namespace {

TEST(ClusterQueries, ManyRemoteShardsGiveWhatOneServerGives) {
  const TestCluster cluster({"coordinator", "region", "region"});
  const TestServer standalone;
  TableLayout layout = {.shards = 30, .replicas = 1};
  for (int shard = 1; shard < 30; ++shard) layout.splitKeys.push_back(fmt::format("k{:04}", shard * 100));
  std::vector<Put> puts;
  std::vector<Get> gets;
  for (int i = 0; i < 3000; ++i) {
    puts.push_back(
        rowOf(fmt::format("k{:04}", i), {{"some", std::to_string(i % 7)}, {"few", std::to_string(i % 431)}}));
    if (i % 9 == 0) gets.emplace_back(fmt::format("k{:04}", i * 13 % 3500));
  }
  puts.push_back(rowOf("k2950", {{"last", "1"}}));

  const auto answers = [&](const Connection& connection) {
    Admin(connection).createTable({"t"}, layout);
    const LemonTable table(connection, "t");
    table.put(puts);
    std::vector<Keys> all;
    for (const char* text : {"some:3", "few:5", "last", "NOT last", "few:none"}) {
      for (const uint64_t offset : {0, 5, 170, 428, 2990}) {
        const ResultSet result =
            table.query(asking(text).setOffset(offset).setCaching(150).setWithCount().build());
        all.push_back(keysOf(result.listRows()));
        all.push_back(keysOf(result.listRows(200, 400)));
        all.push_back({std::to_string(result.getCount())});
      }
    }
    all.push_back(keysOf(table.scanAsync(Scan().withStartRow("k0150").setCaching(200)).get()));
    for (const auto& row : table.get(gets)) all.push_back({row ? row->getRow() : "missing"});
    EXPECT_TRUE(throwsError([&] { table.count("lsat"); }, ErrorCode::kInvalidArgument, "no field \"lsat\""));
    return all;
  };
  const std::vector<Keys> expected = answers(Connection(standalone.address()));
  ASSERT_EQ(expected[0].size(), 150);
  ASSERT_EQ(expected[2], Keys{"429"});
  EXPECT_EQ(answers(cluster.connect()), expected);
}

}  // namespace
}  // namespace lemon

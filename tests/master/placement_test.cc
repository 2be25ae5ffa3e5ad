#include "master/placement.h"

#include "support/assertions.h"

namespace lemon {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::Pair;
using testing::UnorderedElementsAre;

class PlacementTest : public testing::Test {
 protected:
  void create(int serverCount, int shards, uint32_t replicas = 0) {
    for (int id = 1; id <= serverCount; ++id) servers[id].isLive = true;
    table.set_replicas(replicas);
    for (int i = 0; i < shards; ++i) table.add_shards();
    must(placeShards(table, servers));
    settle();
  }

  // Does what the master and healthy primaries would, and checks that no step leaves fewer copies in sync.
  void settle() {
    for (int round = 0; round < 10; ++round) {
      for (wire::TableRecord::Shard& shard : *table.mutable_shards()) {
        wire::Placement& placement = *shard.mutable_placement();
        placement.set_claim(1);
        for (const ServerId server : placement.replicas()) {
          if (servers[server].isLive && !holds(placement.in_sync(), server)) placement.add_in_sync(server);
        }
      }
      const wire::TableRecord before = table;
      repairShards(table, servers);
      for (int i = 0; i < table.shards_size(); ++i) {
        const wire::Placement& placement = table.shards(i).placement();
        EXPECT_GE(placement.in_sync_size(),
                  std::min(before.shards(i).placement().in_sync_size(), wantedCopies(table, servers)));
        EXPECT_TRUE(holds(placement.in_sync(), placement.primary()));
      }
    }
    for (const wire::TableRecord::Shard& shard : table.shards())
      EXPECT_TRUE(isSettled(table, shard, servers));
  }

  // Copies and primaries, by server.
  std::map<ServerId, std::pair<int, int>> load() const {
    std::map<ServerId, std::pair<int, int>> counts;
    for (const wire::TableRecord::Shard& shard : table.shards()) {
      for (const ServerId server : shard.placement().replicas()) ++counts[server].first;
      ++counts[shard.placement().primary()].second;
    }
    return counts;
  }

  wire::Placement& first() { return *table.mutable_shards(0)->mutable_placement(); }

  ServerStates servers;
  wire::TableRecord table;
};

TEST_F(PlacementTest, ANewTableIsSpreadEvenly) {
  create(4, 8);
  EXPECT_THAT(load(), Each(Pair(testing::_, Pair(6, 2))));
  EXPECT_EQ(first().min_in_sync(), 2);
  table.set_replicas(5);
  EXPECT_TRUE(failsWith(placeShards(table, servers), absl::StatusCode::kInvalidArgument, "there are 4"));
}

TEST_F(PlacementTest, OnlyACopyThatIsInSyncTakesOver) {
  create(3, 1);
  ASSERT_EQ(first().primary(), 1);
  removeFrom(*first().mutable_in_sync(), 2);
  servers[1].isLive = servers[3].isLive = false;
  servers[1].isLost = servers[3].isLost = true;
  repairShards(table, servers);
  EXPECT_EQ(first().primary(), 1);
  EXPECT_THAT(first().in_sync(), UnorderedElementsAre(1, 3));

  const uint64_t epoch = first().epoch();
  servers[3] = {.isLive = true};
  repairShards(table, servers);
  EXPECT_EQ(first().primary(), 3);
  EXPECT_EQ(first().epoch(), epoch + 1);
}

TEST_F(PlacementTest, ALostCopyIsReplacedOnceThereIsAServerForIt) {
  create(3, 1);
  servers[3] = {.isLost = true};
  removeFrom(*first().mutable_in_sync(), 3);
  settle();
  EXPECT_THAT(first().replicas(), UnorderedElementsAre(1, 2, 3));
  servers[4].isLive = true;
  settle();
  EXPECT_THAT(first().replicas(), UnorderedElementsAre(1, 2, 4));
}

TEST_F(PlacementTest, BalancingAndDrainingEndEven) {
  create(3, 10);
  servers[4].isLive = servers[5].isLive = true;
  balanceShards(table, servers);
  settle();
  ASSERT_EQ(load().size(), 5);
  EXPECT_THAT(load(), Each(Pair(testing::_, Pair(6, 2))));

  servers[1].isDraining = true;
  settle();
  EXPECT_FALSE(load().contains(1));
  for (const wire::TableRecord::Shard& shard : table.shards()) EXPECT_EQ(shard.placement().in_sync_size(), 3);
}

TEST_F(PlacementTest, AnOnlyCopyMovesAndTheNumberOfCopiesChanges) {
  create(3, 1, 1);
  moveCopy(first(), 1, 2, servers);
  settle();
  EXPECT_THAT(first().replicas(), ElementsAre(2));
  table.set_replicas(3);
  settle();
  EXPECT_EQ(first().min_in_sync(), 2);
  table.set_replicas(1);
  settle();
  EXPECT_THAT(first().replicas(), ElementsAre(2));
  EXPECT_EQ(first().min_in_sync(), 1);
}

}  // namespace
}  // namespace lemon

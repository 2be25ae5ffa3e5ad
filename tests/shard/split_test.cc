#include <random>

#include "model/layout.h"
#include "shard/test_shard.h"

namespace lemon {
namespace {

wire::LogEntry splitEntry(const std::string& key, uint64_t leftId = 1) {
  wire::LogEntry entry;
  entry.mutable_split()->set_key(key);
  entry.mutable_split()->set_left_id(leftId);
  entry.mutable_split()->set_right_id(leftId + 1);
  return entry;
}

class SplitTest : public ShardFixture {
 protected:
  // Puts, updates and deletes within the shard's range. Some values are common and some are rare.
  void churn(Shard& target, int writes = 10) {
    while (writes-- > 0) {
      Rows rows;
      for (int i = 0; i < 300; ++i) {
        const std::string key = std::to_string(1000 + random() % 4000);
        const std::array<std::string, 5> values = {"", "x", "x", "y", fmt::format("rare{}", random())};
        if (contains(target.view()->identity()->range, key)) rows[key] = values[random() % values.size()];
      }
      must(apply(target, writeEntry(rows)));
      for (const auto& [key, value] : rows) model[key] = value;
    }
  }

  void expectRight(const Shard& target) const {
    const auto view = target.view();
    const auto expected = [&](const auto& matches) {
      Rows rows = model;
      std::erase_if(rows, [&](const auto& row) {
        return row.second.empty() || !contains(view->identity()->range, row.first) || !matches(row.second);
      });
      return rows;
    };
    const Rows all = expected([](const auto&) { return true; });
    EXPECT_EQ(scanAll(*view), all);
    EXPECT_EQ(find(*view, "q:*"), all);
    EXPECT_EQ(find(*view, "q:x"), expected([](const auto& value) { return value == "x"; }));
    EXPECT_EQ(find(*view, "NOT q:x"), expected([](const auto& value) { return value != "x"; }));
    EXPECT_EQ(find(*view, "q:x OR q:y"), expected([](const auto& value) { return value.size() == 1; }));
    EXPECT_EQ(find(*view, "q:* AND NOT q:y"), expected([](const auto& value) { return value != "y"; }));
    EXPECT_EQ(find(*view, "unknown:x"), Rows{});
    EXPECT_EQ(must(target.verify(*view)).rows, all.size());
  }

  std::mt19937 random{1};
  Rows model;
};

enum class Flushed { kNothing, kSome, kAll };

class SplitStageTest : public SplitTest, public testing::WithParamInterface<Flushed> {
 protected:
  void fillAndSplit(Shard& parent, const std::string& key, uint64_t leftId) {
    churn(parent);
    if (GetParam() == Flushed::kSome) must(parent.flush());
    churn(parent);
    if (GetParam() == Flushed::kAll) must(parent.flush());
    must(apply(parent, splitEntry(key, leftId)));
  }
};

INSTANTIATE_TEST_SUITE_P(, SplitStageTest, testing::Values(Flushed::kNothing, Flushed::kSome, Flushed::kAll));

TEST_P(SplitStageTest, ChildrenHoldTheirOwnRowsThroughWritesRestartsAndAPurge) {
  fillAndSplit(*shard, "2500", 1);
  expectRight(*shard);
  for (const uint64_t id : {1, 2}) {
    auto child = open(id);
    EXPECT_EQ(child->view()->point(), shard->view()->point());
    expectRight(*child);
    churn(*child);
    expectRight(*child);
    must(child->flush());
    must(child->compact());
    reopen(child);
    expectRight(*child);
    ASSERT_TRUE(child->needsPurge());
    churn(*child);
    must(child->purge());
    EXPECT_FALSE(child->needsPurge());
    expectRight(*child);
    reopen(child);
    EXPECT_FALSE(child->needsPurge());
    expectRight(*child);
  }
}

TEST_P(SplitStageTest, AChildSplitsAgainBeforeOrAfterItsPurge) {
  fillAndSplit(*shard, "3000", 1);
  fillAndSplit(*open(1), "2000", 3);
  const auto right = open(2);
  must(right->purge());
  fillAndSplit(*right, "4000", 5);
  for (const uint64_t id : {3, 4, 5, 6}) {
    auto grandchild = open(id);
    EXPECT_EQ(grandchild->view()->identity()->range.start, id == 3 ? "" : std::to_string((id - 2) * 1000));
    expectRight(*grandchild);
    must(grandchild->purge());
    reopen(grandchild);
    expectRight(*grandchild);
  }
}

TEST_F(SplitTest, ChildrenKeepIdsAndRetryRecords) {
  must(apply(*shard, writeEntry({{"a", "x"}, {"n", "x"}}, "A", 1)));
  must(apply(*shard, splitEntry("m")));
  const auto left = open(1);
  const auto right = open(2);
  must(apply(*right, writeEntry({{"n", "again"}}, "A", 1)));
  EXPECT_EQ(must(left->verify(*left->view())).hash + must(right->verify(*right->view())).hash,
            must(shard->verify(*shard->view())).hash);
  must(apply(*left, writeEntry({{"b", "x"}}, "A", 2, 1)));
  EXPECT_EQ(left->view()->index().nextId, 3);
  EXPECT_THAT(must(right->view()->explain(must(parseQuery("q:x")))), testing::Not(testing::HasSubstr("2")));
}

TEST_F(SplitTest, AnEndedShardRefusesWritesSplitsAndCheckpoints) {
  const auto outcomes =
      applyAll(*shard, {writeEntry({{"a", "x"}}), splitEntry("m"), writeEntry({{"b", "x"}})});
  must(outcomes[1]);
  EXPECT_TRUE(failsWith(outcomes[2], absl::StatusCode::kAborted, "has split"));
  must(shard->flush());
  reopen(shard);
  EXPECT_TRUE(shard->view()->identity()->isEnded);
  EXPECT_TRUE(absl::IsAborted(apply(*shard, splitEntry("c", 3))));
  EXPECT_TRUE(absl::IsAborted(shard->checkpoint(pathOf(9)).status()));
  EXPECT_EQ(scanAll(*shard->view()), (Rows{{"a", "x"}}));
  const auto left = open(1);
  EXPECT_FALSE(left->view()->identity()->isEnded);
  EXPECT_EQ(left->view()->point().position, 2);
  EXPECT_EQ(scanAll(*left->view()), (Rows{{"a", "x"}}));
}

TEST_F(SplitTest, AKeyThatIsNotInsideTheRangeIsRefused) {
  EXPECT_TRUE(failsWith(apply(*shard, splitEntry("")), absl::StatusCode::kAborted, "not inside"));
  must(apply(*shard, splitEntry("m")));
  EXPECT_TRUE(absl::IsAborted(apply(*open(1), splitEntry("m", 3))));
  EXPECT_TRUE(absl::IsAborted(apply(*open(2), splitEntry("m", 3))));
  EXPECT_FALSE(std::filesystem::exists(pathOf(3)));
}

TEST_F(SplitTest, ASplitThatFailedHalfwayIsFinishedAfterARestart) {
  churn(*shard);
  unbuildableChild = 2;
  EXPECT_TRUE(failsWith(apply(*shard, splitEntry("2500")), absl::StatusCode::kUnavailable, "disk is full"));
  unbuildableChild.reset();
  reopen(shard);
  must(apply(*shard, splitEntry("2500")));
  expectRight(*open(1));
  expectRight(*open(2));
}

TEST_F(SplitTest, FlushesWritesAndPurgesRunSideBySide) {
  const auto keepFlushing = [](const std::stop_token& stop, Shard* target) {
    while (!stop.stop_requested()) EXPECT_TRUE(target->flush().ok());
  };
  {
    const std::jthread flusher(keepFlushing, shard.get());
    churn(*shard, 40);
    must(apply(*shard, splitEntry("2500")));
  }
  auto child = open(2);
  {
    const std::jthread flusher(keepFlushing, child.get());
    const std::jthread purger([&] { EXPECT_TRUE(child->purge().ok()); });
    for (int round = 0; round < 10; ++round) {
      churn(*child, 2);
      expectRight(*child);
    }
  }
  must(child->flush());
  reopen(child);
  expectRight(*child);
}

TEST_F(SplitTest, APurgeGivesUpAtClosingAndLaterFreesTheSpace) {
  for (int i = 0; i < 30'000; ++i) model[fmt::format("{:05}", i)] = fmt::format("rare{}", random());
  must(apply(*shard, writeEntry(model)));
  must(shard->flush());
  must(apply(*shard, splitEntry("03000")));
  auto child = open(1);
  const uint64_t before = child->diskBytes();
  child->beginClosing();
  EXPECT_TRUE(failsWith(child->purge(), absl::StatusCode::kUnavailable, "closing"));
  reopen(child);
  must(child->purge());
  EXPECT_LT(child->diskBytes(), before / 5);
  reopen(child);
  expectRight(*child);
}

}  // namespace
}  // namespace lemon

#include "index/bitmap_index.h"

#include "index/evaluator.h"
#include "index/search.h"
#include "index/verify.h"
#include "model/layout.h"
#include "query/parser.h"
#include "region/entity_store.h"
#include "support/assertions.h"
#include "support/files.h"

namespace lemon {
namespace {

using Ids = std::vector<RowId>;

// Drives the hooks one at a time, to reach the orders of events that a running shard meets only by chance.
class BitmapIndexTest : public testing::Test {
 protected:
  BitmapIndexTest() { open(Store::Mode::kCreate); }

  void open(Store::Mode mode) {
    store.reset();
    store = must(Store::open(folder.path(), mode, environment, std::make_shared<PostingMerger>()));
    index = std::make_unique<BitmapIndex>(postings, fields);
    entities = std::make_unique<EntityStore>(rows, pool, std::vector<RegionObserver*>{index.get()},
                                             WriteLimits{.sliceBytes = 1 << 20});
    must(index->postOpen(store->latest(), position));
  }

  // No value deletes the row.
  void write(std::string_view key, std::optional<std::string_view> city) {
    MutationBuilder builder;
    if (city) builder.add({"d", "city", *city});
    std::string mutations;
    must(builder.finish(key, !city, mutations));
    Batch batch(*store);
    std::string applied;
    must(entities->apply({mutations, Retention(), 1, ++position}, store->latest(), counters, applied, batch,
                         [&] { return store->write(batch); }));
    must(store->write(batch));
  }

  void flushIndex() const {
    index->preFlush(position);
    must(index->flush(*store));
    index->postFlush();
  }

  IndexView view() const { return index->view(store->snapshot(), position, counters.nextId); }

  static Ids find(const IndexView& from, std::string_view text) {
    std::vector<const FieldName*> unknown;
    uint64_t skip = 0;
    return must(findRows(must(planQuery(must(parseQuery(text)), from, unknown)), from, 0, skip, 100));
  }

  std::string fetch(const IndexView& from, RowId id) const {
    std::string listed;
    must(entities->fetch(from.reader, from.position, Ids{id}, [&](std::string_view row) {
      listed = row;
      return true;
    }));
    return listed;
  }

  size_t storedKeys(std::string_view prefix) const {
    size_t count = 0;
    must(store->latest().scan(Space::kCoprocessor, prefixRange(prefix), StoreReader::Caching::kBypass,
                              [&](std::string_view, std::string_view) { return ++count > 0; }));
    return count;
  }

  TempDir folder;
  StoreEnvironment environment{8 << 20, 8 << 20, nullptr};
  ThreadPool pool{2};
  RowCache rows{8 << 20};
  PostingCache postings{8 << 20};
  FieldCache fields{1 << 20};
  std::unique_ptr<Store> store;
  std::unique_ptr<BitmapIndex> index;
  std::unique_ptr<EntityStore> entities;
  RowCounters counters;
  uint64_t position = 0;
  std::atomic<bool> cancelled = false;
};

TEST_F(BitmapIndexTest, ARestartCatchesUpWithRowsThatWereFlushedAheadOfIt) {
  for (const char* key : {"a", "b", "c"}) write(key, "SZ");
  flushIndex();
  write("a", "GZ");
  write("a", "BJ");
  write("b", std::nullopt);
  write("c", "GZ");
  write("c", "SZ");
  write("d", "SZ");
  must(store->flush());
  for (int restart = 0; restart < 2; ++restart) {
    open(Store::Mode::kOpen);
    EXPECT_EQ(find(view(), "city:SZ"), (Ids{2, 3}));
    EXPECT_EQ(find(view(), "city:GZ"), Ids{});
    EXPECT_EQ(find(view(), "NOT city:SZ"), Ids{0});
    EXPECT_EQ(must(verifyIndex(view(), cancelled)).rows, 3);
    flushIndex();
    must(store->flush());
  }
  EXPECT_EQ(storedKeys(kJournalPrefix), 0);
}

TEST_F(BitmapIndexTest, AnOldViewKeepsItsAnswersAndDoesNotSpoilTheCaches) {
  write("a", "SZ");
  const IndexView old = view();
  write("a", "GZ");
  write("b", "SZ");
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(find(old, "city:SZ"), Ids{0});
    EXPECT_TRUE(fetch(old, 0).ends_with("SZ"));
    EXPECT_EQ(find(view(), "city:SZ"), Ids{1});
    EXPECT_TRUE(fetch(view(), 0).ends_with("GZ"));
    flushIndex();
  }
}

TEST_F(BitmapIndexTest, EveryStageOfAFlushGivesTheSameAnswers) {
  write("a", "SZ");
  write("b", "GZ");
  EXPECT_EQ(find(view(), "city:SZ"), Ids{0});
  write("b", "SZ");
  index->preFlush(position);
  write("a", "GZ");
  const IndexView frozen = view();
  must(index->flush(*store));
  const IndexView written = view();
  index->postFlush();
  for (const IndexView& stage : {view(), written, frozen}) {
    EXPECT_EQ(find(stage, "city:SZ"), Ids{1});
    EXPECT_EQ(find(stage, "city:GZ"), Ids{0});
    EXPECT_EQ(must(verifyIndex(stage, cancelled)).rows, 2);
  }
}

TEST_F(BitmapIndexTest, ALongQueryHoldsARepeatedPostingOnceWhenAFlushHasPassedItsView) {
  write("a", "SZ");
  write("b", "GZ");
  const IndexView old = view();
  flushIndex();
  std::string text = "city:GZ";
  for (int i = 0; i < 100; ++i) text += " OR city:SZ";
  std::vector<const FieldName*> unknown;
  const Plan plan = must(planQuery(must(parseQuery(text)), old, unknown));
  const Step step = must(Step::bind(plan, old, 0));
  ASSERT_EQ(step.include.size(), 101);
  EXPECT_EQ(step.include.back().posting.use_count(), 100);
  EXPECT_EQ(countMatches(step), 2);
}

TEST_F(BitmapIndexTest, CompactionDropsEmptyPostings) {
  for (const std::optional<std::string_view> city : {std::optional<std::string_view>("SZ"), {"GZ"}, {}}) {
    write("a", city);
    flushIndex();
    must(store->flush());
  }
  EXPECT_EQ(storedKeys(kPostingPrefix), 4);
  must(store->compact(cancelled));
  EXPECT_EQ(storedKeys(kPostingPrefix), 0);
}

TEST_F(BitmapIndexTest, VerifyNoticesAMissingPosting) {
  write("a", "SZ");
  flushIndex();
  PostingKeyBuilder keys(0);
  keys.setColumn("d", "city");
  Batch batch(*store);
  batch.remove(Space::kCoprocessor, keys.term(TermKind::kValue, "SZ"));
  must(store->write(batch));
  EXPECT_TRUE(failsWith(verifyIndex(view(), cancelled).status(), absl::StatusCode::kDataLoss,
                        "2 terms in the index"));
}

}  // namespace
}  // namespace lemon

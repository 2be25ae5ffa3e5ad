#include <random>

#include "model/layout.h"
#include "region/key_runs.h"
#include "shard/test_shard.h"

namespace lemon {
namespace {

// Drives a change of rules one log entry at a time.
class IndexBuildTest : public ShardFixture {
 protected:
  static constexpr int kRows = 15'000;

  IndexBuildTest() {
    for (int i = 0; i < kRows; ++i)
      model[std::to_string(100'000 + i)] = fmt::format("{},{}", i % 10, 100 + i);
    must(apply(*shard, writeEntry(model)));
  }

  // Asks for column q as a list of ints or, with `repairs`, for everything anew.
  void begin(bool repairs = false) {
    schema.set_version(schema.version() + 1);
    schema.mutable_next_rules()->set_repair(repairs);
    if (!repairs) {
      wire::IndexRule& rule = *schema.mutable_next_rules()->add_rules();
      rule.set_qualifier("q");
      rule.set_extractor(wire::IndexRule::LIST);
      rule.set_separator(",");
      rule.set_type(wire::IndexRule::INT);
    }
    tellSchema(*shard);
  }

  void finish(const std::vector<Shard*>& shards) {
    *schema.mutable_schema()->mutable_rules() = schema.next_rules().rules();
    schema.clear_next_rules();
    schema.set_version(schema.version() + 1);
    schema.set_rules_version(schema.rules_version() + 1);
    for (Shard* each : shards) {
      while (each->view()->identity()->isBuildingIndex) step(*each);
      tellSchema(*each);
    }
  }

  void tellSchema(Shard& target) const {
    wire::LogEntry entry;
    *entry.mutable_set_schema() = schema;
    must(apply(target, entry));
  }

  void step(Shard& target) const {
    wire::LogEntry entry;
    entry.mutable_index_rows();
    must(apply(target, entry));
  }

  void churn(Shard& target) {
    Rows rows;
    for (int i = 0; i < 500; ++i) {
      const std::string key = std::to_string(100'000 + random() % (kRows + 500));
      const std::array<std::string, 4> values = {"", "3", "4", fmt::format("3,{}", random() % 10)};
      if (contains(target.view()->identity()->range, key))
        rows[key] = model[key] = values[random() % values.size()];
    }
    must(apply(target, writeEntry(rows)));
  }

  // Keeps the rows and loses the memstores, as a crash does after RocksDB has flushed by itself.
  void crash() {
    must(shard->checkpoint(folder / "copy").status());
    shard.reset();
    std::filesystem::remove_all(pathOf(0));
    std::filesystem::rename(folder / "copy", pathOf(0));
    shard = open(0);
  }

  void expectRight(const Shard& target, bool isList) const {
    const auto view = target.view();
    Rows threes = model;
    std::erase_if(threes, [&](const auto& row) {
      return !contains(view->identity()->range, row.first) ||
             !(isList ? row.second.starts_with('3') : row.second == "3");
    });
    EXPECT_EQ(find(*view, "q:3"), threes);
    EXPECT_EQ(find(*view, "q:{2 TO 4}"), threes);
    must(target.verify(*view).status());
  }

  size_t storedPostings() const {
    size_t count = 0;
    must(shard->view()->index().reader.scan(Space::kCoprocessor, prefixRange(kPostingPrefix),
                                            StoreReader::Caching::kBypass,
                                            [&](std::string_view, std::string_view) { return ++count > 0; }));
    return count;
  }

  std::mt19937 random{1};
  wire::VersionedSchema schema;
  Rows model;
};

TEST_F(IndexBuildTest, QueriesKeepTheOldRulesThroughWritesAndCrashesUntilTheSwitch) {
  begin();
  int steps = 0;
  for (; shard->view()->identity()->isBuildingIndex; ++steps) {
    churn(*shard);
    step(*shard);
    churn(*shard);
    if (steps == 1) must(shard->flush().status());
    crash();
    expectRight(*shard, false);
  }
  EXPECT_EQ(steps, 4);
  const auto before = shard->view();
  finish({shard.get()});
  expectRight(*shard, true);
  EXPECT_LT(find(*before, "q:3").size(), find(*shard->view(), "q:3").size());
}

TEST_F(IndexBuildTest, TheChildrenOfASplitGoOnWithIt) {
  begin();
  step(*shard);
  wire::LogEntry split;
  split.mutable_split()->set_key("103000");
  split.mutable_split()->set_left_id(1);
  split.mutable_split()->set_right_id(2);
  churn(*shard);
  must(apply(*shard, split));
  const std::unique_ptr<Shard> left = open(1);
  const std::unique_ptr<Shard> right = open(2);
  churn(*right);
  finish({left.get(), right.get()});
  for (Shard* child : {left.get(), right.get()}) {
    expectRight(*child, true);
    must(child->removeOldTerms());
    must(child->purge());
    expectRight(*child, true);
  }
}

TEST_F(IndexBuildTest, TheOldGenerationLeavesTheStore) {
  must(shard->flush().status());
  const size_t postings = storedPostings();
  begin(true);
  finish({shard.get()});
  must(shard->flush().status());
  EXPECT_EQ(storedPostings(), 2 * postings - 1);
  const uint64_t bytesOfBoth = shard->diskBytes();
  crash();
  ASSERT_TRUE(shard->hasOldTerms());
  must(shard->removeOldTerms());
  EXPECT_EQ(storedPostings(), postings);
  EXPECT_LT(shard->diskBytes(), bytesOfBoth);
  reopen(shard);
  EXPECT_FALSE(shard->hasOldTerms());
  expectRight(*shard, false);
}

TEST_F(IndexBuildTest, ARepairMendsPostingsLiveRowsTheCatalogAndKeysById) {
  must(apply(*shard, writeEntry({{"100007", model["100007"] = ""}, {"100008", model["100008"] = "3"}})));
  must(shard->flush().status());
  shard.reset();
  {
    const auto store =
        must(Store::open(pathOf(0), Store::Mode::kOpen, resources.stores, std::make_shared<PostingMerger>()));
    Batch batch(*store);
    PostingKeyBuilder keys(0);
    std::vector<Change> wrong = {Change(1, 7, false), Change(1, 8, true)};
    batch.merge(Space::kCoprocessor, keys.liveRows(), DeltaEncoder().encode(wrong));
    keys.setColumn("d", "q");
    batch.merge(Space::kCoprocessor, keys.term(TermKind::kValue, "3"), DeltaEncoder().encode(wrong));
    batch.removeRange(Space::kCoprocessor, prefixRange(kCatalogPrefix));
    KeyRunWriter runs;
    runs.set(7, "100009");
    runs.set(8, "");
    must(runs.writeTo(batch, store->latest()));
    must(store->write(batch));
    must(store->flush());
  }
  shard = open(0);
  ASSERT_TRUE(absl::IsDataLoss(shard->verify(*shard->view()).status()));
  begin(true);
  finish({shard.get()});
  expectRight(*shard, false);
}

}  // namespace
}  // namespace lemon

#include "metadata/metadata_store.h"

#include <rocksdb/env.h>

#include <atomic>
#include <csignal>

#include "support/assertions.h"
#include "support/zookeeper.h"

namespace lemon {
namespace {

using namespace std::chrono_literals;
using absl::StatusCode;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;
using Store = std::shared_ptr<MetadataStore>;

Store openLocal(const TempDir& folder) {
  return must(openLocalMetadata(*rocksdb::Env::Default(), folder.path(), true));
}

Store connectTo(const TestZooKeeper& zooKeeper, std::chrono::milliseconds session = 20s) {
  return must(openZooKeeperMetadata(zooKeeper.address() + "/some/cluster", session));
}

void set(MetadataStore& store, const std::string& path, const std::optional<std::string>& value) {
  must(store.write(path, must(store.get(path)), value));
}

absl::Status addOne(std::optional<std::string>& value) {
  value = std::to_string(std::stoi(value.value_or("0")) + 1);
  return absl::OkStatus();
}

// `other_` is a second session of ZooKeeper, or the same local store.
class MetadataStoreTest : public testing::TestWithParam<std::string> {
 protected:
  MetadataStoreTest() {
    if (GetParam() == "Local") {
      store_ = other_ = openLocal(folder_);
    } else {
      store_ = connectTo(zooKeeper_.emplace());
      other_ = connectTo(*zooKeeper_);
    }
  }

  TempDir folder_;
  std::optional<TestZooKeeper> zooKeeper_;
  std::atomic<int> notices_ = 0;
  Store store_;
  Store other_;
};

INSTANTIATE_TEST_SUITE_P(Stores, MetadataStoreTest, testing::Values("Local", "ZooKeeper"),
                         [](const auto& test) { return test.param; });

TEST_P(MetadataStoreTest, KeepsAnyNameAndValueUpToTheLimit) {
  EXPECT_FALSE(must(store_->get("t/a")));
  EXPECT_THAT(must(store_->list("t")), IsEmpty());
  const std::map<std::string, std::string> values = {
      {"", "no name"},
      {"..", ""},
      {"%41", std::string("\0\xff", 2)},
      {"a/b \xff", "odd"},
      {"big", std::string(MetadataStore::kMaxRecordBytes, 'x')}};
  for (const auto& [name, value] : values) set(*other_, "t/" + name, value);
  set(*other_, "t2/a", "elsewhere");

  std::map<std::string, std::string> listed;
  for (const auto& [name, record] : must(store_->list("t"))) {
    listed[name] = record.value;
    EXPECT_EQ(must(store_->get("t/" + name))->version, record.version);
  }
  EXPECT_TRUE(listed == values);
  EXPECT_TRUE(
      failsWith(store_->write("t/huge", {}, values.at("big") + "x"), StatusCode::kOutOfRange, "t/huge"));
}

TEST_P(MetadataStoreTest, WritesOnlyOverWhatWasRead) {
  set(*store_, "t/a", "1");
  const std::optional<Record> first = must(store_->get("t/a"));
  EXPECT_TRUE(failsWith(store_->write("t/a", {}, "2"), StatusCode::kAborted, "t/a"));

  set(*other_, "t/a", std::nullopt);
  EXPECT_TRUE(absl::IsAborted(store_->write("t/a", first, "2")));
  must(store_->write("t/a", {}, std::nullopt));

  set(*other_, "t/a", "1");
  EXPECT_TRUE(absl::IsAborted(store_->write("t/a", first, "2")));
  EXPECT_TRUE(absl::IsAborted(store_->write("t/a", first, std::nullopt)));
  const std::optional<Record> second = must(store_->get("t/a"));
  EXPECT_GT(second->version, first->version);

  must(store_->write("t/a", second, "3"));
  EXPECT_TRUE(absl::IsAborted(other_->write("t/a", second, "4")));
  EXPECT_EQ(must(other_->get("t/a"))->value, "3");
}

TEST_P(MetadataStoreTest, NeverWritesOverARecordThatIsMadeAgainMeanwhile) {
  // Each record is taken once: by the one who made it, or by the thief.
  constexpr int kRounds = 200;
  std::atomic<bool> isDone = false;
  std::vector<int> taken;
  std::vector<int> stolen;
  const auto take = [](MetadataStore& store, std::vector<int>& into) {
    const std::optional<Record> record = must(store.get("t/a"));
    if (record && store.write("t/a", record, std::nullopt).ok()) into.push_back(std::stoi(record->value));
  };
  std::thread thief([&] {
    while (!isDone) take(*other_, stolen);
  });
  for (int round = 0; round < kRounds; ++round) {
    EXPECT_TRUE(store_->write("t/a", {}, std::to_string(round)).ok());
    take(*store_, taken);
  }
  isDone = true;
  thief.join();
  taken.insert(taken.end(), stolen.begin(), stolen.end());
  EXPECT_EQ(taken.size(), kRounds);
  EXPECT_EQ(std::set(taken.begin(), taken.end()).size(), kRounds);
}

TEST_P(MetadataStoreTest, LosesNoRacingUpdate) {
  {
    std::vector<std::jthread> threads;
    for (const Store& store : {store_, other_, store_, other_}) {
      threads.emplace_back([store] {
        for (int i = 0; i < 20; ++i) EXPECT_TRUE(updateRecord(*store, "t/n", addOne).ok());
      });
    }
  }
  const Record record = *must(store_->get("t/n"));
  EXPECT_EQ(record.value, "80");
  must(updateRecord(*store_, "t/n", [](auto&) { return absl::OkStatus(); }));
  EXPECT_TRUE(absl::IsNotFound(updateRecord(*store_, "t/n", [](auto& value) {
    value = "refused";
    return notFound("no");
  })));
  EXPECT_EQ(must(store_->get("t/n"))->version, record.version);
}

TEST_P(MetadataStoreTest, ListsEveryFinishedWriteAndTellsOfTheNext) {
  store_->setListener([&] { ++notices_; });
  const auto isNoticed = [&](const std::string& path, const std::optional<std::string>& value) {
    const int before = notices_;
    set(*other_, path, value);
    return eventually([&] { return notices_ > before; });
  };
  must(store_->get("u/a"));
  EXPECT_TRUE(isNoticed("u/a", "made"));
  for (const auto& [name, value] : std::vector<std::pair<std::string, std::optional<std::string>>>{
           {"a", "in a new folder"}, {"b", "made"}, {"a", "set"}, {"b", std::nullopt}}) {
    must(store_->list("t"));
    must(store_->list("t"));
    EXPECT_TRUE(isNoticed("t/" + name, value)) << name;
  }
  for (int i = 0; i < 50; ++i) {
    set(*other_, "t/a", std::to_string(i));
    ASSERT_EQ(must(store_->list("t")).at("a").value, std::to_string(i));
  }

  store_->setListener({});
  const int before = notices_;
  set(*other_, "t/a", "unheard");
  must(store_->list("t"));
  EXPECT_EQ(notices_, before);
}

TEST_P(MetadataStoreTest, HoldsARecordWithoutWritingItAgain) {
  EXPECT_TRUE(must(store_->hold("live/a", "1", false)));
  const int64_t version = must(other_->get("live/a"))->version;
  EXPECT_TRUE(must(store_->hold("live/a", "1", true)));
  EXPECT_EQ(must(other_->list("live")).at("a").version, version);
  EXPECT_TRUE(must(store_->hold("live/a", "2", false)));
  EXPECT_EQ(must(other_->get("live/a"))->value, "2");

  set(*store_, "live/b", "not held");
  EXPECT_FALSE(must(store_->hold("live/b", "1", false)));
  for (const char* path : {"live/a", "live/b", "live/c"}) must(store_->release(path));
  EXPECT_THAT(must(other_->list("live")), ElementsAre(Key("b")));
}

TEST(LocalStoreTest, KeepsRecordsAndVersionsButNothingHeld) {
  const TempDir folder;
  Store store = openLocal(folder);
  set(*store, "t/a", "kept");
  set(*store, "t/b", "removed");
  const int64_t version = must(store->get("t/b"))->version;
  set(*store, "t/b", std::nullopt);
  must(store->hold("t/c", "held", false));

  store.reset();
  store = openLocal(folder);
  EXPECT_THAT(must(store->list("t")), ElementsAre(Key("a")));
  EXPECT_EQ(must(store->get("t/a"))->value, "kept");
  set(*store, "t/b", "again");
  EXPECT_GT(must(store->get("t/b"))->version, version);
}

// Its first write reports an unknown outcome, and so does the read after it.
struct UnsureStore : MetadataStore {
  absl::StatusOr<std::optional<Record>> get(const std::string&) override {
    if (++reads == 2) return unavailable("cut off");
    return record;
  }
  absl::Status write(const std::string&, const std::optional<Record>&,
                     const std::optional<std::string>& value) override {
    if (++writes > 1 || firstWriteLands) record = {*value, writes};
    return writes == 1 ? unavailable("cut off") : absl::OkStatus();
  }
  absl::StatusOr<std::map<std::string, Record>> list(const std::string&) override {
    return unsupported("list");
  }
  absl::StatusOr<bool> hold(const std::string&, const std::string&, bool) override {
    return unsupported("hold");
  }
  absl::Status release(const std::string&) override { return unsupported("release"); }
  void setListener(std::function<void()>) override {}

  bool firstWriteLands = false;
  int reads = 0;
  int writes = 0;
  std::optional<Record> record;
};

TEST(UpdateRecordTest, ReadsBackAWriteOfUnknownOutcome) {
  for (const bool lands : {true, false}) {
    UnsureStore store;
    store.firstWriteLands = lands;
    must(updateRecord(store, "t/a", [](std::optional<std::string>& value) {
      value = "new";
      return absl::OkStatus();
    }));
    EXPECT_EQ(store.record->value, "new");
    EXPECT_EQ(store.writes, lands ? 1 : 2);
  }
}

TEST(ZooKeeperStoreTest, RefusesAMalformedAddress) {
  for (const char* address : {"", "127.0.0.1", ":1", "127.0.0.1:0", "127.0.0.1:65536", "127.0.0.1:x,/a"}) {
    EXPECT_TRUE(
        failsWith(openZooKeeperMetadata(address, 5s).status(), StatusCode::kInvalidArgument, "HOST:PORT"));
  }
  const ReservedPort port;
  for (const char* path : {"/", "/a/", "/a//b", "/a/..", "/a b"}) {
    EXPECT_FALSE(openZooKeeperMetadata(fmt::format("127.0.0.1:{}{}", port.number(), path), 5s).ok()) << path;
  }
}

TEST(ZooKeeperStoreTest, GivesARecordToOneHolderAtATime) {
  const TestZooKeeper zooKeeper;
  const Store first = connectTo(zooKeeper);
  Store second = connectTo(zooKeeper);
  EXPECT_TRUE(must(first->hold("m/master", "1", false)));
  EXPECT_FALSE(must(second->hold("m/master", "2", false)));
  EXPECT_TRUE(must(second->hold("m/master", "2", true)));
  must(first->release("m/master"));
  EXPECT_FALSE(must(first->hold("m/master", "1", false)));
  second.reset();
  EXPECT_TRUE(eventually([&] { return must(first->hold("m/master", "1", false)); }));
}

TEST(ZooKeeperStoreTest, FailsWhileZooKeeperIsDownAndThenGoesOn) {
  TestZooKeeper zooKeeper;
  std::atomic<int> notices = 0;
  const Store store = connectTo(zooKeeper);
  set(*store, "t/a", "1");
  must(store->hold("live/a", "1", false));
  must(store->list("t"));

  zooKeeper.stop();
  const Store late = connectTo(zooKeeper);
  EXPECT_TRUE(absl::IsUnavailable(store->list("t").status()));
  EXPECT_TRUE(absl::IsUnavailable(updateRecord(*late, "t/a", addOne)));
  store->setListener([&] { ++notices; });
  zooKeeper.start();
  EXPECT_TRUE(eventually([&] { return notices > 0 && late->get("t/a").ok(); }));
  must(updateRecord(*late, "t/a", addOne));
  EXPECT_EQ(must(store->list("t")).at("a").value, "2");
  EXPECT_FALSE(must(late->hold("live/a", "2", false)));
}

TEST(ZooKeeperStoreTest, FailsWhileZooKeeperIsFrozenAndReplacesAnExpiredSession) {
  TestZooKeeper zooKeeper;
  const Store patient = connectTo(zooKeeper);
  const Store store = connectTo(zooKeeper, 1s);
  Store closed = connectTo(zooKeeper);
  must(closed->list("live"));
  EXPECT_TRUE(eventually([&] { return store->hold("live/a", "1", false).ok(); }));

  // The session expires when ZooKeeper wakes, unless the client's next request gets in first.
  EXPECT_TRUE(eventually([&] {
    zooKeeper.process().signal(SIGSTOP);
    EXPECT_TRUE(absl::IsUnavailable(patient->write("t/a", {}, "1")));
    EXPECT_TRUE(absl::IsUnavailable(store->get("t/a").status()));
    closed.reset();
    zooKeeper.process().signal(SIGCONT);
    eventually([&] { return store->get("live/a").ok() && patient->get("live/a").ok(); });
    return !must(patient->get("live/a"));
  }));
  EXPECT_TRUE(eventually([&] { return store->hold("live/a", "1", false).value_or(false); }));
  EXPECT_TRUE(must(patient->get("live/a")));
}

}  // namespace
}  // namespace lemon

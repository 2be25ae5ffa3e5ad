#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include "coordinator/embedded_server.h"

namespace lemon {
namespace {

// The real file system, but files whose path holds some text cannot be created or synced while it says so.
class FailingFileSystem : public rocksdb::FileSystemWrapper {
 public:
  explicit FailingFileSystem(std::string part)
      : FileSystemWrapper(FileSystem::Default()), part_(std::move(part)) {}

  const char* Name() const override { return "failing"; }

  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    const bool isAffected = path.find(part_) != std::string::npos;
    if (isAffected && isFailing) return rocksdb::IOStatus::NoSpace(path);
    rocksdb::IOStatus status = target()->NewWritableFile(path, options, file, debug);
    if (isAffected && status.ok()) *file = std::make_unique<File>(std::move(*file), *this);
    return status;
  }

  std::atomic<bool> isFailing = false;
  std::atomic<int> syncs = 0;
  std::atomic<int> failingSync = 0;  // This one alone fails.

 private:
  struct File : rocksdb::FSWritableFileOwnerWrapper {
    File(std::unique_ptr<FSWritableFile> file, FailingFileSystem& owner)
        : FSWritableFileOwnerWrapper(std::move(file)), system(owner) {}

    rocksdb::IOStatus Sync(const rocksdb::IOOptions& options, rocksdb::IODebugContext* debug) override {
      if (++system.syncs == system.failingSync || system.isFailing) return rocksdb::IOStatus::NoSpace("sync");
      return target()->Sync(options, debug);
    }

    FailingFileSystem& system;
  };

  const std::string part_;
};

TEST(Recovery, AWriteIsAcknowledgedOnlyAfterItsLogIsSynced) {
  const auto files = std::make_shared<FailingFileSystem>("/log/");
  const std::unique_ptr<rocksdb::Env> env = rocksdb::NewCompositeEnv(files);
  EmbeddedServer server(64 << 20, env.get());
  const LemonTable table = server.createTable({"t"});
  table.put(rowOf("a", {{"q", "1"}}));
  const int syncs = files->syncs;
  table.put(rowOf("b", {{"q", "1"}}));
  EXPECT_EQ(files->syncs, syncs + 1);

  files->isFailing = true;
  for (const char* key : {"lost1", "lost2"}) {
    EXPECT_TRUE(
        throwsError([&] { table.put(rowOf(key, {{"q", "1"}})); }, ErrorCode::kUnavailable, "No space left"));
  }
  EXPECT_EQ(matches(table, "q:1"), (Keys{"a", "b"}));
  files->isFailing = false;
  table.put(rowOf("c", {{"q", "1"}}));
  server.restart();
  EXPECT_EQ(matches(table, "q:1"), (Keys{"a", "b", "c"}));
}

TEST(Recovery, NoBatchOfALoadPassesOneThatFailed) {
  const auto files = std::make_shared<FailingFileSystem>("/log/");
  const std::unique_ptr<rocksdb::Env> env = rocksdb::NewCompositeEnv(files);
  const EmbeddedServer server(64 << 20, env.get());
  for (int round = 0; round < 10; ++round) {
    const LemonTable table = server.createTable({fmt::format("t{}", round)});
    files->failingSync = files->syncs + 3 + round;
    BufferedWriter writer(server.connect(), table.getName(), 1);
    const auto load = [&] {
      for (int i = 0; i < 200; ++i) writer.put(rowOf(fmt::format("{:03}", i), {{"q", "1"}}));
      writer.flush();
    };
    ASSERT_TRUE(throwsError(load, ErrorCode::kUnavailable, "No space left"));
    table.remove(Delete("after all that was on its way"));
    EXPECT_EQ(table.count("*"), writer.getAcknowledged());
  }
}

TEST(Recovery, ATableThatCannotBeCreatedLeavesNothingBehind) {
  const auto files = std::make_shared<FailingFileSystem>("/shards/draft-");
  const std::unique_ptr<rocksdb::Env> env = rocksdb::NewCompositeEnv(files);
  EmbeddedServer server(64 << 20, env.get());
  files->isFailing = true;
  EXPECT_TRUE(throwsError([&] { server.createTable({"t"}, {4, 4}); }, ErrorCode::kUnavailable,
                          "cannot create table t"));
  EXPECT_TRUE(eventually([&] { return std::filesystem::is_empty(server.folder() / "shards"); }));
  files->isFailing = false;
  EXPECT_EQ(server.createTable({"t"}).count("*"), 0);
}

TEST(Recovery, AShardThatDoesNotOpenFailsItsQueriesAndNoOthers) {
  EmbeddedServer server;
  const LemonTable table = server.createTable({"t"}, {0, 2, {"m"}});
  const LemonTable other = server.createTable({"other"});
  table.put({rowOf("a", {{"q", "1"}}), rowOf("z", {{"q", "1"}})});
  server.stop();
  std::filesystem::rename(server.folder() / "shards/2", server.folder() / "moved");
  server.start();
  EXPECT_TRUE(throwsError([&] { table.count("q:1"); }, ErrorCode::kUnavailable, "shard 2"));
  EXPECT_TRUE(throwsError([&] { table.scanAsync({}).get(); }, ErrorCode::kUnavailable, "shard 2"));
  EXPECT_TRUE(table.get(Get("a")));
  EXPECT_EQ(other.count("*"), 0);
  EXPECT_THAT(server.admin().describeTable("t").shards[1].problem, testing::HasSubstr("did not open"));

  server.stop();
  std::filesystem::rename(server.folder() / "moved", server.folder() / "shards/2");
  server.start();
  EXPECT_EQ(table.count("q:1"), 2);
}

}  // namespace
}  // namespace lemon

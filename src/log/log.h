#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"

namespace rocksdb {
class Env;
class WritableFile;
}  // namespace rocksdb

namespace lemon {

struct LogRecord {
  uint64_t position;  // From 1, without gaps.
  uint64_t epoch;
  std::string_view payload;
};

// A shard's log: numbered entries in a folder of files. docs/storage-format.md has the layout. Thread-safe.
class Log {
 public:
  using Replay = absl::FunctionRef<absl::Status(const LogRecord&)>;

  // Replays the entries after `position`. A write that a crash cut short is dropped; other damage is an
  // error.
  static absl::StatusOr<std::unique_ptr<Log>> open(rocksdb::Env& env, const std::string& folder,
                                                   uint64_t position, Replay replay);
  ~Log();

  // Writes entries with one sync, and returns the position of the first. After a failure their positions
  // are used again; until then a restart may find them.
  absl::StatusOr<uint64_t> append(uint64_t epoch, std::span<const std::string> payloads);

  // Deletes the files that hold nothing after `position`.
  absl::Status trim(uint64_t position);

  uint64_t diskBytes() const;

 private:
  Log(rocksdb::Env& env, std::string folder, uint64_t position);

  std::string pathOf(uint64_t firstPosition) const;
  absl::Status replayFile(uint64_t firstPosition, uint64_t end, Replay replay);
  absl::Status startFile();
  absl::Status writeFrame(uint64_t epoch, std::span<const std::string> payloads);

  rocksdb::Env& env_;
  const std::string folder_;
  mutable std::mutex mutex_;  // Guards the rest.
  uint64_t lastPosition_;
  std::map<uint64_t, uint64_t> fileBytes_;       // By first position.
  std::unique_ptr<rocksdb::WritableFile> file_;  // The last of them, or null if the next append starts one.
};

}  // namespace lemon

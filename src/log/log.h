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
#include "log/log_record.h"

namespace rocksdb {
class Env;
class WritableFile;
}  // namespace rocksdb

namespace lemon {

// A shard's log: numbered entries in a folder of files. docs/storage-format.md has the layout. Thread-safe,
// with one writer at a time. Only a write waits for another's sync.
class Log {
 public:
  // The shard's store reaches up to `applied`. Entries up to there may be missing; later ones may not. A write
  // that a crash cut short is dropped, and other damage is an error. All that it finds is synced.
  static absl::StatusOr<std::unique_ptr<Log>> open(rocksdb::Env& env, const std::string& folder, LogPoint applied);
  ~Log();

  // The log holds the entries after base(), up to last(). With none, they are the same point.
  LogPoint base() const;
  LogPoint last() const;
  // base(), then the first entry of each later epoch.
  std::vector<LogPoint> epochStarts() const;

  // Writes consecutive entries with one sync. The first lies after base() and at most one after last().
  // They replace whatever the log held from that position on, and a crash leaves the log as it was, or cut at
  // that position, or with some or all of them. After a failure last() is the entry before them; a restart
  // may find the same as after a crash.
  absl::Status write(std::span<const LogRecord> records);

  // The entries from `first` to at most `last`, stopping once they have `bytes`; at least one. It reads little
  // more from disk than it returns. OutOfRange if `first` is not in the log.
  absl::StatusOr<std::vector<LogRecord>> read(uint64_t first, uint64_t last, size_t bytes) const;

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

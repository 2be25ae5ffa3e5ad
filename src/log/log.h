#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/status.h"
#include "log/log_file.h"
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
  // The shard's store reaches up to `applied`. Entries up to there may be missing; later ones may not. A
  // write that a crash cut short is dropped, and other damage is an error. All that it finds is synced.
  static absl::StatusOr<std::unique_ptr<Log>> open(rocksdb::Env& env, const std::string& folder,
                                                   LogPoint applied);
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

  // The entries from `first` to at most `last`, stopping once they have `bytes`; at least one. It reads
  // little more from disk than it returns. OutOfRange if `first` is not in the log.
  absl::StatusOr<std::vector<LogRecord>> read(uint64_t first, uint64_t last, size_t bytes) const;

  // Deletes the files that hold nothing after `position`.
  absl::Status trim(uint64_t position);

  uint64_t diskBytes() const;

 private:
  struct File {
    uint64_t number;  // Its name. Later files have higher ones.
    uint64_t base;    // The position before its first entry.
    uint64_t bytes;
    std::vector<LogExtent> entries;

    uint64_t last() const { return base + entries.size(); }
  };

  Log(rocksdb::Env& env, std::string folder, LogPoint base);

  std::string pathOf(uint64_t number) const;
  absl::Status load(LogPoint applied);
  absl::Status remove(uint64_t number);
  absl::Status startFile(LogPoint base);
  absl::Status writeFrame(std::span<const LogRecord> records);
  // Appends the entries at `extents`, of which the first is at `position`.
  absl::Status readFile(uint64_t number, uint64_t position, std::span<const LogExtent> extents,
                        std::vector<LogRecord>& records) const;

  // These need mutex_, and change nothing on disk.
  uint64_t lastPosition() const;
  LogPoint pointAt(uint64_t position) const;
  bool holds(LogPoint point) const;
  absl::Status checkFollows(std::span<const LogRecord> records) const;
  void addEntry(uint64_t epoch, LogExtent extent);
  // Makes the point the last. If the log does not hold it, nothing before it is kept either.
  void continueFrom(LogPoint point);

  rocksdb::Env& env_;
  const std::string folder_;

  // Lock order: trimMutex_, mutex_.
  std::mutex trimMutex_;
  mutable std::mutex mutex_;  // Guards the rest. While isWriting_, the last two are the writer's alone.
  std::deque<File> files_;
  std::vector<LogPoint> epochStarts_;
  std::vector<uint64_t> obsolete_;  // Files that are no part of the log, and may still be on disk.
  bool isWriting_ = false;
  uint64_t nextNumber_ = 1;
  std::unique_ptr<rocksdb::WritableFile> tail_;  // The last file, or null if the next write starts one.
};

}  // namespace lemon

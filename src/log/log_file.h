#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "log/log_record.h"

// The bytes of one file of a log. docs/storage-format.md has the layout.
namespace lemon {

// Where an entry lies in its file.
struct LogExtent {
  uint64_t offset;
  uint64_t payloadBytes;

  uint64_t end() const;
};

// `base` is the point before the file's first entry.
std::string encodeLogHeader(LogPoint base);

// The entries of one sync, to be written at `offset`. It appends their extents.
std::string encodeLogFrame(std::span<const LogRecord> records, uint64_t offset,
                           std::vector<LogExtent>& extents);

// The entry that `bytes` begin with, or none if it is damaged.
std::optional<LogRecord> decodeLogEntry(std::string_view bytes, uint64_t position);

struct LogFileContent {
  struct Entry {
    uint64_t epoch;
    LogExtent extent;
  };

  LogPoint base;
  std::vector<Entry> entries;  // Up to the first bad frame.
  absl::Status damage;         // Set if that frame is not a write that a crash cut short.
};

// None if a crash cut the header short.
absl::StatusOr<std::optional<LogFileContent>> parseLogFile(const std::string& path, std::string_view bytes);

}  // namespace lemon

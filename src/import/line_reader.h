#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace lemon {

// The lines of a text file or a pipe, in bounded memory: while (lines.next()) use(lines.line());
class LineReader {
 public:
  // A line is followed in memory by its line end, and by at least this many readable bytes in all.
  static constexpr size_t kPadding = 64;

  // Called at each read from the input, and several times a second while a pipe is silent.
  // False ends the reading with a kCancelled status.
  using Watcher = std::function<bool()>;

  // "-" is standard input. It drops a byte-order mark, and refuses UTF-16 and compressed files by name.
  static absl::StatusOr<std::unique_ptr<LineReader>> open(const std::string& path, Watcher watcher = {});

  LineReader(const LineReader&) = delete;
  ~LineReader();

  // False at the end, and at a failure, which status() tells apart.
  bool next();
  const absl::Status& status() const { return status_; }

  // Valid until next(). It lacks its LF, but keeps the CR of a CRLF.
  std::string_view line() const { return line_; }
  // Of the current line, from 1.
  uint64_t number() const { return number_; }
  // The bytes up to the end of the current line.
  uint64_t offset() const { return bytesRead_ - (end_ - start_); }

  // Makes next() give the current line again.
  void unread();
  // Passes over lines of any length, so that next() gives line `number` if it has not yet.
  void skipTo(uint64_t number);

  // The input as messages name it.
  const std::string& name() const { return name_; }
  // Nothing for a pipe.
  std::optional<uint64_t> fileSize() const { return fileSize_; }
  // Another reader of the same file, for a few of the lines that begin after `offset`.
  std::unique_ptr<LineReader> after(uint64_t offset) const;

 private:
  LineReader(int descriptor, std::string name, size_t readBytes);

  absl::Status inspectStart();
  std::string_view unconsumed() const { return std::string_view(buffer_).substr(start_, end_ - start_); }
  // Reads more. False at the end and at a failure.
  bool fill();
  bool awaitInput();

  const int descriptor_;
  const std::string name_;
  const size_t readBytes_;
  Watcher watcher_;
  std::optional<uint64_t> fileSize_;
  std::optional<uint64_t> origin_;  // Where reading began, if it leaves the descriptor's position alone.
  char lineEnd_ = '\n';

  std::string buffer_;
  size_t start_ = 0;  // The bytes from start_ to end_ are read but not yet given out.
  size_t end_ = 0;
  uint64_t bytesRead_ = 0;
  bool exhausted_ = false;

  std::string_view line_;
  uint64_t number_ = 0;
  absl::Status status_;
};

inline bool isBlank(std::string_view line) {
  return line.find_first_not_of(" \t\r") == std::string_view::npos;
}

// The same status, its message led by the file and the line.
absl::Status atLine(const absl::Status& status, const LineReader& lines, uint64_t line);

}  // namespace lemon

#include "import/line_reader.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <system_error>

#include "base/text.h"
#include "model/limits.h"

namespace lemon {
namespace {

using namespace std::string_view_literals;

constexpr size_t kReadBytes = size_t{256} << 10;
constexpr size_t kSampleReadBytes = size_t{4} << 10;
constexpr int kWatchMillis = 50;
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

struct Signature {
  std::string_view start;
  std::string_view advice;
};

constexpr std::array kSignatures = {
    Signature{"\xff\xfe\0\0"sv, "UTF-32: convert it with `iconv -f UTF-32 -t UTF-8`"},
    Signature{"\0\0\xfe\xff"sv, "UTF-32: convert it with `iconv -f UTF-32 -t UTF-8`"},
    Signature{"\xff\xfe", "UTF-16: convert it with `iconv -f UTF-16 -t UTF-8`"},
    Signature{"\xfe\xff", "UTF-16: convert it with `iconv -f UTF-16 -t UTF-8`"},
    Signature{"\x1f\x8b", "compressed with gzip: pipe it through `zcat`"},
    Signature{"\x28\xb5\x2f\xfd", "compressed with zstd: pipe it through `zstdcat`"},
    Signature{"\xfd\x37zXZ", "compressed with xz: pipe it through `xzcat`"},
    Signature{"PK\x03\x04", "a zip archive or a workbook: unpack it, or save it as CSV"},
};

absl::Status cannotRead(std::string_view name) {
  return invalidArgument("cannot read {}: {}", name, std::generic_category().message(errno));
}

}  // namespace

LineReader::LineReader(int descriptor, std::string name, size_t readBytes)
    : descriptor_(descriptor), name_(std::move(name)), readBytes_(readBytes) {}

LineReader::~LineReader() { close(descriptor_); }

absl::StatusOr<std::unique_ptr<LineReader>> LineReader::open(const std::string& path, Watcher watcher) {
  const std::string name = path == "-" ? "standard input" : escaped(path);
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return cannotRead(name);
  std::unique_ptr<LineReader> lines(new LineReader(descriptor, name, kReadBytes));
  lines->watcher_ = std::move(watcher);

  struct stat file{};
  if (fstat(descriptor, &file) != 0) return cannotRead(name);
  if (S_ISREG(file.st_mode)) lines->fileSize_ = file.st_size;
  // A larger pipe spares both ends most of their waits. A refusal costs only speed.
  if (S_ISFIFO(file.st_mode)) fcntl(descriptor, F_SETPIPE_SZ, 4 * kReadBytes);
  LEMON_RETURN_IF_ERROR(lines->inspectStart());
  return lines;
}

absl::Status LineReader::inspectStart() {
  while (end_ < kReadBytes && unconsumed().find('\n') == std::string_view::npos && fill()) {
  }
  LEMON_RETURN_IF_ERROR(status_);
  const std::string_view text = unconsumed();
  for (const Signature& signature : kSignatures) {
    if (text.starts_with(signature.start)) return invalidArgument("{} is {}", name_, signature.advice);
  }
  const std::string_view firstLine = text.substr(0, text.find('\n'));
  if (firstLine.find('\0') != std::string_view::npos) {
    return invalidArgument("{} has a NUL byte in its first line: it is UTF-16 or binary, not UTF-8 text",
                           name_);
  }
  if (text.starts_with(kByteOrderMark)) start_ = kByteOrderMark.size();
  // Spreadsheets on a Mac can end lines with CR alone.
  const size_t firstReturn = firstLine.find('\r');
  if (firstReturn != std::string_view::npos && !isBlank(firstLine.substr(firstReturn))) lineEnd_ = '\r';
  return absl::OkStatus();
}

bool LineReader::next() {
  size_t searched = 0;
  size_t length = 0;
  while ((length = unconsumed().find(lineEnd_, searched)) == std::string_view::npos) {
    searched = end_ - start_;
    if (searched > kMaxRequestBytes) break;
    if (fill()) continue;
    if (searched == 0 || !status_.ok()) return false;
    buffer_[end_++] = lineEnd_;
    ++bytesRead_;
  }
  if (length > kMaxRequestBytes) {
    status_ = limitExceeded("the line is longer than {} MiB, the limit of a request", kMaxRequestBytes >> 20);
    return false;
  }
  line_ = unconsumed().substr(0, length);
  start_ += length + 1;
  ++number_;
  return true;
}

void LineReader::unread() {
  start_ -= line_.size() + 1;
  --number_;
}

void LineReader::skipTo(uint64_t number) {
  for (bool insideLine = false; number_ + 1 < number;) {
    if (const size_t length = unconsumed().find(lineEnd_); length != std::string_view::npos) {
      start_ += length + 1;
      ++number_;
      insideLine = false;
      continue;
    }
    insideLine = insideLine || start_ != end_;
    start_ = end_;
    if (fill()) continue;
    if (insideLine) ++number_;
    return;
  }
}

std::unique_ptr<LineReader> LineReader::after(uint64_t offset) const {
  std::unique_ptr<LineReader> lines(new LineReader(dup(descriptor_), name_, kSampleReadBytes));
  lines->origin_ = offset;
  lines->lineEnd_ = lineEnd_;
  lines->skipTo(2);
  return lines;
}

bool LineReader::fill() {
  if (exhausted_ || !status_.ok()) return false;
  if (start_ != 0) {
    std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
    end_ -= std::exchange(start_, 0);
  }
  buffer_.resize(std::max(buffer_.size(), end_ + readBytes_ + kPadding));

  ssize_t count = 0;
  do {
    if (!awaitInput()) return false;
    count = origin_
                ? pread(descriptor_, &buffer_[end_], readBytes_, static_cast<off_t>(*origin_ + bytesRead_))
                : read(descriptor_, &buffer_[end_], readBytes_);
  } while (count < 0 && (errno == EINTR || errno == EAGAIN));
  if (count < 0) {
    status_ = cannotRead(name_);
    return false;
  }
  end_ += count;
  bytesRead_ += count;
  exhausted_ = count == 0;
  return !exhausted_;
}

// The watcher comes after the wait: Ctrl-C also ends a pipe's writer, whose half line is then not a last
// line.
bool LineReader::awaitInput() {
  for (bool ready = false; !ready;) {
    pollfd input{.fd = descriptor_, .events = POLLIN};
    ready = fileSize_ || origin_ || poll(&input, 1, kWatchMillis) > 0;
    if (watcher_ && !watcher_()) {
      status_ = absl::CancelledError("interrupted");
      return false;
    }
  }
  return true;
}

absl::Status atLine(const absl::Status& status, const LineReader& lines, uint64_t line) {
  return withContext(status, fmt::format("{}, line {}", lines.name(), line));
}

}  // namespace lemon

#include "log/log.h"

#include <absl/strings/numbers.h>
#include <rocksdb/env.h>

#include <optional>
#include <vector>

#include "base/coding.h"
#include "base/format_version.h"
#include "base/hash.h"
#include "region/files.h"
#include "region/rocks.h"

namespace lemon {
namespace {

constexpr std::string_view kMagic = "LEMONLOG";
constexpr uint32_t kFormatVersion = 1;
constexpr size_t kFileHeaderBytes = kMagic.size() + sizeof kFormatVersion;
constexpr size_t kFrameHeaderBytes = 5 * sizeof(uint64_t);
constexpr uint64_t kFullFileBytes = 32 << 20;
constexpr std::string_view kSuffix = ".log";

// The entries of one sync. A crash can therefore damage only a file's last frame.
struct Frame {
  uint64_t firstPosition;
  uint64_t epoch;
  std::string_view body;  // Sized payloads.
};

// Checksums are seeded by the frame's place, so that a frame within a user's value is never taken for one.
std::optional<Frame> readFrame(std::string_view file, size_t offset) {
  ByteReader reader(file.substr(offset));
  const auto firstPosition = reader.fixed<uint64_t>();
  const auto epoch = reader.fixed<uint64_t>();
  const auto bodyBytes = reader.fixed<uint64_t>();
  const auto bodyHash = reader.fixed<uint64_t>();
  const auto headerHash = reader.fixed<uint64_t>();
  const std::string_view body = reader.bytes(bodyBytes);
  if (!reader.ok() ||
      headerHash != hashBytes(file.substr(offset, kFrameHeaderBytes - sizeof headerHash), offset) ||
      bodyHash != hashBytes(body, offset)) {
    return std::nullopt;
  }
  return Frame{firstPosition, epoch, body};
}

bool hasFrameAfter(std::string_view file, size_t offset) {
  while (++offset < file.size()) {
    if (readFrame(file, offset)) return true;
  }
  return false;
}

rocksdb::EnvOptions fileOptions() {
  rocksdb::EnvOptions options;
  options.allow_fallocate = false;
  options.use_mmap_writes = false;
  return options;
}

}  // namespace

Log::Log(rocksdb::Env& env, std::string folder, uint64_t position)
    : env_(env), folder_(std::move(folder)), lastPosition_(position) {}

Log::~Log() = default;

absl::StatusOr<std::unique_ptr<Log>> Log::open(rocksdb::Env& env, const std::string& folder,
                                               uint64_t position, Replay replay) {
  std::unique_ptr<Log> log(new Log(env, folder, position));
  std::vector<std::string> names;
  LEMON_RETURN_IF_ERROR(fromRocks(env.GetChildren(folder, &names)));
  for (const std::string& name : names) {
    uint64_t first = 0;
    if (name.ends_with(kSuffix) && absl::SimpleAtoi(name.substr(0, name.size() - kSuffix.size()), &first)) {
      LEMON_RETURN_IF_ERROR(fromRocks(env.GetFileSize(log->pathOf(first), &log->fileBytes_[first])));
    }
  }
  for (auto file = log->fileBytes_.begin(); file != log->fileBytes_.end(); ++file) {
    // A file takes over from its first position on, whatever the one before it holds there.
    const uint64_t end = std::next(file) == log->fileBytes_.end() ? UINT64_MAX : std::next(file)->first;
    if (end <= position + 1) continue;
    LEMON_RETURN_IF_ERROR(log->replayFile(file->first, end, replay));
  }
  return log;
}

std::string Log::pathOf(uint64_t firstPosition) const {
  return fmt::format("{}/{:020}{}", folder_, firstPosition, kSuffix);
}

absl::Status Log::replayFile(uint64_t firstPosition, uint64_t end, Replay replay) {
  const std::string path = pathOf(firstPosition);
  if (firstPosition > lastPosition_ + 1) {
    return dataLoss("log entries {} to {} are damaged or missing, before {}", lastPosition_ + 1,
                    firstPosition - 1, path);
  }
  // The process may have died before it synced what is about to be applied.
  std::unique_ptr<rocksdb::WritableFile> reopened;
  LEMON_RETURN_IF_ERROR(fromRocks(env_.ReopenWritableFile(path, &reopened, fileOptions())));
  LEMON_RETURN_IF_ERROR(fromRocks(reopened->Sync()));
  std::string file;
  LEMON_RETURN_IF_ERROR(fromRocks(rocksdb::ReadFileToString(&env_, path, &file)));
  // The header is synced before any frame is written.
  if (file.size() <= kFileHeaderBytes) return absl::OkStatus();

  ByteReader header(file);
  if (header.bytes(kMagic.size()) != kMagic) return dataLoss("{} is not a LemonTable log", path);
  LEMON_RETURN_IF_ERROR(checkFormatVersion(path, header.fixed<uint32_t>(), kFormatVersion));
  size_t offset = kFileHeaderBytes;
  uint64_t position = firstPosition;
  while (position < end) {
    const std::optional<Frame> frame = readFrame(file, offset);
    if (!frame && !hasFrameAfter(file, offset)) break;
    if (!frame || frame->firstPosition != position) return dataLoss("{} is damaged at byte {}", path, offset);
    for (ByteReader body(frame->body); !body.empty() && position < end; ++position) {
      const std::string_view payload = body.sized();
      if (position <= lastPosition_) continue;
      LEMON_RETURN_IF_ERROR(replay({position, frame->epoch, payload}));
      lastPosition_ = position;
    }
    offset += kFrameHeaderBytes + frame->body.size();
  }
  return absl::OkStatus();
}

absl::StatusOr<uint64_t> Log::append(uint64_t epoch, std::span<const std::string> payloads) {
  const std::lock_guard lock(mutex_);
  absl::Status status;
  if (file_ == nullptr || fileBytes_.rbegin()->second >= kFullFileBytes) status = startFile();
  if (status.ok()) status = writeFrame(epoch, payloads);
  if (!status.ok()) {
    file_.reset();
    return status;
  }
  return std::exchange(lastPosition_, lastPosition_ + payloads.size()) + 1;
}

absl::Status Log::startFile() {
  LEMON_RETURN_IF_ERROR(fromRocks(env_.NewWritableFile(pathOf(lastPosition_ + 1), &file_, fileOptions())));
  fileBytes_[lastPosition_ + 1] = kFileHeaderBytes;
  std::string header(kMagic);
  appendFixed(header, kFormatVersion);
  LEMON_RETURN_IF_ERROR(fromRocks(file_->Append(header)));
  LEMON_RETURN_IF_ERROR(fromRocks(file_->Sync()));
  return syncFolder(env_, folder_);
}

absl::Status Log::writeFrame(uint64_t epoch, std::span<const std::string> payloads) {
  uint64_t& offset = fileBytes_.rbegin()->second;
  std::string frame(kFrameHeaderBytes, 0);
  for (const std::string& payload : payloads) appendSized(frame, payload);
  std::string header;
  appendFixed(header, lastPosition_ + 1);
  appendFixed(header, epoch);
  appendFixed<uint64_t>(header, frame.size() - kFrameHeaderBytes);
  appendFixed(header, hashBytes(std::string_view(frame).substr(kFrameHeaderBytes), offset));
  appendFixed(header, hashBytes(header, offset));
  std::ranges::copy(header, frame.begin());

  offset += frame.size();
  LEMON_RETURN_IF_ERROR(fromRocks(file_->Append(frame)));
  return fromRocks(file_->Sync());
}

absl::Status Log::trim(uint64_t position) {
  std::vector<std::string> paths;
  {
    const std::lock_guard lock(mutex_);
    while (!fileBytes_.empty()) {
      const auto file = fileBytes_.begin();
      const uint64_t last = fileBytes_.size() == 1 ? lastPosition_ : std::next(file)->first - 1;
      // A file with no entry yet has the name that the next append will use.
      if (last > position || file->first > lastPosition_) break;
      paths.push_back(pathOf(file->first));
      fileBytes_.erase(file);
    }
    if (fileBytes_.empty()) file_.reset();
  }
  for (const std::string& path : paths) LEMON_RETURN_IF_ERROR(fromRocks(env_.DeleteFile(path)));
  return absl::OkStatus();
}

uint64_t Log::diskBytes() const {
  const std::lock_guard lock(mutex_);
  uint64_t bytes = 0;
  for (const auto& file : fileBytes_) bytes += file.second;
  return bytes;
}

}  // namespace lemon

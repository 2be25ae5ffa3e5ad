#include "import/batch_reader.h"

#include <algorithm>
#include <utility>

#include "import/counted.h"
#include "model/limits.h"

namespace lemon {

BatchReader::BatchReader(InputOptions options, std::vector<std::string> families,
                         const std::atomic<bool>& cancelled)
    : options_(std::move(options)), cancelled_(cancelled), packer_(options_, std::move(families)) {}

absl::Status BatchReader::open() {
  LEMON_ASSIGN_OR_RETURN(lines_, LineReader::open(options_.path, [this] { return watch(); }));
  LEMON_ASSIGN_OR_RETURN(rows_, openRowReader(*lines_, options_));
  lines_->skipTo(options_.fromLine);
  LEMON_RETURN_IF_ERROR(lines_->status());
  if (lines_->number() + 1 < options_.fromLine) {
    return invalidArgument("{} has only {}, so there is no going on from line {}", lines_->name(),
                           counted(lines_->number(), "line"), options_.fromLine);
  }
  position_ = {.nextLine = options_.fromLine, .offset = lines_->offset()};
  return absl::OkStatus();
}

// A probe that lands inside a quoted CSV field tries the next lines. A false row only makes a split less
// even.
std::vector<std::string> BatchReader::sampleKeys(size_t count) {
  constexpr int kTriesPerProbe = 8;
  const uint64_t start = position_.offset;
  const uint64_t span = *fileSize() - std::min(start, *fileSize());
  std::vector<std::string> keys;
  InputRow row;
  for (uint64_t probe = 0, readUpTo = 0; probe < count && !cancelled_; ++probe) {
    const uint64_t offset = start + span / count * probe;
    if (offset + 1 < readUpTo) continue;
    const std::unique_ptr<LineReader> lines = lines_->after(offset);
    // Probes that fall in one long line would all find the same row.
    readUpTo = offset + lines->offset();
    bool isRow = false;
    for (int tries = 0; tries < kTriesPerProbe && !isRow; ++tries)
      isRow = rows_->next(*lines, row).value_or(false);
    if (!isRow) continue;
    const auto key = std::ranges::find(row.fields, options_.keyName(), &InputField::name);
    if (key != row.fields.end() && checkKey(key->value).ok()) keys.emplace_back(key->value);
  }
  return keys;
}

absl::Status BatchReader::read(const BatchLimits& firstBatch, Sink sink) {
  limits_ = firstBatch;
  sink_ = std::move(sink);
  absl::Status status = readRows();
  if (status.code() != misreadSoFar.code || handedOver_) handOver(false);
  return status;
}

absl::Status BatchReader::readRows() {
  InputRow row;
  while (sinkIsOpen_) {
    const absl::StatusOr<bool> isRow = rows_->next(*lines_, row);
    position_.nextLine = row.line;
    if (absl::IsCancelled(isRow.status())) return isRow.status();
    if (!isRow.ok()) return atLine(isRow.status(), *lines_, row.line);
    if (!*isRow) return absl::OkStatus();
    if (const absl::Status status = add(row); !status.ok()) return atLine(status, *lines_, row.line);
  }
  return absl::CancelledError("interrupted");
}

absl::Status BatchReader::add(const InputRow& row) {
  const size_t before = batch_.size();
  LEMON_ASSIGN_OR_RETURN(const bool packed, packer_.pack(row, batch_));
  if (before != 0 && batch_.size() > kMaxRequestBytes / 2) {
    // The row may need a whole request to itself.
    std::string mutation = batch_.substr(before);
    batch_.resize(before);
    handOver(true);
    batch_ = std::move(mutation);
  }
  if (packed) {
    if (before == 0) batchBegan_ = std::chrono::steady_clock::now();
    ++position_.rows;
  } else if (position_.emptyRows++ == 0) {
    position_.firstEmptyLine = row.line;
  }
  position_.nextLine = lines_->number() + 1;
  position_.offset = lines_->offset();
  if (batch_.size() >= limits_.bytes) handOver(true);
  return absl::OkStatus();
}

void BatchReader::handOver(bool isFull) {
  const InputTraits traits{packer_.keyColumn(), packer_.keySeed(), packer_.strayFamilyName()};
  sinkIsOpen_ = sinkIsOpen_ && sink_({std::exchange(batch_, {}), position_, traits, isFull});
  handedOver_ = true;
  limits_ = {};
  if (isFull) batch_.reserve(limits_.bytes + limits_.bytes / 16);
}

bool BatchReader::watch() {
  if (!batch_.empty() && !fileSize() && std::chrono::steady_clock::now() - batchBegan_ > limits_.wait) {
    handOver(false);
  }
  return sinkIsOpen_ && !cancelled_;
}

}  // namespace lemon

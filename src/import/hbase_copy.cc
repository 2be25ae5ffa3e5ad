#include "import/hbase_copy.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <lemon/buffered_writer.h>
#include <lemon/error.h>

#include <algorithm>
#include <deque>
#include <thread>

#include "base/text.h"
#include "model/layout.h"
#include "model/schema.h"

namespace lemon {
namespace {

// With one more cell of the largest size, a put is still within the limit of a request.
constexpr size_t kPutBytes = size_t{8} << 20;

// Writes rows, and says how far they are acknowledged.
class RowWriter {
 public:
  struct Page {
    uint64_t puts = 0;  // Up to its end, from the first page on.
    uint64_t rows = 0;
    uint64_t cells = 0;
    uint64_t bytes = 0;
    std::string lastKey;
  };

  RowWriter(const Connection& connection, const std::string& table) : writer_(connection, table) {}

  void write(const std::vector<SourceRow>& rows) {
    Page page;
    for (const SourceRow& row : rows) {
      if (row.key != lastKey_) ++page.rows;
      lastKey_ = row.key;
      page.cells += row.cells.size();
      for (auto cell = row.cells.begin(); cell != row.cells.end(); ++puts_) {
        Put put(row.key);
        size_t bytes = row.key.size();
        for (; cell != row.cells.end() && bytes < kPutBytes; ++cell) {
          put.addColumn(cell->family, cell->qualifier, cell->value, cell->timestamp);
          bytes += sizeOf(*cell);
        }
        writer_.put(put);
        page.bytes += bytes;
      }
    }
    page.puts = puts_;
    page.lastKey = lastKey_;
    pages_.push_back(std::move(page));
  }

  void flush() { writer_.flush(); }

  std::optional<Page> takeAcknowledged() {
    if (pages_.empty() || pages_.front().puts > writer_.getAcknowledged()) return std::nullopt;
    Page page = std::move(pages_.front());
    pages_.pop_front();
    return page;
  }

 private:
  BufferedWriter writer_;
  uint64_t puts_ = 0;
  std::string lastKey_;
  std::deque<Page> pages_;
};

absl::Status catchingErrors(const std::function<absl::Status()>& work) {
  try {
    return work();
  } catch (const Error& error) {
    return absl::UnknownError(error.what());
  }
}

std::optional<std::string> fromHex(const std::string& digits) {
  if (digits.size() % 2 != 0 || !std::ranges::all_of(digits, absl::ascii_isxdigit)) return std::nullopt;
  return absl::HexStringToBytes(digits);
}

}  // namespace

std::string encodeRanges(const std::vector<KeyRange>& ranges) {
  std::string word;
  for (const auto& [start, end] : ranges) {
    word += fmt::format("{}{}:{}", word.empty() ? "" : ",", absl::BytesToHexString(start),
                        absl::BytesToHexString(end));
  }
  return word;
}

absl::StatusOr<std::vector<KeyRange>> decodeRanges(std::string_view word) {
  std::vector<KeyRange> ranges;
  for (const absl::string_view item : absl::StrSplit(absl::string_view(word.data(), word.size()), ',')) {
    const std::vector<std::string> bounds = absl::StrSplit(item, ':');
    const std::optional<std::string> start = fromHex(bounds.front());
    const std::optional<std::string> end = fromHex(bounds.back());
    if (bounds.size() != 2 || !start || !end || !isBeforeEnd(*start, ranges.emplace_back(*start, *end))) {
      return invalidArgument("{} is not what a copy printed: expected START:END,... in hexadecimal",
                             quotedBriefly(word));
    }
  }
  return ranges;
}

absl::Status checkHoldsCopy(const TableSchema& target, const TableSchema& source) {
  for (const ColumnFamily& family : source.families) {
    LEMON_RETURN_IF_ERROR(checkFamily(target, family.name));
    const ColumnFamily& ours = *findFamily(target, family.name);
    if (ours.maxVersions < family.maxVersions) {
      return invalidArgument("family {} of table {} keeps fewer versions than the source's {}",
                             quotedBriefly(family.name), target.name, family.maxVersions);
    }
    if (ours.timeToLive != 0 && (family.timeToLive == 0 || ours.timeToLive < family.timeToLive)) {
      return invalidArgument("family {} of table {} has a shorter time to live than the source's",
                             quotedBriefly(family.name), target.name);
    }
  }
  return absl::OkStatus();
}

HbaseCopy::HbaseCopy(Connection connection, std::string table, HbaseSource source,
                     const std::vector<KeyRange>& ranges, size_t connections, std::atomic<bool>& cancelled)
    : connection_(std::move(connection)),
      table_(std::move(table)),
      source_(std::move(source)),
      connections_(connections),
      cancelled_(cancelled) {
  std::ranges::move(cutAtRegions(ranges), std::back_inserter(parts_));
}

std::vector<KeyRange> HbaseCopy::cutAtRegions(const std::vector<KeyRange>& ranges) const {
  std::vector<KeyRange> parts;
  for (const KeyRange& range : ranges) {
    parts.push_back(range);
    for (auto key = std::ranges::upper_bound(source_.splitKeys, range.start);
         key != source_.splitKeys.end() && isBeforeEnd(*key, range); ++key) {
      parts.back().end = *key;
      parts.push_back({*key, range.end});
    }
  }
  return parts;
}

CopyProgress HbaseCopy::progress() const {
  const std::lock_guard lock(mutex_);
  CopyProgress progress = progress_;
  for (const std::optional<KeyRange>& part : parts_) {
    if (!part) continue;
    if (!progress.left.empty() && !part->start.empty() && progress.left.back().end == part->start) {
      progress.left.back().end = part->end;
    } else {
      progress.left.push_back(*part);
    }
  }
  return progress;
}

absl::Status HbaseCopy::inParallel(size_t count, const std::function<absl::Status(size_t)>& work) {
  std::atomic<size_t> next = 0;
  absl::Status failure;
  const auto takeTurns = [&] {
    for (size_t turn = next++; turn < count; turn = next++) {
      const absl::Status status = catchingErrors([&] { return work(turn); });
      if (status.ok()) continue;
      const std::lock_guard lock(mutex_);
      failure.Update(status);
      cancelled_ = true;
      return;
    }
  };
  std::vector<std::jthread> threads(std::min(connections_, count));
  for (std::jthread& thread : threads) thread = std::jthread(takeTurns);
  threads.clear();
  return failure;
}

absl::Status HbaseCopy::copy() {
  return inParallel(parts_.size(), [this](size_t part) { return copyPart(part); });
}

// Only this thread changes the part, so it may read it without the lock.
absl::Status HbaseCopy::copyPart(size_t part) {
  HbaseScan scan(source_, *parts_[part], cancelled_);
  RowWriter writer(connection_, table_);
  const auto noteAcknowledged = [&] {
    while (std::optional<RowWriter::Page> page = writer.takeAcknowledged()) {
      const std::lock_guard lock(mutex_);
      progress_.rows += page->rows;
      progress_.cells += page->cells;
      progress_.bytes += page->bytes;
      parts_[part]->start = std::move(page->lastKey);
    }
  };
  absl::Status status = catchingErrors([&] {
    while (true) {
      LEMON_ASSIGN_OR_RETURN(const std::vector<SourceRow> rows, scan.next());
      if (rows.empty()) return absl::OkStatus();
      writer.write(rows);
      noteAcknowledged();
    }
  });
  status.Update(catchingErrors([&] {
    writer.flush();
    return absl::OkStatus();
  }));
  noteAcknowledged();
  const std::lock_guard lock(mutex_);
  if (status.ok()) parts_[part].reset();
  return status;
}

absl::Status HbaseCopy::compare() {
  const std::vector<KeyRange> regions = cutAtRegions({KeyRange()});
  const LemonTable copy(connection_, table_);
  return inParallel(regions.size(), [&](size_t region) {
    return compareRange(source_, copy, regions[region], cancelled_, [this](const Comparison& more) {
      const std::lock_guard lock(mutex_);
      progress_.comparison.add(more);
    });
  });
}

}  // namespace lemon

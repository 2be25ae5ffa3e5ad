#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "import/line_reader.h"
#include "import/row_packer.h"
#include "import/row_reader.h"

namespace lemon {

// A place between two rows of a file, with totals from where the import began.
struct InputPosition {
  uint64_t nextLine = 1;
  uint64_t offset = 0;
  uint64_t rows = 0;
  uint64_t emptyRows = 0;  // With nothing to store, and not among `rows`.
  uint64_t firstEmptyLine = 0;
};

// What the rows so far have shown about a file.
struct InputTraits {
  std::optional<std::string> keyColumn;
  std::optional<uint64_t> keySeed;
  std::string strayFamilyName;  // A name such as `a:b` whose `a` is no family of the table.
};

struct InputBatch {
  std::string mutations;  // May be empty.
  InputPosition end;
  InputTraits traits;
  bool isFull = false;  // Otherwise the input has paused or ended.
};

// A batch is handed over when it has this many bytes, or has waited this long for more.
struct BatchLimits {
  size_t bytes = size_t{1} << 20;
  std::chrono::milliseconds wait{200};
};

// Reads a file into batches of packed mutations, in the file's order.
class BatchReader {
 public:
  // Takes a batch. False stops the reading.
  using Sink = std::function<bool(InputBatch)>;

  // Once `cancelled` is set, calls end soon with a kCancelled status.
  BatchReader(InputOptions options, std::vector<std::string> families, const std::atomic<bool>& cancelled);

  // Reads up to the first row. It comes before the other calls.
  absl::Status open();

  // Nothing for a pipe.
  std::optional<uint64_t> fileSize() const { return lines_->fileSize(); }
  // The keys of up to `count` rows from all over a file, which cannot be a pipe.
  std::vector<std::string> sampleKeys(size_t count);

  // Hands over every row before the end or the failure. The last batch ends at that place.
  // There is no batch at all if the first turns out to be misread.
  absl::Status read(const BatchLimits& firstBatch, Sink sink);

 private:
  absl::Status readRows();
  absl::Status add(const InputRow& row);
  void handOver(bool isFull);
  bool watch();

  const InputOptions options_;
  const std::atomic<bool>& cancelled_;
  std::unique_ptr<LineReader> lines_;
  std::unique_ptr<RowReader> rows_;
  RowPacker packer_;

  Sink sink_;
  bool sinkIsOpen_ = true;
  bool handedOver_ = false;
  BatchLimits limits_;
  std::string batch_;
  std::chrono::steady_clock::time_point batchBegan_;
  InputPosition position_;  // After the last row of batch_.
};

}  // namespace lemon

#pragma once

#include <lemon/connection.h>
#include <lemon/schema.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/channel.h"
#include "base/status.h"
#include "import/batch_reader.h"

namespace lemon {

struct ImportOptions {
  InputOptions input;
  // But for the table's name, these matter only if there is no such table yet.
  TableSchema schema;
  TableLayout layout;
};

struct ImportProgress {
  bool hasTable = false;  // Until it has, the import has changed nothing.
  bool createdTable = false;
  std::optional<uint64_t> fileSize;
  InputTraits traits;
  InputPosition stored;   // All before it is on the server's disk.
  uint64_t rowsSent = 0;  // Those past `stored` may be stored too.
};

// Loads one file into one table, which it creates if need be. One thread parses while another sends.
class Importer {
 public:
  // Once `cancelled` is set, run() stores what it has read and ends with a kCancelled status.
  // run() also sets it, to stop its own threads.
  Importer(Connection connection, ImportOptions options, std::atomic<bool>& cancelled);

  // Call it once. After a failure, progress() says where to go on.
  absl::Status run();

  // Safe to call from any thread.
  ImportProgress progress() const;

 private:
  // Gives the schema its families, and says whether they are those of a table that exists.
  absl::StatusOr<bool> findTable();
  absl::Status load(BatchReader& reader, bool tableExists);
  absl::Status createTable(std::vector<std::string> keySample, size_t regions);
  absl::Status send(InputBatch first, Channel<InputBatch>& rest);

  template <typename Change>
  void report(const Change& change) {
    const std::lock_guard lock(mutex_);
    change(progress_);
  }

  const Connection connection_;
  ImportOptions options_;
  std::atomic<bool>& cancelled_;

  mutable std::mutex mutex_;  // Guards progress_.
  ImportProgress progress_;
};

}  // namespace lemon

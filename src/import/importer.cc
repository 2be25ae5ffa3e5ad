#include "import/importer.h"

#include <absl/cleanup/cleanup.h>
#include <lemon/admin.h>
#include <lemon/error.h>

#include <algorithm>
#include <deque>
#include <future>

#include "client/load_stream.h"
#include "import/split_keys.h"
#include "model/layout.h"
#include "model/schema.h"

namespace lemon {
namespace {

constexpr size_t kQueuedBatches = 2;
constexpr size_t kSamplesPerRegion = 256;
constexpr size_t kFewestSamples = 2048;
constexpr size_t kMostSamples = 100'000;

// A first batch that split keys are taken from.
constexpr BatchLimits kSampleBatch{.bytes = size_t{8} << 20, .wait = std::chrono::seconds(2)};

// The number of regions that need split keys from the data, or 0.
size_t regionsToSplit(const TableLayout& layout) {
  const size_t regions = layout.regions != 0 ? layout.regions : layout.shards;
  return layout.splitKeys.empty() && regions > 1 ? regions : 0;
}

absl::Status failureOf(const Error& error) { return absl::UnknownError(error.what()); }

}  // namespace

Importer::Importer(Connection connection, ImportOptions options, std::atomic<bool>& cancelled)
    : connection_(std::move(connection)), options_(std::move(options)), cancelled_(cancelled) {
  progress_.stored.nextLine = options_.input.fromLine;
  progress_.traits = {options_.input.keyColumn, options_.input.keySeed};
}

ImportProgress Importer::progress() const {
  const std::lock_guard lock(mutex_);
  return progress_;
}

absl::Status Importer::run() {
  LEMON_ASSIGN_OR_RETURN(const bool tableExists, findTable());
  BatchReader reader(options_.input, familyNames(options_.schema), cancelled_);
  LEMON_RETURN_IF_ERROR(reader.open());
  report([&](ImportProgress& progress) {
    progress.hasTable = tableExists;
    progress.fileSize = reader.fileSize();
  });
  return load(reader, tableExists);
}

absl::StatusOr<bool> Importer::findTable() {
  try {
    options_.schema = Admin(connection_).describeTable(options_.schema.name).schema;
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kNotFound) return failureOf(error);
  }
  LEMON_ASSIGN_OR_RETURN(options_.schema, completeSchema(options_.schema));
  LEMON_RETURN_IF_ERROR(planShards(options_.layout).status());
  return false;
}

absl::Status Importer::load(BatchReader& reader, bool tableExists) {
  const size_t regions = tableExists ? 0 : regionsToSplit(options_.layout);
  const bool probesFile = regions != 0 && reader.fileSize() > kSampleBatch.bytes / 2;
  const bool samplesBatch = regions != 0 && !probesFile;
  std::vector<std::string> keys;
  if (probesFile)
    keys = reader.sampleKeys(std::clamp(regions * kSamplesPerRegion, kFewestSamples, kMostSamples));

  Channel<InputBatch> batches(kQueuedBatches);
  const std::shared_future<absl::Status> reading = std::async(std::launch::async, [&] {
    const absl::Cleanup closer = [&] { batches.close(); };
    return reader.read(samplesBatch ? kSampleBatch : BatchLimits(),
                       [&](InputBatch batch) { return batches.push(std::move(batch)); });
  });
  const absl::Cleanup stopReading = [&] {
    cancelled_ = true;
    batches.close();
  };

  std::optional<InputBatch> first = batches.pop();
  if (!first) return reading.get();
  if (!tableExists) {
    // Only a last batch can be empty. A file that gave no row and failed leaves no table behind.
    if (first->mutations.empty()) LEMON_RETURN_IF_ERROR(reading.get());
    if (samplesBatch) keys = keysOfBatch(first->mutations);
    // The default split keys suit made-up keys exactly.
    if (first->traits.keySeed) keys.clear();
    LEMON_RETURN_IF_ERROR(createTable(std::move(keys), regions));
  }
  LEMON_RETURN_IF_ERROR(send(*std::move(first), batches));
  return reading.get();
}

absl::Status Importer::createTable(std::vector<std::string> keySample, size_t regions) {
  if (regions != 0) options_.layout.splitKeys = chooseSplitKeys(std::move(keySample), regions);
  bool created = true;
  try {
    Admin(connection_).createTable(options_.schema, options_.layout);
  } catch (const Error& error) {
    // Imports that start together may all set out to create it.
    if (error.code() != ErrorCode::kAlreadyExists) return failureOf(error);
    const std::vector<std::string> assumedFamilies = familyNames(options_.schema);
    LEMON_ASSIGN_OR_RETURN(const bool exists, findTable());
    if (!exists || familyNames(options_.schema) != assumedFamilies) return failureOf(error);
    created = false;
  }
  report([&](ImportProgress& progress) {
    progress.hasTable = true;
    progress.createdTable = created;
  });
  return absl::OkStatus();
}

absl::Status Importer::send(InputBatch first, Channel<InputBatch>& rest) {
  LoadStream stream(connection_, options_.schema.name);
  std::deque<InputPosition> unacknowledged;
  absl::Status status;
  for (std::optional<InputBatch> batch = std::move(first); batch; batch = rest.pop()) {
    report([&](ImportProgress& progress) {
      progress.traits = batch->traits;
      progress.rowsSent = batch->end.rows;
    });
    unacknowledged.push_back(batch->end);
    if (!batch->mutations.empty()) status = stream.send(std::move(batch->mutations), batch->end.rows);
    if (status.ok() && !batch->isFull) status = stream.drain();
    for (; !unacknowledged.empty() && unacknowledged.front().rows <= stream.acknowledged();
         unacknowledged.pop_front()) {
      report([&](ImportProgress& progress) { progress.stored = unacknowledged.front(); });
    }
    if (!status.ok()) break;
  }
  return status;
}

}  // namespace lemon

#include "region/key_runs.h"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "base/coding.h"
#include "model/layout.h"

namespace lemon {
namespace {

constexpr std::string_view kRunPrefix = "k";

using Run = std::array<std::string_view, kKeysPerRun>;

std::string runKey(uint64_t run) {
  std::string key(kRunPrefix);
  appendFixed(key, run);
  return key;
}

RowId firstIdOf(std::string_view runKey) {
  return ByteReader(runKey.substr(kRunPrefix.size())).fixed<uint64_t>() * kKeysPerRun;
}

// A run is one sized key for each of its IDs. A missing run reads as all empty.
Run decodeRun(std::string_view stored) {
  Run keys;
  ByteReader reader(stored);
  for (std::string_view& key : keys) key = reader.sized();
  return keys;
}

void writeRun(std::string_view key, const Run& run, Batch& batch) {
  std::string value;
  for (const std::string_view rowKey : run) appendSized(value, rowKey);
  if (value.size() == kKeysPerRun) {
    batch.remove(Space::kState, key);
  } else {
    batch.put(Space::kState, key, value);
  }
}

}  // namespace

absl::StatusOr<std::vector<std::string>> readKeys(const StoreReader& reader, std::span<const RowId> ids) {
  std::vector<std::string> runKeys;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (i == 0 || ids[i] / kKeysPerRun != ids[i - 1] / kKeysPerRun)
      runKeys.push_back(runKey(ids[i] / kKeysPerRun));
  }
  std::vector<std::string> keys;
  keys.reserve(ids.size());
  const std::vector<std::string_view> views(runKeys.begin(), runKeys.end());
  LEMON_RETURN_IF_ERROR(reader.getEach(
      Space::kState, views, StoreReader::Caching::kFill, [&](size_t, std::optional<std::string_view> stored) {
        const auto run = decodeRun(stored.value_or(""));
        const uint64_t number = ids[keys.size()] / kKeysPerRun;
        while (keys.size() < ids.size() && ids[keys.size()] / kKeysPerRun == number) {
          keys.emplace_back(run[ids[keys.size()] % kKeysPerRun]);
        }
        return true;
      }));
  return keys;
}

absl::Status scanKeys(const StoreReader& reader, RowId first, RowId end,
                      absl::FunctionRef<void(RowId, std::string_view key)> visit) {
  return reader.scan(Space::kState, {runKey(first / kKeysPerRun), runKey(end / kKeysPerRun)},
                     StoreReader::Caching::kFill, [&](std::string_view key, std::string_view stored) {
                       RowId id = firstIdOf(key);
                       for (const std::string_view rowKey : decodeRun(stored)) {
                         if (!rowKey.empty()) visit(id, rowKey);
                         ++id;
                       }
                       return true;
                     });
}

// Steps of the golden ratio spread evenly over the runs, wherever they stop, and fall in with no period of
// the keys.
absl::StatusOr<std::vector<std::string>> sampleKeys(const StoreReader& reader, RowId nextId,
                                                    const KeyRange& range) {
  constexpr size_t kEnoughRuns = 512;
  const uint64_t runs = (nextId + kKeysPerRun - 1) / kKeysPerRun;
  auto step = static_cast<uint64_t>(static_cast<double>(runs) / std::numbers::phi);
  while (std::gcd(step, runs) != 1) ++step;
  std::vector<std::string> keys;
  size_t usefulRuns = 0;
  for (uint64_t i = 0, run = 0; i < runs && usefulRuns < kEnoughRuns; ++i, run = (run + step) % runs) {
    LEMON_ASSIGN_OR_RETURN(const auto stored,
                           reader.get(Space::kState, runKey(run), StoreReader::Caching::kBypass));
    if (!stored) continue;
    const size_t before = keys.size();
    for (const std::string_view key : decodeRun(*stored)) {
      if (!key.empty() && contains(range, key)) keys.emplace_back(key);
    }
    if (keys.size() > before) ++usefulRuns;
  }
  return keys;
}

absl::Status removeKeysOutside(Store& store, const KeyRange& range,
                               absl::FunctionRef<void(RowId)> onRemoved) {
  const auto narrowRun = [&](std::string_view key, std::string_view stored, Batch& batch) {
    const RowId firstId = firstIdOf(key);
    Run run = decodeRun(stored);
    bool isChanged = false;
    for (size_t i = 0; i < kKeysPerRun; ++i) {
      if (run[i].empty() || contains(range, run[i])) continue;
      onRemoved(firstId + i);
      run[i] = {};
      isChanged = true;
    }
    if (isChanged) writeRun(key, run, batch);
  };
  return store.rewrite(Space::kState, prefixRange(kRunPrefix), narrowRun);
}

absl::Status KeyRunWriter::writeTo(Batch& batch, const StoreReader& reader) const {
  for (const auto& [number, changes] : runs_) {
    const std::string key = runKey(number);
    std::optional<std::string> stored;
    if (!std::ranges::all_of(changes, [](const auto& change) { return change.has_value(); })) {
      LEMON_ASSIGN_OR_RETURN(stored, reader.get(Space::kState, key));
    }
    Run run = decodeRun(stored ? std::string_view(*stored) : "");
    for (size_t i = 0; i < kKeysPerRun; ++i) run[i] = changes[i].value_or(run[i]);
    writeRun(key, run, batch);
  }
  return absl::OkStatus();
}

}  // namespace lemon

#include "region/key_runs.h"

#include <algorithm>

#include "base/coding.h"

namespace lemon {
namespace {

std::string runKey(uint64_t run) {
  std::string key = "k";
  appendFixed(key, run);
  return key;
}

// A run is one sized key for each of its IDs. A missing run reads as all empty.
std::array<std::string_view, kKeysPerRun> decodeRun(std::string_view stored) {
  std::array<std::string_view, kKeysPerRun> keys;
  ByteReader reader(stored);
  for (std::string_view& key : keys) key = reader.sized();
  return keys;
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

absl::Status KeyRunWriter::writeTo(Batch& batch, const StoreReader& reader) const {
  std::string value;
  for (const auto& [number, changes] : runs_) {
    const std::string key = runKey(number);
    std::optional<std::string> stored;
    if (!std::ranges::all_of(changes, [](const auto& change) { return change.has_value(); })) {
      LEMON_ASSIGN_OR_RETURN(stored, reader.get(Space::kState, key));
    }
    const auto before = decodeRun(stored ? std::string_view(*stored) : "");
    value.clear();
    for (size_t i = 0; i < kKeysPerRun; ++i) appendSized(value, changes[i].value_or(before[i]));
    if (value.size() == kKeysPerRun) {
      batch.remove(Space::kState, key);
    } else {
      batch.put(Space::kState, key, value);
    }
  }
  return absl::OkStatus();
}

}  // namespace lemon

#include "model/layout.h"

#include <algorithm>

#include "base/text.h"
#include "model/limits.h"
#include "model/mutation.h"

namespace lemon {
namespace {

std::vector<std::string> evenSplitKeys(size_t regions) {
  constexpr size_t kBase = kKeyAlphabet.size();
  std::vector<std::string> keys;
  for (size_t region = 1; region < regions; ++region) {
    const size_t point = region * kBase * kBase * kBase / regions;
    keys.push_back({kKeyAlphabet[point / kBase / kBase], kKeyAlphabet[point / kBase % kBase],
                    kKeyAlphabet[point % kBase]});
  }
  return keys;
}

}  // namespace

KeyRange prefixRange(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
  if (!end.empty()) end.back() = static_cast<char>(static_cast<uint8_t>(end.back()) + 1);
  return {std::string(prefix), std::move(end)};
}

KeyRange intersect(const KeyRange& a, const KeyRange& b) {
  return {std::max(a.start, b.start), !a.end.empty() && isBeforeEnd(a.end, b) ? a.end : b.end};
}

absl::StatusOr<std::vector<Regions>> planShards(const TableLayout& layout) {
  const size_t shards = std::max<size_t>(layout.shards, 1);
  std::vector<std::string> keys = layout.splitKeys;
  const size_t regions = layout.regions != 0 ? layout.regions : keys.empty() ? shards : keys.size() + 1;
  if (shards > kMaxShardsPerTable) {
    return limitExceeded("{} shards are past the limit of {} a table", shards, kMaxShardsPerTable);
  }
  if (regions > kMaxRegionsPerTable) {
    return limitExceeded("{} regions are past the limit of {} a table", regions, kMaxRegionsPerTable);
  }
  if (shards > regions) {
    return invalidArgument("{} shards need at least as many regions, and there are {}", shards, regions);
  }
  if (keys.empty()) keys = evenSplitKeys(regions);
  if (keys.size() + 1 != regions) {
    return invalidArgument("{} split keys make {} regions, not {}", keys.size(), keys.size() + 1, regions);
  }
  for (const std::string& key : keys) LEMON_RETURN_IF_ERROR(withContext(checkKey(key), "split keys"));
  std::ranges::sort(keys);
  if (const auto twice = std::ranges::adjacent_find(keys); twice != keys.end()) {
    return invalidArgument("split key {} is given twice", quotedBriefly(*twice));
  }

  std::vector<Regions> plan(shards);
  for (size_t region = 0; region < regions; ++region) {
    plan[region * shards / regions].push_back(
        {region == 0 ? "" : keys[region - 1], region == keys.size() ? "" : keys[region]});
  }
  return plan;
}

}  // namespace lemon

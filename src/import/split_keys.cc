#include "import/split_keys.h"

#include <algorithm>

#include "model/mutation.h"

namespace lemon {

std::vector<std::string> keysOfBatch(std::string_view mutations) {
  std::vector<std::string> keys;
  for (ByteReader batch(mutations); !batch.empty();) keys.emplace_back(PackedMutation::read(batch).key);
  return keys;
}

std::vector<std::string> chooseSplitKeys(std::vector<std::string> sample, size_t regions) {
  std::ranges::sort(sample);
  sample.erase(std::ranges::unique(sample).begin(), sample.end());
  std::vector<std::string> keys;
  if (sample.size() < regions) return keys;
  for (size_t region = 1; region < regions; ++region) {
    keys.push_back(std::move(sample[region * sample.size() / regions]));
  }
  return keys;
}

}  // namespace lemon

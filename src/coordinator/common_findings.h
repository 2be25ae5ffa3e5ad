#pragma once

#include <absl/container/flat_hash_set.h>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace lemon {

// What every shard that was asked so far has reported, such as a field that it does not know.
class CommonFindings {
 public:
  template <typename Texts>
  void add(const Texts& ofOneShard) {
    if (!common_) {
      common_.emplace(ofOneShard.begin(), ofOneShard.end());
    } else if (!common_->empty()) {
      const absl::flat_hash_set<std::string> here(ofOneShard.begin(), ofOneShard.end());
      std::erase_if(*common_, [&](const std::string& text) { return !here.contains(text); });
    }
  }

  bool hasHeard() const { return common_.has_value(); }
  std::span<const std::string> texts() const { return common_ ? *common_ : std::span<const std::string>(); }

 private:
  std::optional<std::vector<std::string>> common_;
};

}  // namespace lemon

#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <string_view>

#include "base/hash.h"
#include "base/short_bytes.h"
#include "index/index_rules.h"
#include "index/memstore.h"

namespace lemon {

// What the index has looked up about the columns that are being written. Rows share their columns, so each
// cell then costs one look-up. It has to be cleared when the rules or the memstore change.
class WrittenColumns {
 public:
  struct Column {
    std::string family;
    std::string qualifier;
    std::string prefix;  // Of its keys in the segment.
    const IndexRules* rules = nullptr;
    Segment segment = 0;
    uint64_t generation = 0;
    const IndexRule* rule = nullptr;
    Memstore::Node* exists = nullptr;  // The list of its term of existence, once a row has gained the column.
  };

  // Valid until the next call.
  [[gnu::flatten]] Column& find(const IndexRules& rules, Segment segment, std::string_view family,
                                std::string_view qualifier) {
    const uint64_t hash = hashBytes(qualifier) + (uint64_t{segment} << 32) +
                          reinterpret_cast<uintptr_t>(&rules) +
                          (family.size() == 1 ? static_cast<uint8_t>(family[0]) : hashBytes(family));
    const auto found = columns_.find(hash);
    if (found != columns_.end()) [[likely]] {
      Column& column = found->second;
      if (column.rules == &rules && column.segment == segment && equalBytes(column.qualifier, qualifier) &&
          equalBytes(column.family, family)) {
        return column;
      }
    }
    return learn(hash, rules, segment, family, qualifier);
  }

  void clear() {
    columns_ = decltype(columns_)();
    bytes_ = 0;
  }
  size_t memoryBytes() const { return 2 * bytes_; }

 private:
  static constexpr size_t kMostBytes = 1 << 20;

  [[gnu::noinline]] Column& learn(uint64_t hash, const IndexRules& rules, Segment segment,
                                  std::string_view family, std::string_view qualifier) {
    if (bytes_ > kMostBytes) clear();
    const uint64_t generation = rules.generationOf(family, qualifier);
    bytes_ += sizeof(Column) + 2 * qualifier.size();
    return columns_[hash] = {std::string(family),
                             std::string(qualifier),
                             std::string(PostingKeyBuilder(segment).setColumn(family, qualifier, generation)),
                             &rules,
                             segment,
                             generation,
                             &rules.find(family, qualifier)};
  }

  absl::flat_hash_map<uint64_t, Column> columns_;  // By a hash of what identifies them.
  size_t bytes_ = 0;
};

}  // namespace lemon

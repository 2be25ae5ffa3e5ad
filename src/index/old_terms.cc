#include "index/old_terms.h"

#include "base/coding.h"
#include "index/keys.h"
#include "model/layout.h"

namespace lemon {

absl::StatusOr<uint64_t> readSweptGeneration(const StoreReader& reader) {
  LEMON_ASSIGN_OR_RETURN(const auto stored, reader.get(Space::kCoprocessor, kSweptGenerationKey));
  return stored ? ByteReader(*stored).varint() : 0;
}

void markSweptGeneration(uint64_t generation, Batch& batch) {
  std::string stored;
  appendVarint(stored, generation);
  batch.put(Space::kCoprocessor, kSweptGenerationKey, stored);
}

// A column with many keys is removed, or passed, as one range. The others go key by key, since every range
// deletion slows reads until it is compacted.
absl::StatusOr<std::optional<std::string>> removeOldPostings(const StoreReader& reader,
                                                             const IndexRules& rules, const std::string& from,
                                                             Batch& batch) {
  constexpr size_t kManyKeys = 32;
  constexpr size_t kKeysAtOnce = 4096;
  std::optional<std::string> next;
  std::string column;
  size_t keysOfColumn = 0;
  size_t keys = 0;
  const auto visit = [&](std::string_view key, std::string_view) {
    const std::optional<ParsedKey> term = ParsedKey::of(key);
    if (!term) return true;
    if (term->column != column) {
      if (keys >= kKeysAtOnce) {
        next = key;
        return false;
      }
      column = term->column;
      keysOfColumn = 0;
    }
    ++keys;
    const bool isOld = term->generation < rules.generationOf(term->family, term->qualifier);
    if (++keysOfColumn < kManyKeys) {
      if (isOld) batch.remove(Space::kCoprocessor, key);
      return true;
    }
    next = prefixRange(column).end;
    if (isOld) batch.removeRange(Space::kCoprocessor, {std::string(key), *next});
    return false;
  };
  LEMON_RETURN_IF_ERROR(reader.scan(Space::kCoprocessor, intersect(prefixRange(kPostingPrefix), {from, {}}),
                                    StoreReader::Caching::kBypass, visit));
  return next;
}

}  // namespace lemon

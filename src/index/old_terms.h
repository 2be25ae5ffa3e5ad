#pragma once

#include <optional>
#include <string>

#include "index/index_rules.h"
#include "region/store.h"

// After a change of rules, the postings of the generations before it are dead weight in the store.
namespace lemon {

// The highest generation for which the store has no older postings left.
absl::StatusOr<uint64_t> readSweptGeneration(const StoreReader& reader);
void markSweptGeneration(uint64_t generation, Batch& batch);

// Adds to `batch` the removal of some postings of older generations than the rules', from key `from` on.
// Generations never return, so that stays right. Returns the key to go on from, or none.
absl::StatusOr<std::optional<std::string>> removeOldPostings(const StoreReader& reader,
                                                             const IndexRules& rules, const std::string& from,
                                                             Batch& batch);

}  // namespace lemon

#pragma once

#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "index/planner.h"

// The collectors: what can be made of a plan's matches in one shard.
namespace lemon {

// Whether counting takes so long that waking other threads for it pays: a few hundred microseconds.
inline bool isLargeCount(size_t terms, uint64_t rows) { return terms * (rows / kBlockIds + 4) > 2000; }

// A large count spreads over the pool.
absl::StatusOr<uint64_t> countRows(const Plan& plan, const IndexView& view, ThreadPool& pool);

// The first `limit` matches from ID `first` on, after leaving out `skip`, which it counts down.
absl::StatusOr<std::vector<RowId>> findRows(const Plan& plan, const IndexView& view, RowId first,
                                            uint64_t& skip, uint64_t limit);

// The plan as indented lines, in the order in which it runs, each with the rows that it matches.
absl::StatusOr<std::string> explainPlan(const Plan& plan, const IndexView& view, ThreadPool& pool);

}  // namespace lemon

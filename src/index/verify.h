#pragma once

#include <atomic>

#include "index/bitmap_index.h"

namespace lemon {

// Checks in constant memory that the postings, and the keys by ID, are exactly what the rows call for.
// Returns the number of rows. It gives up once `cancelled` is set.
absl::StatusOr<uint64_t> verifyIndex(const IndexView& view, const std::atomic<bool>& cancelled);

}  // namespace lemon

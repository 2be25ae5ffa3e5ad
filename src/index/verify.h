#pragma once

#include <atomic>

#include "index/bitmap_index.h"

namespace lemon {

// Stands for a shard's keys, IDs and packed rows. Replicas at the same point have the same.
struct Digest {
  uint64_t rows = 0;
  uint64_t hash = 0;

  bool operator==(const Digest&) const = default;
};

// Checks in constant memory that the postings, and the keys by ID, are exactly what the rows call for.
// It gives up once `cancelled` is set.
absl::StatusOr<Digest> verifyIndex(const IndexView& view, const std::atomic<bool>& cancelled);

}  // namespace lemon

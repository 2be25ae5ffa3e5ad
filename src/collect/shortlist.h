#pragma once

#include <span>
#include <vector>

#include "collect/segment_values.h"

namespace lemon {

struct Candidate {
  KeptValue value;
  size_t shard;
  RowId id;
};

// Keeps every row that it is offered within a stretch of an order, and shortens the stretch to the least that
// has the wanted number. If too many tie at its end, it leaves them all out.
class Shortlist {
 public:
  // It wants at least one.
  Shortlist(Stretch stretch, size_t wanted, size_t mostTies)
      : stretch_(std::move(stretch)), wanted_(wanted), mostTies_(mostTies), pruneAt_(wanted) {}

  // Its end is excluded only if ties were left out.
  const Stretch& stretch() const { return stretch_; }

  absl::Status offer(size_t shard, RowId blockStart, std::span<const Found> rows);

  // In order.
  std::vector<Candidate> finish();

 private:
  void prune();

  Stretch stretch_;
  const size_t wanted_;
  const size_t mostTies_;
  size_t pruneAt_;
  std::vector<Candidate> candidates_;
  size_t textBytes_ = 0;
  Reservation memory_;
};

}  // namespace lemon

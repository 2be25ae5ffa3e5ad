#pragma once

#include "shard/applier.h"

namespace lemon {

// Turns a copy of a shard's store, which no shard has open, into that of one child, durably. `state` is the
// parent's at the Split entry. It reads the keys by ID once, and no row or posting.
absl::Status narrowToChild(Store& store, const wire::ShardDescriptor& child, AppliedState state);

}  // namespace lemon

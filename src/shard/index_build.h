#pragma once

#include <lemon/storage.pb.h>

#include "index/bitmap_index.h"

// Builds the index of a table's next rules, in steps that are log entries. So every copy does the same, and a
// restart, a split or a new primary goes on where the shard's descriptor says.
namespace lemon {

RuleVersions ruleVersionsOf(const wire::ShardDescriptor& descriptor);

// Whether the shard has rows left to index.
bool isBuildingIndex(const wire::ShardDescriptor& descriptor);

// Begins a build, or puts a finished one to use, as the schema that is about to replace the descriptor's
// says.
void followSchema(const wire::VersionedSchema& schema, wire::ShardDescriptor& descriptor);

// For one of the two children of a split, so that the table's figures count each row once.
void forgetIndexFigures(wire::ShardDescriptor& descriptor);

// What an IndexRows entry works on.
struct IndexStep {
  // Indexes the next few rows, and notes that in the descriptor.
  absl::Status run(wire::ShardDescriptor& descriptor) const;

  BitmapIndex& index;
  const StoreReader& latest;
  RowId nextId;
  uint64_t position;
  Batch& batch;
};

}  // namespace lemon

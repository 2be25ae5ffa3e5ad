#include "shard/split.h"

#include "index/foreign_ids.h"
#include "region/key_runs.h"
#include "region/pieces.h"
#include "wire/convert.h"

namespace lemon {

// The index's journal may name foreign rows. They have no key any more, so a restart finds no terms for them.
absl::Status narrowToChild(Store& store, const wire::ShardDescriptor& child, AppliedState state) {
  const KeyRange range = fromWire(child.range());
  Batch batch(store);
  ForeignIdWriter foreignIds(batch);
  LEMON_RETURN_IF_ERROR(removeKeysOutside(store, range, [&](RowId id) {
    foreignIds.add(id);
    --state.counters.rows;
  }));
  foreignIds.finish();
  LEMON_RETURN_IF_ERROR(removeExpiriesOutside(store, range));
  const auto removeRows = [&](const KeyRange& foreign) {
    batch.removeRange(Space::kRows, foreign);
    batch.removeRange(Space::kPieces, pieceRange(foreign));
  };
  if (!range.start.empty()) removeRows({{}, range.start});
  if (!range.end.empty()) removeRows({range.end, {}});
  LEMON_RETURN_IF_ERROR(store.write(batch));
  return Applier::initialize(store, child, state);
}

}  // namespace lemon

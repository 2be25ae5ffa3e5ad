#include "coordinator/cursor.h"

#include "base/coding.h"

namespace lemon {
namespace {

constexpr uint8_t kVersion = 1;

bool isBelow(const std::string& key, const std::string& end) { return end.empty() || key < end; }

}  // namespace

absl::Status checkIncarnation(const Table& table, uint64_t incarnation) {
  if (incarnation != table.record.incarnation()) {
    return invalidArgument("table {} was truncated, or dropped and created again, since this query began",
                           table.schema.name);
  }
  return absl::OkStatus();
}

absl::StatusOr<Cursor> Cursor::decode(const Table& table, std::string_view bytes) {
  ByteReader reader(bytes);
  const auto version = reader.fixed<uint8_t>();
  const auto incarnation = reader.fixed<uint64_t>();
  const std::string_view start = reader.sized();
  Cursor cursor(table.shardOf(start));
  while (!reader.empty()) cursor.begun_.push_back({std::string(reader.sized()), reader.varint()});
  if (!reader.ok() || version != kVersion) return invalidArgument("the cursor is malformed");
  LEMON_RETURN_IF_ERROR(checkIncarnation(table, incarnation));
  // Another coordinator has made it, and knows of a split that this one does not know of yet.
  const KeyRange& range = table.shards[cursor.shard_].range;
  if (range.start != start ||
      (!cursor.begun_.empty() && !cursor.begun_[0].end.empty() && isBelow(cursor.begun_[0].end, range.end))) {
    return aborted("the cursor is of a newer layout of table {}", table.schema.name);
  }
  return cursor;
}

std::string Cursor::encode(const Table& table) const {
  std::string bytes(1, kVersion);
  appendFixed(bytes, table.record.incarnation());
  appendSized(bytes, table.shards[shard_].range.start);
  for (const Begun& begun : begun_) {
    appendSized(bytes, begun.end);
    appendVarint(bytes, begun.firstId);
  }
  return bytes;
}

RowId Cursor::firstId(const Table& table, size_t shard) const {
  for (const Begun& begun : begun_) {
    if (isBelow(table.shards[shard].range.start, begun.end)) return begun.firstId;
  }
  return 0;
}

void Cursor::moveTo(const Table& table, size_t shard, RowId firstId) {
  shard_ = shard;
  if (shard == table.shards.size()) return;
  const KeyRange& range = table.shards[shard].range;
  std::erase_if(begun_, [&](const Begun& begun) {
    return !isBelow(range.start, begun.end) || (firstId != 0 && begun.end == range.end);
  });
  if (firstId != 0) begun_.insert(begun_.begin(), {range.end, firstId});
}

}  // namespace lemon

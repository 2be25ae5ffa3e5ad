#include "client/codec.h"

#include "base/text.h"
#include "client/transport.h"
#include "model/mutation.h"

namespace lemon {

void Mutation::add(CellKind kind, std::string_view family, std::string_view qualifier, std::string_view value,
                   int64_t timestamp) {
  edits_.push_back({kind, family.size(), qualifier.size(), value.size(), timestamp});
  bytes_.append(family).append(qualifier).append(value);
}

// Packed, an empty name would stand for every family.
Delete& Delete::addFamily(std::string_view family, int64_t upTo) {
  if (family.empty()) throwIfError(invalidArgument("a family's name cannot be empty"));
  return with(CellKind::kDeleteFamily, family, {}, upTo);
}

std::string encodeCounter(int64_t number) {
  std::string bytes;
  appendFixed(bytes, static_cast<uint64_t>(number));
  return bytes;
}

int64_t decodeCounter(std::string_view bytes) {
  if (bytes.size() != sizeof(int64_t))
    throwIfError(invalidArgument("a counter has 8 bytes, not {}", bytes.size()));
  return static_cast<int64_t>(ByteReader(bytes).fixed<uint64_t>());
}

void ClientCodec::pack(const Mutation& mutation, std::string& batch) {
  if (mutation.edits_.empty() && !mutation.isDelete_) {
    throwIfError(invalidArgument("row {}: a put needs a column", quotedBriefly(mutation.key_)));
  }
  if (mutation.timeToLive_.value_or(1) <= 0) {
    throwIfError(invalidArgument("row {}: a time to live has to be above 0", quotedBriefly(mutation.key_)));
  }
  thread_local MutationBuilder builder;
  ByteReader bytes(mutation.bytes_);
  for (const Mutation::Edit& edit : mutation.edits_) {
    builder.add({bytes.bytes(edit.familySize), bytes.bytes(edit.qualifierSize), bytes.bytes(edit.valueSize),
                 edit.timestamp, edit.kind, mutation.timeToLive_.value_or(0)});
  }
  throwIfError(builder.finish(mutation.key_, mutation.edits_.empty(), batch));
}

EntityEntry ClientCodec::entryOf(std::string_view key, std::string_view packed) {
  EntityEntry entry;
  entry.reply_ = std::make_shared<const std::string>(std::string(key).append(packed));
  entry.key_ = std::string_view(*entry.reply_).substr(0, key.size());
  entry.packed_ = std::string_view(*entry.reply_).substr(key.size());
  return entry;
}

void ClientCodec::unpack(wire::Rows& reply, std::vector<EntityEntry>& entries) {
  const auto bytes = std::make_shared<const std::string>(std::move(*reply.mutable_rows()));
  if (entries.empty()) entries.reserve(std::min<size_t>(reply.row_count(), bytes->size()));
  for (ByteReader list(*bytes); !list.empty();) {
    const KeyedRow row = KeyedRow::read(list);
    if (!list.ok()) throwIfError(internalError("the server sent malformed rows"));
    EntityEntry& entry = entries.emplace_back();
    entry.reply_ = bytes;
    entry.key_ = row.key;
    entry.packed_ = row.row;
  }
}

void EntityEntry::forEachColumn(const std::function<void(const ColumnView&)>& visit) const {
  CellReader reader(packed_);
  while (reader.next()) {
    const Cell& cell = reader.cell();
    visit({cell.family, cell.qualifier, cell.value, cell.timestamp});
  }
  if (!reader.ok()) throwIfError(internalError("the server sent row {} malformed", quotedBriefly(key_)));
}

std::vector<Column> EntityEntry::getColumns() const {
  std::vector<Column> columns;
  forEachColumn([&](const ColumnView& column) {
    columns.push_back({std::string(column.family), std::string(column.qualifier), std::string(column.value),
                       column.timestamp});
  });
  return columns;
}

std::optional<std::string> EntityEntry::getValue(std::string_view family, std::string_view qualifier) const {
  std::optional<std::string> value;
  forEachColumn([&](const ColumnView& column) {
    if (!value && column.qualifier == qualifier && column.family == family) value = column.value;
  });
  return value;
}

}  // namespace lemon

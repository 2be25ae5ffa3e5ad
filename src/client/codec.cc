#include "client/codec.h"

#include "base/text.h"
#include "client/transport.h"
#include "model/mutation.h"

namespace lemon {

void Mutation::add(Action action, std::string_view family, std::string_view qualifier, std::string_view value,
                   std::optional<int64_t> timestamp) {
  edits_.push_back({action, family.size(), qualifier.size(), value.size(), timestamp});
  bytes_.append(family).append(qualifier).append(value);
}

void ClientCodec::pack(const Mutation& mutation, std::string& batch) {
  if (mutation.edits_.empty() && !mutation.isDelete_) {
    throwIfError(invalidArgument("row {}: a put needs a column", quotedBriefly(mutation.key_)));
  }
  thread_local MutationBuilder builder;
  ByteReader bytes(mutation.bytes_);
  for (const Mutation::Edit& edit : mutation.edits_) {
    builder.add({bytes.bytes(edit.familySize), bytes.bytes(edit.qualifierSize), bytes.bytes(edit.valueSize),
                 edit.timestamp.value_or(kServerTime),
                 edit.action == Mutation::Action::kPut            ? CellKind::kValue
                 : edit.action == Mutation::Action::kDeleteColumn ? CellKind::kDeleteColumn
                                                                  : CellKind::kDeleteFamily});
  }
  throwIfError(builder.finish(mutation.key_, mutation.edits_.empty(), batch));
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
    if (column.qualifier == qualifier && column.family == family) value = column.value;
  });
  return value;
}

}  // namespace lemon

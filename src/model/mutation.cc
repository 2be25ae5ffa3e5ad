#include "model/mutation.h"

#include <algorithm>

#include "base/text.h"
#include "model/limits.h"
#include "model/schema.h"

namespace lemon {
namespace {

absl::Status refusal(const Cell& cell) {
  if (cell.timestamp < 0) {
    return invalidArgument("column {} has the negative timestamp {}", quotedBriefly(cell.qualifier),
                           cell.timestamp);
  }
  return limitExceeded("column {} has {} bytes, and the limit of a cell is {} MiB",
                       quotedBriefly(cell.qualifier), std::max(cell.value.size(), cell.qualifier.size()),
                       kMaxCellBytes >> 20);
}

bool isAllowed(const Cell& cell) {
  return cell.value.size() <= kMaxCellBytes && cell.qualifier.size() <= kMaxCellBytes && cell.timestamp >= 0;
}

absl::Status inRow(std::string_view key, const absl::Status& status) {
  return withContext(status, "row " + quotedBriefly(key));
}

// Walks unpacked cells as CellReader walks packed ones.
class SpanReader {
 public:
  explicit SpanReader(std::span<const Cell> cells) : cells_(cells) {}

  bool next() { return ++taken_ <= cells_.size(); }
  const Cell& cell() const { return cells_[taken_ - 1]; }

 private:
  std::span<const Cell> cells_;
  size_t taken_ = 0;
};

}  // namespace

PackedMutation PackedMutation::read(ByteReader& batch) {
  PackedMutation mutation;
  mutation.key = batch.sized();
  const auto flags = batch.fixed<uint8_t>();
  if (flags > 1) batch.fail();
  mutation.deletesRow = flags == 1;
  mutation.cells = batch.sized();
  return mutation;
}

void PackedMutation::appendTo(std::string& batch) const {
  appendSized(batch, key);
  batch.push_back(deletesRow ? 1 : 0);
  appendSized(batch, cells);
}

absl::Status MutationBuilder::finish(std::string_view key, bool deletesRow, std::string& batch) {
  absl::Status status = pack(key, deletesRow, batch);
  cells_.clear();
  return status;
}

absl::Status MutationBuilder::pack(std::string_view key, bool deletesRow, std::string& batch) {
  LEMON_RETURN_IF_ERROR(checkKey(key));
  for (const Cell& cell : cells_) {
    if (!isAllowed(cell)) return inRow(key, refusal(cell));
  }
  sortCells();
  packed_.clear();
  packRow(cells_, packed_);
  if (const absl::Status status = checkRequestSize(key.size() + packed_.size() + kMaxVarintBytes);
      !status.ok()) {
    return inRow(key, status);
  }
  PackedMutation{key, deletesRow, packed_}.appendTo(batch);
  return absl::OkStatus();
}

void MutationBuilder::sortCells() {
  const auto outOfOrder = [](const Cell& a, const Cell& b) { return compareColumns(a, b) >= 0; };
  if (std::ranges::adjacent_find(cells_, outOfOrder) == cells_.end()) return;
  std::ranges::stable_sort(cells_, [](const Cell& a, const Cell& b) { return compareColumns(a, b) < 0; });
  size_t kept = 0;
  for (size_t i = 1; i < cells_.size(); ++i) {
    if (compareColumns(cells_[kept], cells_[i]) != 0) {
      cells_[++kept] = cells_[i];
    } else if (cells_[i].timestamp >= cells_[kept].timestamp) {
      cells_[kept] = cells_[i];
    }
  }
  cells_.resize(kept + 1);
}

absl::Status checkKey(std::string_view key) {
  if (key.empty()) return invalidArgument("a row key cannot be empty");
  if (key.size() > kMaxKeyBytes) {
    return limitExceeded("row key {} has {} bytes, and the limit is 32,767", quotedBriefly(key), key.size());
  }
  return absl::OkStatus();
}

absl::Status checkRequestSize(size_t bytes) {
  if (bytes <= kMaxRequestBytes) return absl::OkStatus();
  return limitExceeded("the request has {} bytes, and the limit is {} MiB", bytes, kMaxRequestBytes >> 20);
}

absl::Status checkMutation(const PackedMutation& mutation, const TableSchema& schema) {
  LEMON_RETURN_IF_ERROR(checkKey(mutation.key));
  CellReader reader(mutation.cells);
  Cell previous;
  bool first = true;
  for (; reader.next(); previous = reader.cell(), first = false) {
    const Cell& cell = reader.cell();
    if (first || cell.family.data() != previous.family.data()) {
      if (const absl::Status status = checkFamily(schema, cell.family); !status.ok()) {
        return inRow(mutation.key, status);
      }
    }
    if (!isAllowed(cell)) return inRow(mutation.key, refusal(cell));
    if (!first && compareColumns(previous, cell) >= 0) {
      return inRow(mutation.key, invalidArgument("the packed cells are out of order"));
    }
  }
  if (!reader.ok()) return inRow(mutation.key, invalidArgument("the packed cells are malformed"));
  if (first && !mutation.deletesRow) return inRow(mutation.key, invalidArgument("a put needs a column"));
  return absl::OkStatus();
}

template <typename Reader>
void RowEditor::merge(Reader& stored, const PackedMutation& mutation, int64_t now) {
  constexpr size_t kUsualCells = 32;
  cells_.clear();
  cells_.reserve(kUsualCells);
  changes_.clear();
  CellReader edits(mutation.cells);
  bool hasStored = stored.next();
  bool hasEdit = edits.next();
  std::optional<std::string_view> deletedFamily;

  while (hasStored || hasEdit) {
    const int order = !hasEdit ? -1 : !hasStored ? 1 : compareColumns(stored.cell(), edits.cell());
    const Cell* old = order <= 0 ? &stored.cell() : nullptr;
    const Cell* edit = order >= 0 ? &edits.cell() : nullptr;
    const Cell* result = old;
    if (old != nullptr && (mutation.deletesRow || old->family == deletedFamily)) result = nullptr;

    if (edit == nullptr) {
      // The stored cell stays, unless a delete has just taken it.
    } else if (edit->kind == CellKind::kDeleteFamily) {
      deletedFamily = edit->family;
    } else if (edit->kind == CellKind::kDeleteColumn) {
      result = nullptr;
    } else if (result == nullptr ||
               result->timestamp <= (edit->timestamp == kServerTime ? now : edit->timestamp)) {
      result = edit;
    }

    if (result != nullptr) {
      Cell& cell = cells_.emplace_back(*result);
      if (cell.timestamp == kServerTime) cell.timestamp = now;
    }
    if (result != old && (old == nullptr || result == nullptr || old->value != result->value)) {
      const Cell& column = old != nullptr ? *old : *result;
      CellChange& change = changes_.emplace_back(column.family, column.qualifier);
      if (old != nullptr) change.before = old->value;
      if (result != nullptr) change.after = result->value;
    }
    if (old != nullptr) hasStored = stored.next();
    if (edit != nullptr) hasEdit = edits.next();
  }
}

// Every write runs this, and it is faster with the readers inlined.
[[gnu::flatten]] bool RowEditor::apply(std::string_view row, const PackedMutation& mutation, int64_t now,
                                       std::string& out) {
  CellReader stored(row);
  merge(stored, mutation, now);
  packRow(cells_, out);
  return stored.ok();
}

std::span<const Cell> RowEditor::apply(std::span<const Cell> cells, const PackedMutation& mutation,
                                       int64_t now) {
  SpanReader stored(cells);
  merge(stored, mutation, now);
  return cells_;
}

}  // namespace lemon

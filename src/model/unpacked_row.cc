#include "model/unpacked_row.h"

namespace lemon {

bool UnpackedRow::unpack(std::string_view row) {
  cells_.clear();
  CellReader reader(row);
  while (reader.next()) cells_.insert(cells_.end(), reader.cell());
  return reader.ok();
}

std::pair<UnpackedRow::Cells::const_iterator, UnpackedRow::Cells::const_iterator> UnpackedRow::rangeOf(
    Cell column) const {
  if (column.isOfWholeFamily() && column.family.empty()) return {cells_.begin(), cells_.end()};
  column.timestamp = kServerTime;
  const auto first = cells_.lower_bound(column);
  auto end = first;
  while (end != cells_.end() && end->family == column.family &&
         (column.isOfWholeFamily() || end->qualifier == column.qualifier)) {
    ++end;
  }
  return {first, end};
}

void UnpackedRow::apply(const PackedMutation& mutation, RowEditor& editor) {
  touched_.clear();
  const auto take = [&](const Cell& column) {
    const auto [first, end] = rangeOf(column);
    for (auto cell = first; cell != end; ++cell) touched_.push_back(*cell);
    cells_.erase(first, end);
  };
  if (mutation.deletesRow || mutation.tidies()) take({.kind = CellKind::kDeleteFamily});
  for (CellReader edits(mutation.cells); edits.next();) take(edits.cell());
  editor.apply(touched_, mutation);
  cells_.insert(editor.cells().begin(), editor.cells().end());
}

void UnpackedRow::packTo(std::string& out) const {
  packRow(std::vector<Cell>(cells_.begin(), cells_.end()), out);
}

const Cell* UnpackedRow::newest(std::string_view family, std::string_view qualifier) const {
  const Cell column = {family, qualifier};
  const auto found = cells_.lower_bound(column);
  return found != cells_.end() && compareColumns(*found, column) == 0 ? &*found : nullptr;
}

std::vector<Cell> UnpackedRow::cellsOf(std::string_view family) const {
  const auto [first, end] = rangeOf({.family = family, .kind = CellKind::kDeleteFamily});
  return {first, end};
}

}  // namespace lemon

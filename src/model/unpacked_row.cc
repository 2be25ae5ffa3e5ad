#include "model/unpacked_row.h"

namespace lemon {

bool UnpackedRow::unpack(std::string_view row) {
  cells_.clear();
  CellReader reader(row);
  while (reader.next()) cells_.insert(cells_.end(), reader.cell());
  return reader.ok();
}

void UnpackedRow::apply(const PackedMutation& mutation, int64_t now, RowEditor& editor) {
  touched_.clear();
  if (mutation.deletesRow) take(cells_.begin(), cells_.end());
  for (CellReader edits(mutation.cells); edits.next();) {
    const Cell& edit = edits.cell();
    const auto isTouched = [&](const Cell& cell) {
      return edit.kind == CellKind::kDeleteFamily ? cell.family == edit.family
                                                  : compareColumns(cell, edit) == 0;
    };
    const auto first = cells_.lower_bound(edit);
    auto end = first;
    while (end != cells_.end() && isTouched(*end)) ++end;
    take(first, end);
  }
  const std::span<const Cell> results = editor.apply(touched_, mutation, now);
  cells_.insert(results.begin(), results.end());
}

void UnpackedRow::take(Cells::iterator first, Cells::iterator end) {
  for (auto cell = first; cell != end; ++cell) touched_.push_back(*cell);
  cells_.erase(first, end);
}

void UnpackedRow::packTo(std::string& out) const {
  packRow(std::vector<Cell>(cells_.begin(), cells_.end()), out);
}

}  // namespace lemon

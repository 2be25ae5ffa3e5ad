#include "index/type_check.h"

#include <algorithm>

#include "base/text.h"
#include "index/terms.h"
#include "model/packed_row.h"
#include "model/typed_value.h"

namespace lemon {

bool cellFits(const IndexRule& rule, std::string_view cell) {
  if (rule.type == FieldType::kText) return true;
  if (rule.extractor == Extractor::kValue && !cell.starts_with('[')) return fitsType(rule.type, cell);
  TermExtractor extractor;
  return std::ranges::all_of(extractor.extract(rule, cell), [&](const CellTerm& term) {
    return term.kind != TermKind::kUnsliced || fitsType(rule.type, term.value);
  });
}

absl::Status checkCellType(const RuleBook& rules, std::string_view key, std::string_view family,
                           std::string_view qualifier, std::string_view cell) {
  const IndexRule& rule = rules.find(family, qualifier);
  if (family == kMarkerFamily || cellFits(rule, cell)) return absl::OkStatus();
  return invalidArgument("row {}, column {}: {} does not fit the type {}", quotedBriefly(key),
                         quotedBriefly(fmt::format("{}:{}", family, qualifier)), quotedBriefly(cell),
                         describe(rule.type));
}

absl::Status checkCellTypes(const RuleBook& rules, std::string_view key, std::string_view packedCells) {
  if (!rules.hasTypes()) return absl::OkStatus();
  for (CellReader reader(packedCells); reader.next();) {
    const Cell& cell = reader.cell();
    if (cell.kind != CellKind::kValue) continue;
    LEMON_RETURN_IF_ERROR(checkCellType(rules, key, cell.family, cell.qualifier, cell.value));
  }
  return absl::OkStatus();
}

}  // namespace lemon

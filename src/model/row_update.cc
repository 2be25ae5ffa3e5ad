#include "model/row_update.h"

#include <deque>
#include <map>

#include "base/text.h"
#include "model/schema.h"
#include "model/unpacked_row.h"

namespace lemon {
namespace {

using Test = Condition::Test;

bool readsColumn(const Cell& edit) {
  return edit.kind == CellKind::kIncrement || edit.kind == CellKind::kAppend;
}

bool passes(const Condition& condition, const Cell* cell) {
  if (condition.test == Test::kMissing || condition.test == Test::kExists)
    return (cell != nullptr) == (condition.test == Test::kExists);
  const int order = (cell != nullptr ? cell->value : std::string_view()).compare(condition.value);
  if (condition.test == Test::kEqual || condition.test == Test::kNotEqual)
    return (order == 0) == (condition.test == Test::kEqual);
  if (cell == nullptr) return false;
  if (order == 0) return condition.test == Test::kLessOrEqual || condition.test == Test::kGreaterOrEqual;
  return (order < 0) == (condition.test == Test::kLess || condition.test == Test::kLessOrEqual);
}

absl::StatusOr<std::string> combine(const Cell* old, const Cell& edit) {
  if (old == nullptr) return std::string(edit.value);
  if (edit.kind == CellKind::kAppend) return std::string(old->value).append(edit.value);
  if (old->value.size() != sizeof(uint64_t)) {
    return invalidArgument("column {} is not a counter: it has {} bytes, not 8",
                           quotedBriefly(edit.qualifier), old->value.size());
  }
  std::string sum;
  appendFixed(sum, ByteReader(old->value).fixed<uint64_t>() + ByteReader(edit.value).fixed<uint64_t>());
  return sum;
}

// Runs an update's mutations on a copy of its row, to see what each increment and append finds there.
class Resolver {
 public:
  Resolver(UnpackedRow& row, RowEditor& editor, int64_t stamp) : row_(row), editor_(editor), stamp_(stamp) {}

  absl::StatusOr<PackedMutation> run(PackedMutation mutation) {
    std::vector<Cell> cells;
    for (CellReader edits(mutation.cells); edits.next();) {
      Cell edit = edits.cell();
      if (edit.timestamp == kServerTime && edit.kind != CellKind::kDeleteVersion) edit.timestamp = stamp_;
      if (readsColumn(edit)) {
        const bool isRepeated = !cells.empty() && compareColumns(cells.back(), edit) == 0;
        LEMON_RETURN_IF_ERROR(
            makePut(isRepeated ? &cells.back() : row_.newest(edit.family, edit.qualifier), edit));
      }
      cells.push_back(edit);
    }
    packRow(cells, texts_.emplace_back());
    mutation.cells = texts_.back();
    row_.apply(mutation, editor_);
    return mutation;
  }

  void packResults(std::string& out) const {
    std::vector<Cell> cells;
    cells.reserve(results_.size());
    for (const auto& result : results_) cells.push_back(result.second);
    packRow(cells, out);
  }

 private:
  // The stamp never passes the old one's, which would hide a put that follows within the millisecond.
  absl::Status makePut(const Cell* old, Cell& edit) {
    LEMON_ASSIGN_OR_RETURN(texts_.emplace_back(), combine(old, edit));
    LEMON_RETURN_IF_ERROR(checkRequestSize(bytes_ += texts_.back().size()));
    edit.value = texts_.back();
    edit.kind = CellKind::kValue;
    if (old != nullptr) {
      edit.timestamp = std::max(edit.timestamp, old->timestamp);
      edit.timeToLive = old->timeToLive;
    }
    results_[{edit.family, edit.qualifier}] = edit;
    return absl::OkStatus();
  }

  UnpackedRow& row_;
  RowEditor& editor_;
  const int64_t stamp_;
  std::deque<std::string> texts_;
  size_t bytes_ = 0;
  std::map<std::pair<std::string_view, std::string_view>, Cell> results_;
};

}  // namespace

absl::Status RowUpdate::check(const TableSchema& schema) const {
  if (mutations.empty()) return invalidArgument("a change of a row needs a mutation");
  if (condition) {
    LEMON_RETURN_IF_ERROR(checkFamily(schema, condition->family));
    if (condition->test < Test::kEqual || condition->test > Test::kExists)
      return unsupported("the condition has a test that this server does not know");
  }
  for (ByteReader reader(mutations); !reader.empty();) {
    const PackedMutation mutation = PackedMutation::read(reader);
    if (!reader.ok()) return invalidArgument("the packed mutations are malformed");
    if (mutation.key != key()) {
      return invalidArgument("the mutations have to be of one row, and are of {} and {}",
                             quotedBriefly(key()), quotedBriefly(mutation.key));
    }
    LEMON_RETURN_IF_ERROR(checkMutation(mutation, schema, true));
  }
  return absl::OkStatus();
}

std::string_view RowUpdate::key() const { return ByteReader(mutations).sized(); }

ColumnSelection RowUpdate::columnsRead() const {
  ColumnSelection selection;
  if (condition) selection.columns.emplace_back(condition->family, condition->qualifier);
  for (ByteReader reader(mutations); !reader.empty();) {
    for (CellReader edits(PackedMutation::read(reader).cells); edits.next();) {
      if (readsColumn(edits.cell()))
        selection.columns.emplace_back(edits.cell().family, edits.cell().qualifier);
    }
  }
  return selection;
}

absl::StatusOr<RowUpdate::Outcome> RowUpdate::resolve(std::string_view row, const TableSchema& schema,
                                                      const Retention& retention, int64_t now) const {
  RowEditor editor(retention, now);
  std::string tidied;
  UnpackedRow unpacked;
  if (!editor.apply(row, {}, tidied) || !unpacked.unpack(tidied))
    return dataLoss("the stored row {} is damaged", quotedBriefly(key()));
  Outcome outcome;
  const Cell* checked = condition ? unpacked.newest(condition->family, condition->qualifier) : nullptr;
  outcome.isApplied = !condition || passes(*condition, checked);
  if (!outcome.isApplied) return outcome;

  Resolver resolver(unpacked, editor, checked != nullptr ? std::max(now, checked->timestamp) : now);
  for (ByteReader reader(mutations); !reader.empty();) {
    const absl::StatusOr<PackedMutation> mutation = resolver.run(PackedMutation::read(reader));
    LEMON_RETURN_IF_ERROR(withContext(mutation.status(), "row " + quotedBriefly(key())));
    LEMON_RETURN_IF_ERROR(checkMutation(*mutation, schema));
    mutation->appendTo(outcome.mutations);
  }
  resolver.packResults(outcome.results);
  return outcome;
}

}  // namespace lemon

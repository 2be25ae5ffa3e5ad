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
  if (cell.timeToLive < 0)
    return invalidArgument("column {} has a negative time to live", quotedBriefly(cell.qualifier));
  return limitExceeded("column {} has {} bytes, and the limit of a cell is {} MiB",
                       quotedBriefly(cell.qualifier), std::max(cell.value.size(), cell.qualifier.size()),
                       kMaxCellBytes >> 20);
}

bool isAllowed(const Cell& cell) {
  return cell.value.size() <= kMaxCellBytes && cell.qualifier.size() <= kMaxCellBytes &&
         cell.timestamp >= 0 && cell.timeToLive >= 0;
}

absl::Status inRow(std::string_view key, const absl::Status& status) {
  return status.ok() ? status : withContext(status, "row " + quotedBriefly(key));
}

// For any cell but a plain value.
absl::Status checkKind(const Cell& cell, bool isUpdate) {
  if (cell.kind == CellKind::kIncrement || cell.kind == CellKind::kAppend) {
    if (!isUpdate)
      return invalidArgument("a batch takes no increment or append: send it as a change of one row");
    if (cell.kind == CellKind::kIncrement && cell.value.size() != sizeof(uint64_t))
      return invalidArgument("an increment's amount has 8 bytes");
  }
  return cell.kind == CellKind::kExpire ? invalidArgument("the packed cells are malformed")
                                        : absl::OkStatus();
}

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
  const auto isBefore = [](const Cell& a, const Cell& b) { return compareColumns(a, b) < 0; };
  if (!std::ranges::is_sorted(cells_, isBefore)) std::ranges::stable_sort(cells_, isBefore);
  packed_.clear();
  packRow(cells_, packed_);
  if (const absl::Status status = checkRequestSize(key.size() + packed_.size() + kMaxVarintBytes);
      !status.ok()) {
    return inRow(key, status);
  }
  PackedMutation{key, deletesRow, packed_}.appendTo(batch);
  return absl::OkStatus();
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

absl::Status checkMutation(const PackedMutation& mutation, const TableSchema& schema, bool isUpdate) {
  LEMON_RETURN_IF_ERROR(checkKey(mutation.key));
  CellReader reader(mutation.cells);
  Cell previous;
  bool first = true;
  for (; reader.next(); previous = reader.cell(), first = false) {
    const Cell& cell = reader.cell();
    const bool isOfEveryFamily = cell.family.empty() && cell.kind == CellKind::kDeleteFamily;
    if ((cell.family.empty() || !isSameView(cell.family, previous.family)) && !isOfEveryFamily) {
      if (const absl::Status status = checkFamily(schema, cell.family); !status.ok()) {
        return inRow(mutation.key, status);
      }
    }
    if (!isAllowed(cell)) return inRow(mutation.key, refusal(cell));
    if (cell.kind != CellKind::kValue) LEMON_RETURN_IF_ERROR(inRow(mutation.key, checkKind(cell, isUpdate)));
    if (!first && compareColumns(previous, cell) > 0) {
      return inRow(mutation.key, invalidArgument("the packed cells are out of order"));
    }
  }
  if (!reader.ok()) return inRow(mutation.key, invalidArgument("the packed cells are malformed"));
  if (first && !mutation.deletesRow) return inRow(mutation.key, invalidArgument("a put needs a column"));
  return absl::OkStatus();
}

}  // namespace lemon

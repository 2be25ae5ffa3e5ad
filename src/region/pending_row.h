#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "region/pieces.h"
#include "region/row_head.h"

namespace lemon {

// A row that a write touches. Of a wide row it holds only the pieces that the write needs.
struct PendingRow {
  // Takes the head and the cells that Space::kRows has.
  void load(const RowHead& storedHead, std::string_view storedCells);
  absl::Status loadPieces(const StoreReader& reader, WantedColumns& wanted);
  // Whether a cell that it holds has expired.
  bool isDue(int64_t now) const;
  // Adds its changes to `batch`, and brings the head up to date. `scratch` saves allocations.
  void store(const Retention& retention, Batch& batch, ExpiryWriter& expiries, std::string& scratch);

  std::string_view key;
  uint32_t firstMutation = 0;
  RowHead head;  // Its last two fields, and isWide, are as stored.
  std::string cells;
  std::vector<Piece> pieces;
  bool isInSlice = false;
  bool isLoaded = false;
  bool isEdited = false;
  bool mayExpire = false;  // Though no family has a time to live.
};

}  // namespace lemon

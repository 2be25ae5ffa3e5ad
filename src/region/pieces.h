#pragma once

#include <lemon/read.h>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/mutation.h"
#include "model/retention.h"
#include "region/expiry_queue.h"
#include "region/store.h"

// A wide row's cells lie in Space::kPieces, cut between columns. A piece's key ends in its upper bound, so
// one seek finds the piece that a column belongs in.
namespace lemon {

// A row that outgrows this becomes wide.
inline constexpr size_t kWidestWholeRow = 32 << 10;

struct Piece {
  std::string key;
  int64_t expiry = kNever;
  std::string cells;  // Empty only for the last piece, where none is stored.
};

// The columns of a wide row that a read or a write needs.
class WantedColumns {
 public:
  void addAll();
  void addFamily(std::string_view family);
  void addColumn(std::string_view family, std::string_view qualifier);
  void add(const ColumnSelection& selection);
  void add(const PackedMutation& mutation);

  // The pieces that those columns belong in, in order.
  absl::StatusOr<std::vector<Piece>> read(const StoreReader& reader, std::string_view key,
                                          StoreReader::Caching caching);

 private:
  std::vector<std::pair<std::string, std::string>> spans_;  // Both bounds are inclusive.
};

// Appends the pieces' cells as one packed row. False if one is damaged.
bool joinPieces(std::span<const Piece> pieces, std::string& row);

// Adds the changes of one row's pieces to a batch.
class PieceWriter {
 public:
  PieceWriter(std::string_view key, const Retention& retention, Batch& batch, ExpiryWriter& expiries)
      : key_(key), retention_(retention), batch_(batch), expiries_(expiries) {}

  void remove(const Piece& piece);
  // These return the bytes that the new pieces have. All of `row` belongs in the old ones.
  uint64_t replace(std::span<const Piece> old, std::string_view row);
  uint64_t create(std::string_view row);

 private:
  uint64_t replace(const Piece& old, std::span<const Cell> cells);
  uint64_t put(std::string_view pieceKey, const Cell& first, std::string_view cells);

  const std::string_view key_;
  const Retention& retention_;
  Batch& batch_;
  ExpiryWriter& expiries_;
};

// The keys of the pieces of the rows in a range.
KeyRange pieceRange(const KeyRange& rows);

}  // namespace lemon

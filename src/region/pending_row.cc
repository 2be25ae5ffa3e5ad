#include "region/pending_row.h"

#include <algorithm>

#include "base/text.h"

namespace lemon {

absl::Status damagedRow(std::string_view key) {
  return dataLoss("the stored row {} is damaged", quotedBriefly(key));
}

void PendingRow::load(const RowHead& storedHead, std::string_view storedCells) {
  head = storedHead;
  cells = storedCells;
  mayExpire = head.isWide || head.expiry != kNever;
}

// The markers join and leave the index with the row, so any write may need them.
absl::Status PendingRow::loadPieces(const StoreReader& reader, WantedColumns& wanted) {
  if (head.markers > 0) wanted.addFamily(kMarkerFamily);
  LEMON_ASSIGN_OR_RETURN(pieces, wanted.read(reader, key, StoreReader::Caching::kFill));
  return joinPieces(pieces, cells) ? absl::OkStatus() : damagedRow(key);
}

bool PendingRow::isDue(int64_t now) const {
  return head.expiry <= now ||
         std::ranges::any_of(pieces, [&](const Piece& piece) { return piece.expiry <= now; });
}

// Replicas must cut a row alike, since expiry goes by pieces. They may differ in whether they store it
// between two runs of a write, but there it is not live, and so is whole either way.
void PendingRow::store(const Retention& retention, Batch& batch, ExpiryWriter& expiries,
                       std::string& scratch) {
  const RowHead old = head;
  PieceWriter writer(key, retention, batch, expiries);
  uint64_t bytesElsewhere = old.isWide ? old.bytes : 0;
  for (const Piece& piece : pieces) bytesElsewhere -= piece.cells.size();

  head.expiry = kNever;
  if (bytesElsewhere > 0) {
    head.bytes = bytesElsewhere + writer.replace(pieces, cells);
  } else {
    for (const Piece& piece : pieces) writer.remove(piece);
    head.isWide = head.isLive() && cells.size() > kWidestWholeRow;
    head.bytes = head.isWide ? writer.create(cells) : cells.size();
    if (!head.isWide && (mayExpire || retention.hasTimeToLive()))
      head.expiry = retention.earliestExpiry(cells);
  }
  if (head.expiry != old.expiry) {
    expiries.remove(old.expiry, key);
    expiries.add(head.expiry, key);
  }
  if (head.bytes > 0) {
    head.isPlain &= !head.isWide;
    scratch.clear();
    head.appendTo(scratch);
    batch.put(Space::kRows, key, head.isWide ? scratch : scratch.append(cells));
  } else if (old.bytes > 0) {
    batch.remove(Space::kRows, key);
  }
}

}  // namespace lemon

#include "region/pieces.h"

#include <algorithm>

#include "model/layout.h"
#include "model/selection.h"
#include "region/row_head.h"

namespace lemon {
namespace {

// A piece is cut into ones of half this size when it outgrows it.
constexpr size_t kLargestPiece = 16 << 10;

constexpr std::string_view kColumnBound = "c";
constexpr std::string_view kLastBound = "z";

// Keeps the order of keys, also with a terminator behind them.
std::string escapeKey(std::string_view key) {
  std::string escaped;
  for (const char byte : key) {
    escaped.push_back(byte);
    if (byte == '\0') escaped.push_back('\xff');
  }
  return escaped;
}

std::string rowPrefix(std::string_view key) { return escapeKey(key).append(2, '\0'); }

// No family's name has a zero byte, so bounds sort as their columns do.
std::string boundOf(std::string_view family, std::string_view qualifier) {
  return std::string(kColumnBound).append(family).append(1, '\0').append(qualifier);
}

// Between two columns. Before a large one it is as high as is simple, so that columns that are added in
// ascending order do not each fall into the large one's piece.
std::string boundBetween(const Cell& last, const Cell& next) {
  std::string bound = boundOf(last.family, last.qualifier);
  if (next.value.size() <= kLargestPiece / 2 || next.qualifier.empty()) return bound;
  std::string below = boundOf(next.family, next.qualifier);
  if (below.back() == '\0') {
    below.pop_back();
  } else {
    below.back() = static_cast<char>(static_cast<uint8_t>(below.back()) - 1);
    below.append(8, '\xff');
  }
  return std::max(bound, below);
}

}  // namespace

void WantedColumns::addAll() { spans_.emplace_back("", kLastBound); }

void WantedColumns::addFamily(std::string_view family) {
  spans_.emplace_back(boundOf(family, ""), std::string(kColumnBound).append(family).append(1, '\1'));
}

void WantedColumns::addColumn(std::string_view family, std::string_view qualifier) {
  const std::string bound = boundOf(family, qualifier);
  spans_.emplace_back(bound, bound);
}

void WantedColumns::add(const ColumnSelection& selection) {
  if (selectsAllColumns(selection)) addAll();
  for (const std::string& family : selection.families) addFamily(family);
  for (const auto& [family, qualifier] : selection.columns) addColumn(family, qualifier);
}

void WantedColumns::add(const PackedMutation& mutation) {
  if (mutation.deletesRow || mutation.tidies()) addAll();
  for (CellReader edits(mutation.cells); edits.next();) {
    const Cell& edit = edits.cell();
    if (!edit.isOfWholeFamily()) {
      addColumn(edit.family, edit.qualifier);
    } else if (edit.family.empty()) {
      addAll();
    } else {
      addFamily(edit.family);
    }
  }
}

absl::StatusOr<std::vector<Piece>> WantedColumns::read(const StoreReader& reader, std::string_view key,
                                                       StoreReader::Caching caching) {
  std::ranges::sort(spans_);
  const std::string prefix = rowPrefix(key);
  KeyRange range = prefixRange(prefix);
  std::vector<Piece> pieces;
  for (const auto& [first, last] : spans_) {
    const auto isCovered = [&, &last = last] {
      return !pieces.empty() && std::string_view(pieces.back().key).substr(prefix.size()) >= last;
    };
    if (isCovered()) continue;
    range.start = std::max(prefix + first, pieces.empty() ? "" : pieces.back().key + '\0');
    bool isWhole = true;
    LEMON_RETURN_IF_ERROR(
        reader.scan(Space::kPieces, range, caching, [&](std::string_view pieceKey, std::string_view value) {
          ByteReader bytes(value);
          const auto expiry = static_cast<int64_t>(bytes.varint());
          pieces.emplace_back(std::string(pieceKey), expiry == 0 ? kNever : expiry,
                              std::string(bytes.rest()));
          isWhole = !bytes.empty();
          return isWhole && !isCovered();
        }));
    if (!isWhole) return damagedRow(key);
    if (!isCovered()) pieces.emplace_back(prefix + std::string(kLastBound));
  }
  return pieces;
}

bool joinPieces(std::span<const Piece> pieces, std::string& row) {
  if (pieces.size() == 1) {
    row += pieces[0].cells;
    return true;
  }
  std::vector<Cell> cells;
  for (const Piece& piece : pieces) {
    CellReader reader(piece.cells);
    while (reader.next()) cells.push_back(reader.cell());
    if (!reader.ok()) return false;
  }
  packRow(cells, row);
  return true;
}

void PieceWriter::remove(const Piece& piece) {
  if (piece.cells.empty()) return;
  batch_.remove(Space::kPieces, piece.key);
  expiries_.remove(piece.expiry, key_, piece.key);
}

uint64_t PieceWriter::create(std::string_view row) {
  const Piece all = {rowPrefix(key_).append(kLastBound)};
  return replace({&all, 1}, row);
}

uint64_t PieceWriter::replace(std::span<const Piece> old, std::string_view row) {
  const size_t boundStart = rowPrefix(key_).size();
  uint64_t bytes = 0;
  std::vector<Cell> cells;
  CellReader reader(row);
  bool hasCell = reader.next();
  for (const Piece& piece : old) {
    const std::string_view bound = std::string_view(piece.key).substr(boundStart);
    const size_t familyEnd = bound.find('\0');
    Cell last;
    if (bound != kLastBound) last = {bound.substr(1, familyEnd - 1), bound.substr(familyEnd + 1)};
    cells.clear();
    for (; hasCell && (bound == kLastBound || compareColumns(reader.cell(), last) <= 0);
         hasCell = reader.next()) {
      cells.push_back(reader.cell());
    }
    bytes += replace(piece, cells);
  }
  return bytes;
}

uint64_t PieceWriter::replace(const Piece& old, std::span<const Cell> cells) {
  if (cells.empty()) {
    remove(old);
    return 0;
  }
  std::string packed;
  packRow(cells, packed);
  if (packed == old.cells && retention_.earliestExpiry(packed) == old.expiry) return packed.size();
  expiries_.remove(old.expiry, key_, old.key);
  if (packed.size() <= kLargestPiece) return put(old.key, cells[0], packed);

  const auto sizeOf = [](const Cell& cell) { return cell.qualifier.size() + cell.value.size() + 2; };
  uint64_t bytes = 0;
  while (!cells.empty()) {
    size_t count = 1;
    for (size_t size = sizeOf(cells[0]); count < cells.size(); ++count) {
      size += sizeOf(cells[count]);
      if (size > kLargestPiece / 2 && compareColumns(cells[count - 1], cells[count]) != 0) break;
    }
    packed.clear();
    packRow(cells.first(count), packed);
    bytes +=
        put(count == cells.size() ? old.key : rowPrefix(key_) + boundBetween(cells[count - 1], cells[count]),
            cells[0], packed);
    cells = cells.subspan(count);
  }
  return bytes;
}

uint64_t PieceWriter::put(std::string_view pieceKey, const Cell& first, std::string_view cells) {
  const int64_t expiry = retention_.earliestExpiry(cells);
  std::string value;
  appendVarint(value, expiry == kNever ? 0 : expiry);
  batch_.put(Space::kPieces, pieceKey, value.append(cells));
  expiries_.add(expiry, key_, pieceKey, first);
  return cells.size();
}

KeyRange pieceRange(const KeyRange& rows) { return {escapeKey(rows.start), escapeKey(rows.end)}; }

}  // namespace lemon

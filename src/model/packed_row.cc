#include "model/packed_row.h"

namespace lemon {
namespace {

// The timestamp that most cells share, if there is one, so that few have to state their own.
int64_t commonTimestamp(std::span<const Cell> cells) {
  int64_t leader = 0;
  size_t lead = 0;
  for (const Cell& cell : cells) {
    if (lead == 0) leader = cell.timestamp;
    lead = cell.timestamp == leader ? lead + 1 : lead - 1;
  }
  return leader;
}

}  // namespace

void packRow(std::span<const Cell> cells, std::string& out) {
  if (cells.empty()) return;
  const int64_t rowTimestamp = commonTimestamp(cells);

  constexpr size_t kMostBytesOfLengths = 12;
  size_t room = kMaxVarintBytes;
  for (const Cell& cell : cells) {
    room += kMostBytesOfLengths + cell.family.size() + cell.qualifier.size() + cell.value.size() +
            (cell.timestamp == rowTimestamp ? 0 : kMaxVarintBytes) +
            (cell.timeToLive == 0 ? 0 : kMaxVarintBytes);
  }
  out.resize(out.size() + room);
  char* next = writeVarint(out.data() + out.size() - room, rowTimestamp);

  std::string_view family;
  for (const Cell& cell : cells) {
    unsigned flags = static_cast<unsigned>(cell.kind) * CellReader::kKindUnit;
    if (!isSameView(cell.family, family) && cell.family != family) flags |= CellReader::kNewFamily;
    if (cell.timestamp != rowTimestamp) flags |= CellReader::kOwnTimestamp;
    if (cell.timeToLive != 0) flags |= CellReader::kOwnTimeToLive;
    family = cell.family;

    next = writeVarint(next, cell.qualifier.size() << 1 | (flags != 0 ? 1 : 0));
    if (flags != 0) *next++ = static_cast<char>(flags);
    if ((flags & CellReader::kNewFamily) != 0) next = copyBytes(writeVarint(next, family.size()), family);
    if ((flags & CellReader::kOwnTimestamp) != 0) next = writeVarint(next, cell.timestamp);
    if ((flags & CellReader::kOwnTimeToLive) != 0) next = writeVarint(next, cell.timeToLive);
    next = copyBytes(next, cell.qualifier);
    next = copyBytes(writeVarint(next, cell.value.size()), cell.value);
  }
  out.resize(next - out.data());
}

}  // namespace lemon

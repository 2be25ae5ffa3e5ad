#include "index/posting_delta.h"

#include <algorithm>

namespace lemon {

std::string_view DeltaEncoder::encode(std::span<Change> changes) {
  if (!std::ranges::is_sorted(changes, {}, &Change::offset))
    std::ranges::stable_sort(changes, {}, &Change::offset);
  added_.clear();
  removed_.clear();
  for (size_t i = 0; i < changes.size(); ++i) {
    const bool isLastOfRow = i + 1 == changes.size() || changes[i + 1].offset() != changes[i].offset();
    if (isLastOfRow) (changes[i].isRemoval() ? removed_ : added_).push_back(changes[i].offset());
  }
  operand_.clear();
  IdSet::append(added_, operand_);
  IdSet::append(removed_, operand_);
  return operand_;
}

bool PostingMerger::merge(std::span<const std::string_view> operands, bool isComplete,
                          std::string& result) const {
  if (operands.size() == 1 && isComplete) {
    // The usual case of a rare term needs no bitmap: the operand is the posting, if it removes nothing.
    ByteReader reader(operands[0]);
    if (!IdSet::skip(reader) && reader.ok()) return true;
    if (reader.rest() == std::string_view("\0", 1)) {
      result = operands[0];
      return true;
    }
  }
  IdSet added;
  IdSet removed;
  for (const std::string_view operand : operands) {
    ByteReader reader(operand);
    const IdSet nowAdded = IdSet::read(reader);
    const IdSet nowRemoved = IdSet::read(reader);
    if (!reader.ok() || !reader.empty()) return false;
    added.remove(nowRemoved);
    added.add(nowAdded);
    if (!isComplete) {
      removed.remove(nowAdded);
      removed.add(nowRemoved);
    }
  }
  if (isComplete && added.empty()) return true;
  added.appendTo(result);
  removed.appendTo(result);
  return true;
}

}  // namespace lemon

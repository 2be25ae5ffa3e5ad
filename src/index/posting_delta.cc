#include "index/posting_delta.h"

#include <algorithm>

#include "index/number_delta.h"

namespace lemon {
namespace {

// Calls visit(change) with the last change of each row, ascending.
template <typename Visit>
void forEachLastChange(std::span<Change> changes, Visit visit) {
  if (!std::ranges::is_sorted(changes, {}, &Change::offset))
    std::ranges::stable_sort(changes, {}, &Change::offset);
  for (size_t i = 0; i < changes.size(); ++i) {
    if (i + 1 == changes.size() || changes[i + 1].offset() != changes[i].offset()) visit(changes[i]);
  }
}

}  // namespace

void applyChanges(std::span<Change> changes, std::vector<Offset>& ascending) {
  if (changes.empty()) return;
  const size_t older = ascending.size();
  size_t next = 0;
  const auto keepBelow = [&](Offset end) {
    for (; next < older && ascending[next] < end; ++next) ascending.push_back(ascending[next]);
  };
  forEachLastChange(changes, [&](Change change) {
    keepBelow(change.offset());
    if (next < older && ascending[next] == change.offset()) ++next;
    if (!change.isRemoval()) ascending.push_back(change.offset());
  });
  keepBelow(UINT32_MAX);
  ascending.erase(ascending.begin(), ascending.begin() + static_cast<ptrdiff_t>(older));
}

std::string_view DeltaEncoder::encode(std::span<Change> changes) {
  added_.clear();
  removed_.clear();
  forEachLastChange(
      changes, [&](Change change) { (change.isRemoval() ? removed_ : added_).push_back(change.offset()); });
  operand_.clear();
  IdSet::append(added_, operand_);
  IdSet::append(removed_, operand_);
  return operand_;
}

bool PostingMerger::merge(std::span<const std::string_view> operands, bool isComplete,
                          std::string& result) const {
  if (!operands.empty() && holdsNumbers(operands[0])) return mergeNumbers(operands, isComplete, result);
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

#include "index/foreign_ids.h"

#include "index/kernels.h"
#include "index/keys.h"
#include "model/layout.h"

namespace lemon {
namespace {

std::vector<Change> removalsOutside(const Posting& posting, const Posting& live) {
  std::vector<Change> removals;
  std::vector<uint16_t> bits;
  Words scratch;
  for (unsigned block = 0; block < kBlocksPerSegment; ++block) {
    if (posting.count(block) == 0) continue;
    const Words& kept = live.expand(block, scratch);
    if (posting.isList(block)) {
      bits.clear();
      std::ranges::copy_if(posting.list(block), std::back_inserter(bits),
                           [&](uint16_t bit) { return !kept.test(bit); });
    } else {
      bits.resize(andNotWords(posting.words(block), kept, scratch));
      listBits(scratch, bits.size(), bits.data());
    }
    for (const uint16_t bit : bits) removals.emplace_back(0, block << kBlockBits | bit, true);
  }
  return removals;
}

absl::Status purgeNumbers(const Posting& live, std::string_view key, std::string_view stored, Batch& batch) {
  std::vector<RowNumber> rows;
  if (!decodeNumbers(stored, rows)) return dataLoss("a stored block of numbers is damaged");
  const Offset first = PostingKeyBuilder::firstOffsetIn(key);
  std::erase_if(rows, [&](const RowNumber& row) { return live.contains(first + row.bit); });
  for (RowNumber& row : rows) row.isRemoval = true;
  if (!rows.empty()) batch.merge(Space::kCoprocessor, key, encodeNumbers(rows));
  return absl::OkStatus();
}

absl::Status purgePosting(const IndexView& view, std::string_view key, std::string_view stored,
                          Batch& batch) {
  const std::string liveKey(PostingKeyBuilder::liveRowsBeside(key));
  LEMON_ASSIGN_OR_RETURN(const PostingPointer live, view.posting(liveKey));
  if (holdsNumbers(stored)) return purgeNumbers(*live, key, stored, batch);
  LEMON_ASSIGN_OR_RETURN(const PostingPointer posting, Posting::decode(stored, view.position));
  std::vector<Change> removals = removalsOutside(*posting, *live);
  if (!removals.empty()) batch.merge(Space::kCoprocessor, key, DeltaEncoder().encode(removals));
  return absl::OkStatus();
}

}  // namespace

void ForeignIdWriter::add(RowId id) {
  if (segmentOf(id) != segment_) writeSegment();
  segment_ = segmentOf(id);
  removals_.emplace_back(0, offsetOf(id), true);
}

void ForeignIdWriter::writeSegment() {
  if (removals_.empty()) return;
  batch_.merge(Space::kCoprocessor, PostingKeyBuilder(segment_).liveRows(), DeltaEncoder().encode(removals_));
  removals_.clear();
}

void ForeignIdWriter::finish() {
  writeSegment();
  // An empty value would go at the next compaction.
  batch_.put(Space::kCoprocessor, kForeignIdsKey, "1");
}

absl::StatusOr<std::optional<std::string>> purgePostings(const IndexView& view, const std::string& from,
                                                         Batch& batch) {
  // So that the view is not held for long, and the applier never waits long behind the batch.
  constexpr size_t kBytesAtOnce = 256 << 10;
  size_t bytes = 0;
  std::optional<std::string> next;
  absl::Status status;
  LEMON_RETURN_IF_ERROR(
      view.reader.scan(Space::kCoprocessor, intersect(prefixRange(kPostingPrefix), {from, {}}),
                       StoreReader::Caching::kBypass, [&](std::string_view key, std::string_view stored) {
                         if (bytes >= kBytesAtOnce) {
                           next = key;
                           return false;
                         }
                         bytes += key.size() + stored.size();
                         status = purgePosting(view, key, stored, batch);
                         return status.ok();
                       }));
  LEMON_RETURN_IF_ERROR(status);
  return next;
}

void unmarkForeignIds(Batch& batch) { batch.remove(Space::kCoprocessor, kForeignIdsKey); }

}  // namespace lemon

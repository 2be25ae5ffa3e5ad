#include "index/verify.h"

#include <algorithm>
#include <numeric>

#include "base/hash.h"
#include "index/kernels.h"
#include "index/keys.h"
#include "model/layout.h"
#include "region/entity_store.h"
#include "region/key_runs.h"

namespace lemon {
namespace {

using Caching = StoreReader::Caching;

// Stands for a set of pairs of a key and a number, in whatever order they come.
struct Fingerprint {
  void add(std::string_view key, uint64_t number) {
    ++pairs;
    sum += hashBytes(key, number);
  }
  void add(std::string_view key, Offset offset, std::optional<Ordinal> ordinal) {
    add(key,
        ordinal ? hashBytes({reinterpret_cast<const char*>(&*ordinal), sizeof(Ordinal)}, offset) : offset);
  }
  bool operator==(const Fingerprint&) const = default;

  uint64_t pairs = 0;
  uint64_t sum = 0;
};

absl::StatusOr<Fingerprint> fingerprintPostings(const IndexView& view, const std::atomic<bool>& cancelled) {
  std::vector<std::string_view> recent = view.active->keys();
  if (view.frozen != nullptr) std::ranges::copy(view.frozen->keys(), std::back_inserter(recent));
  std::ranges::sort(recent);
  recent.erase(std::ranges::unique(recent).begin(), recent.end());
  auto nextRecent = recent.begin();

  Fingerprint fingerprint;
  std::vector<uint16_t> bits(kBlockIds);
  Words scratch;
  Words liveScratch;
  const auto addPosting = [&](std::string_view key, std::string_view stored) -> absl::Status {
    const std::optional<ParsedKey> term = ParsedKey::of(key);
    // Of a generation that is still being built, or that waits to be removed.
    if (term && term->generation != view.rules->generationOf(term->family, term->qualifier))
      return absl::OkStatus();
    PostingPointer live;
    if (view.index->mayHaveForeignIds()) {
      LEMON_ASSIGN_OR_RETURN(live, view.posting(std::string(PostingKeyBuilder::liveRowsBeside(key))));
    }
    if (term && term->kind == TermKind::kNumbers) {
      LEMON_ASSIGN_OR_RETURN(const NumberBlockPointer numbers, view.numbersFrom(key, stored));
      std::vector<RowNumber> rows;
      numbers->read(nullptr, rows);
      for (const RowNumber& row : rows) {
        const Offset offset = PostingKeyBuilder::firstOffsetIn(key) + row.bit;
        if (live == nullptr || live->contains(offset)) fingerprint.add(key, offset, row.ordinal);
      }
      return absl::OkStatus();
    }
    LEMON_ASSIGN_OR_RETURN(const PostingPointer posting, view.postingFrom(key, stored));
    for (unsigned block = 0; block < kBlocksPerSegment; ++block) {
      if (posting->count(block) == 0) continue;
      const Words* mask = live != nullptr ? &live->expand(block, liveScratch) : nullptr;
      const uint32_t count = listBits(posting->expand(block, scratch), kBlockIds, bits.data());
      for (const uint16_t bit : std::span(bits).first(count)) {
        if (mask == nullptr || mask->test(bit)) fingerprint.add(key, block << kBlockBits | bit);
      }
    }
    return absl::OkStatus();
  };
  absl::Status status;
  const auto add = [&](std::string_view key, std::string_view stored) {
    status.Update(addPosting(key, stored));
  };
  LEMON_RETURN_IF_ERROR(view.reader.scan(Space::kCoprocessor, prefixRange(kPostingPrefix), Caching::kBypass,
                                         [&](std::string_view key, std::string_view stored) {
                                           for (; nextRecent != recent.end() && *nextRecent <= key;
                                                ++nextRecent) {
                                             if (*nextRecent != key) add(*nextRecent, {});
                                           }
                                           add(key, stored);
                                           return !cancelled;
                                         }));
  for (; nextRecent != recent.end(); ++nextRecent) add(*nextRecent, {});
  LEMON_RETURN_IF_ERROR(status);
  return fingerprint;
}

absl::StatusOr<Fingerprint> fingerprintKeyRuns(const IndexView& view, const std::atomic<bool>& cancelled) {
  constexpr size_t kIdsAtOnce = 1024;
  Fingerprint fingerprint;
  std::vector<RowId> ids;
  for (RowId first = 0; first < view.nextId && !cancelled; first += kIdsAtOnce) {
    ids.resize(std::min(kIdsAtOnce, view.nextId - first));
    std::iota(ids.begin(), ids.end(), first);
    LEMON_ASSIGN_OR_RETURN(const std::vector<std::string> keys, readKeys(view.reader, ids));
    for (size_t i = 0; i < ids.size(); ++i) {
      if (!keys[i].empty()) fingerprint.add(keys[i], ids[i]);
    }
  }
  return fingerprint;
}

}  // namespace

absl::StatusOr<Digest> verifyIndex(const IndexView& view, const std::atomic<bool>& cancelled) {
  Fingerprint rowKeys;
  Fingerprint rowTerms;
  uint64_t hash = 0;
  LEMON_RETURN_IF_ERROR(
      EntityStore::scan(view.reader, {}, Caching::kBypass, [&](RowId id, const KeyedRow& row) {
        rowKeys.add(row.key, id);
        hash += hashBytes(row.row, hashBytes(row.key, id));
        forEachPostingKey(*view.rules, id, row.row,
                          [&](std::string_view key, std::optional<Ordinal> ordinal) {
                            rowTerms.add(key, offsetOf(id), ordinal);
                          });
        return !cancelled;
      }));
  LEMON_ASSIGN_OR_RETURN(const Fingerprint listedKeys, fingerprintKeyRuns(view, cancelled));
  LEMON_ASSIGN_OR_RETURN(const Fingerprint indexedTerms, fingerprintPostings(view, cancelled));
  if (cancelled) return unavailable("the shard is closing");
  if (rowKeys != listedKeys) {
    return dataLoss("the {} keys listed by ID differ from those of the {} rows", listedKeys.pairs,
                    rowKeys.pairs);
  }
  if (rowTerms != indexedTerms) {
    return dataLoss("the {} terms in the index differ from the {} of the rows", indexedTerms.pairs,
                    rowTerms.pairs);
  }
  return Digest{rowKeys.pairs, hash};
}

}  // namespace lemon

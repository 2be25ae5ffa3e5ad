#include "region/expiry_queue.h"

#include "model/layout.h"
#include "model/mutation.h"

namespace lemon {
namespace {

using Caching = StoreReader::Caching;

constexpr std::string_view kQueuePrefix = "x";
constexpr size_t kBatchBytes = 128 << 10;

std::string keyAt(int64_t time) {
  std::string key(kQueuePrefix);
  appendFixed(key, static_cast<uint64_t>(time));
  return key;
}

std::string entryKey(int64_t expiry, std::string_view key, std::string_view piece) {
  return piece.empty() ? keyAt(expiry).append("r").append(key) : keyAt(expiry).append("p").append(piece);
}

}  // namespace

void ExpiryWriter::add(int64_t expiry, std::string_view key, std::string_view piece, Cell column) {
  if (expiry == kNever) return;
  column = {column.family, column.qualifier, {}, 0, CellKind::kExpire};
  std::string cells;
  packRow({&column, 1}, cells);
  std::string mutation;
  PackedMutation{key, false, cells}.appendTo(mutation);
  batch_.put(Space::kState, entryKey(expiry, key, piece), mutation);
  earliest_ = std::min(earliest_, expiry);
}

void ExpiryWriter::remove(int64_t expiry, std::string_view key, std::string_view piece) {
  if (expiry != kNever) batch_.remove(Space::kState, entryKey(expiry, key, piece));
}

absl::StatusOr<int64_t> findEarliestExpiry(const StoreReader& reader, int64_t from) {
  int64_t earliest = kNever;
  LEMON_RETURN_IF_ERROR(reader.scan(Space::kState, {keyAt(from), keyAt(kNever)}, Caching::kFill,
                                    [&](std::string_view key, std::string_view) {
                                      ByteReader time(key.substr(kQueuePrefix.size()));
                                      earliest = static_cast<int64_t>(time.fixed<uint64_t>());
                                      return false;
                                    }));
  return earliest;
}

absl::StatusOr<std::string> readDueMutations(const StoreReader& reader, int64_t from, int64_t now) {
  std::string mutations;
  LEMON_RETURN_IF_ERROR(reader.scan(Space::kState, {keyAt(from), keyAt(now + 1)}, Caching::kFill,
                                    [&](std::string_view, std::string_view mutation) {
                                      return mutations.append(mutation).size() < kBatchBytes;
                                    }));
  return mutations;
}

absl::StatusOr<std::vector<std::string>> readDueKeys(const StoreReader& reader, int64_t from, int64_t now,
                                                     size_t most) {
  std::vector<std::string> keys;
  LEMON_RETURN_IF_ERROR(reader.scan(Space::kState, {keyAt(from), keyAt(now + 1)}, Caching::kFill,
                                    [&](std::string_view, std::string_view mutation) {
                                      keys.emplace_back(ByteReader(mutation).sized());
                                      return keys.size() < most;
                                    }));
  return keys;
}

absl::Status removeExpiriesOutside(Store& store, const KeyRange& range) {
  return store.rewrite(Space::kState, prefixRange(kQueuePrefix),
                       [&](std::string_view key, std::string_view mutation, Batch& batch) {
                         if (!contains(range, ByteReader(mutation).sized())) batch.remove(Space::kState, key);
                       });
}

}  // namespace lemon

#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <string>
#include <vector>

#include "index/bitmap_index.h"

// Reads a column's values from the index's keys: the stored ones and those of the memstores.
namespace lemon {

// One value of a column in one segment. Valid during the visit. Its rows may be none, and may be foreign.
class ValueTerm {
 public:
  ValueTerm(const IndexView& view, const IndexedColumn& column, std::string_view key, std::string_view stored)
      : view_(view), column_(column), key_(key), stored_(stored) {}

  // The value as its key has it, which tells it from all others. A long one is its first kKeptBytes and a
  // hash, so long values that begin alike come in no useful order.
  std::string_view abridged() const { return key_.substr(column_.prefix.size() + 1); }
  bool isLong() const { return abridged().size() > kKeptBytes; }
  // The whole value, for which a long one reads a row. None if no live row has a long one.
  absl::StatusOr<std::optional<std::string>> value() const;

  // For IndexView::posting(), which caches.
  std::string_view key() const { return key_; }
  // These two pass the cache by. The second is far cheaper for a rare value, and replaces `ascending`.
  absl::StatusOr<PostingPointer> posting() const { return view_.postingFrom(key_, stored_); }
  absl::Status offsets(std::vector<Offset>& ascending) const;

 private:
  const IndexView& view_;
  const IndexedColumn& column_;
  const std::string_view key_;
  const std::string_view stored_;
};

// Returns whether to go on.
using ValueVisitor = absl::FunctionRef<absl::StatusOr<bool>(const ValueTerm& term)>;

struct ValueScan {
  // Or kUnsliced, for the values of a typed column that its slices lack.
  TermKind kind = TermKind::kValue;
  // Of abridged values: ascending and apart. None means all.
  std::span<const KeyRange> ranges;
  // Saves sorting, for a caller that only unites rows: values then come in no order, and one may come again
  // with some of its rows.
  bool mayRepeat = false;
};

// Whether any of some ascending ranges that lie apart has the key.
bool contains(std::span<const KeyRange> ascending, std::string_view key);

// Visits each value once, in the byte order of abridged(). It holds 16 bytes for each in the memstores.
absl::Status forEachValue(const IndexView& view, Segment segment, const IndexedColumn& column,
                          const ValueScan& scan, ValueVisitor visit);

}  // namespace lemon

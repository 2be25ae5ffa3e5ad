#include "index/row_source.h"

#include <algorithm>
#include <numeric>

#include "base/budget.h"
#include "base/text.h"
#include "model/layout.h"
#include "region/entity_store.h"
#include "region/key_runs.h"

namespace lemon {
namespace {

constexpr std::string_view kAndMore = " OR ...";

template <typename Value>
void tidy(std::vector<Closed<Value>>& ranges) {
  std::ranges::sort(ranges, {}, &Closed<Value>::low);
  std::vector<Closed<Value>> apart;
  for (const Closed<Value>& range : ranges) {
    if (range.high < range.low) continue;
    if (apart.empty() || apart.back().high < range.low) apart.push_back(range);
    apart.back().high = std::max(apart.back().high, range.high);
  }
  ranges = std::move(apart);
}

void tidy(std::vector<KeyRange>& ranges) {
  std::ranges::sort(ranges, {}, &KeyRange::start);
  std::vector<KeyRange> apart;
  for (KeyRange& range : ranges) {
    if (isEmpty(range)) continue;
    if (apart.empty() || !isBeforeEnd(range.start, apart.back())) {
      apart.push_back(std::move(range));
    } else if (range.end.empty() || !isBeforeEnd(range.end, apart.back())) {
      apart.back().end = std::move(range.end);
    }
  }
  ranges = std::move(apart);
}

template <typename Value>
bool isIn(const std::vector<Closed<Value>>& ascending, const std::optional<Value>& value) {
  if (!value) return false;
  const auto after = std::ranges::upper_bound(ascending, *value, {}, &Closed<Value>::low);
  return after != ascending.begin() && *value <= after[-1].high;
}

template <typename Element>
void moveAll(std::vector<Element>& from, std::vector<Element>& to) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

// A number of the column's units, if it has them, or else a written time.
std::optional<int64_t> timeOf(FieldType type, std::string_view value) {
  if (const auto ordinal = isTime(type) ? parseOrdinal(type, value) : std::nullopt) return intOf(*ordinal);
  const std::optional<ParsedTime> time = parseTime(value);
  return time ? std::optional(time->micros) : std::nullopt;
}

// Visits the stored rows' heads, each with the bytes that were read for it. Keys that only a segment has
// count too, since there may be millions of them in a row.
absl::Status scanStored(const StoreReader& reader, const KeyRange& range,
                        absl::FunctionRef<bool(const RowHead&, size_t)> visit) {
  absl::Status status;
  LEMON_RETURN_IF_ERROR(reader.scan(Space::kRows, range, StoreReader::Caching::kFill,
                                    [&](std::string_view key, std::string_view value) {
                                      const std::optional<RowHead> head = RowHead::read(value);
                                      if (!head) status = damagedRow(key);
                                      return head && visit(*head, value.size());
                                    }));
  return status;
}

std::string liveRowsKey(Segment segment) { return std::string(PostingKeyBuilder(segment).liveRows()); }

}  // namespace

std::string NumberRange::describe() const {
  const FieldType type = column.rule->type;
  const Closed<Ordinal> all = ordinalsOf(type);
  return fmt::format("{}.{}:[{} TO {}], from slices", escaped(column.family), escaped(column.qualifier),
                     ordinals.low <= all.low ? "*" : formatOrdinal(type, ordinals.low),
                     ordinals.high >= all.high ? "*" : formatOrdinal(type, ordinals.high));
}

void ValueSource::absorb(RowSource& other) {
  auto& source = dynamic_cast<ValueSource&>(other);
  moveAll(source.numbers_, numbers_);
  moveAll(source.times_, times_);
  moveAll(source.addresses_, addresses_);
  moveAll(source.bytes_, bytes_);
  if (!description_.ends_with(kAndMore)) description_ += kAndMore;
}

void ValueSource::finish() {
  tidy(numbers_);
  tidy(times_);
  tidy(addresses_);
  tidy(bytes_);
  heads_.clear();
  scanned_ = bytes_;
  for (KeyRange& range : scanned_) {
    if (range.start.size() > kKeptBytes) range.start = heads_.emplace_back(range.start, 0, kKeptBytes);
    if (range.end.size() > kKeptBytes)
      range.end = prefixRange(heads_.emplace_back(range.end, 0, kKeptBytes)).end;
  }
  tidy(scanned_);
  if (!numbers_.empty() || !times_.empty() || !addresses_.empty()) scanned_.clear();
}

bool ValueSource::takes(std::string_view value) const {
  return (!numbers_.empty() && isIn(numbers_, parseNumber(value))) ||
         (!times_.empty() && isIn(times_, timeOf(column_.rule->type, value))) ||
         (!addresses_.empty() && isIn(addresses_, parseAddress(value))) || contains(bytes_, value);
}

// Of the values that parse, only numbers can be long.
absl::StatusOr<bool> ValueSource::takes(const ValueTerm& term) const {
  if (!term.isLong()) return takes(term.abridged());
  const std::string_view head = term.abridged().substr(0, kKeptBytes);
  const bool mayBeNumber = head.find_first_not_of("0123456789+-.eE") == std::string_view::npos;
  if (!(mayBeNumber && scanned_.empty()) &&
      !std::ranges::binary_search(heads_, head, std::less<std::string_view>())) {
    return contains(bytes_, term.abridged());
  }
  LEMON_ASSIGN_OR_RETURN(const std::optional<std::string> whole, term.value());
  return whole && takes(*whole);
}

absl::Status ValueSource::forEachMatch(const IndexView& view, Segment segment,
                                       absl::FunctionRef<bool(std::span<const Offset>)> visit) const {
  if (numbers_.empty() && times_.empty() && addresses_.empty() && bytes_.empty()) return absl::OkStatus();
  if (kind_ == TermKind::kUnsliced) {
    LEMON_ASSIGN_OR_RETURN(const PostingPointer rows,
                           view.posting(column_.key(segment, TermKind::kHasUnsliced)));
    if (rows->count() == 0) return absl::OkStatus();
  }
  std::vector<Offset> offsets;
  return forEachValue(view, segment, column_, {.kind = kind_, .ranges = scanned_, .mayRepeat = true},
                      [&](const ValueTerm& term) -> absl::StatusOr<bool> {
                        LEMON_ASSIGN_OR_RETURN(const bool isTaken, takes(term));
                        if (!isTaken) return true;
                        LEMON_RETURN_IF_ERROR(term.offsets(offsets));
                        return visit(offsets);
                      });
}

absl::StatusOr<PostingPointer> ValueSource::rowsIn(const IndexView& view, Segment segment) const {
  PostingBuilder rows;
  LEMON_RETURN_IF_ERROR(forEachMatch(view, segment, [&](std::span<const Offset> offsets) {
    for (const Offset offset : offsets) rows.add(offset);
    return true;
  }));
  return rows.finish();
}

absl::StatusOr<bool> ValueSource::hasRows(const IndexView& view) const {
  bool isFound = false;
  for (Segment segment = 0; segment < view.segmentCount() && !isFound; ++segment) {
    LEMON_ASSIGN_OR_RETURN(const PostingPointer live, view.posting(liveRowsKey(segment)));
    LEMON_RETURN_IF_ERROR(forEachMatch(view, segment, [&](std::span<const Offset> offsets) {
      isFound = std::ranges::any_of(offsets, [&](Offset offset) { return live->contains(offset); });
      return !isFound;
    }));
  }
  return isFound;
}

void KeySource::absorb(RowSource& other) {
  moveAll(dynamic_cast<KeySource&>(other).ranges_, ranges_);
  if (!description_.ends_with(kAndMore)) description_ += kAndMore;
}

void KeySource::finish() { tidy(ranges_); }

absl::StatusOr<KeySource::Survey> KeySource::survey(const IndexView& view) const {
  if (ranges_.size() == 1) {
    bool isAnyOutside = false;
    const auto note = [&](const RowHead&, size_t) { return !(isAnyOutside = true); };
    const auto& [start, end] = ranges_[0];
    if (!start.empty()) LEMON_RETURN_IF_ERROR(scanStored(view.reader, {{}, start}, note));
    if (!end.empty()) LEMON_RETURN_IF_ERROR(scanStored(view.reader, {end, {}}, note));
    if (!isAnyOutside) return Survey{Survey::Rows::kAll};
  }
  // A row costs as much as some dozens of keys by ID, and a large one more.
  constexpr uint64_t kBytesPerRow = 512;
  const uint64_t most = std::clamp<uint64_t>(view.nextId / 32, 1024, 65'536) + ranges_.size();
  uint64_t cost = 0;
  Survey found;
  for (const KeyRange& range : ranges_) {
    LEMON_RETURN_IF_ERROR(Budget::check());
    LEMON_RETURN_IF_ERROR(scanStored(view.reader, range, [&](const RowHead& head, size_t bytes) {
      if (head.isLive()) found.few.push_back(head.id);
      return (cost += 1 + bytes / kBytesPerRow) <= most;
    }));
    if (cost > most) return Survey{Survey::Rows::kMany};
  }
  std::ranges::sort(found.few);
  return found;
}

absl::StatusOr<PostingPointer> KeySource::rowsIn(const IndexView& view, Segment segment) const {
  std::call_once(surveyed_, [&] { survey_ = survey(view); });
  LEMON_RETURN_IF_ERROR(survey_.status());
  if (survey_->rows == Survey::Rows::kAll) return view.posting(liveRowsKey(segment));
  PostingBuilder rows;
  for (const RowId id : std::ranges::equal_range(survey_->few, segment, {}, segmentOf))
    rows.add(offsetOf(id));
  if (survey_->rows == Survey::Rows::kMany) {
    LEMON_RETURN_IF_ERROR(Budget::check());
    LEMON_RETURN_IF_ERROR(
        scanKeys(view.reader, idAt(segment, 0), idAt(segment + 1, 0), [&](RowId id, std::string_view key) {
          if (contains(ranges_, key)) rows.add(offsetOf(id));
        }));
  }
  return rows.finish();
}

}  // namespace lemon

#include "collect/top.h"

#include <algorithm>
#include <mutex>

#include "collect/ranked_rows.h"
#include "collect/shortlist.h"
#include "model/layout.h"
#include "query/bounds.h"
#include "region/key_runs.h"
#include "wire/convert.h"

namespace lemon {
namespace {

struct Hit {
  std::string sortKey;
  std::string key;  // Read only where it is needed.
  size_t shard;
  RowId id;
};

// A set for each shard. Null stands for the query's matches.
using Sets = std::vector<MatchSet>;

// SplitMix64's output for the row, in the sequence that the salt begins.
uint64_t randomPlace(uint64_t salt, RowId id) {
  uint64_t bits = salt + id * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

// Calls read(shard, ids, hits) for each shard's hits, with ascending IDs.
template <typename Read>
absl::Status forEachShard(std::vector<Hit*> hits, Read read) {
  std::ranges::sort(hits, {}, [](const Hit* hit) { return std::pair(hit->shard, hit->id); });
  std::vector<RowId> ids;
  for (size_t first = 0; first < hits.size(); first += ids.size()) {
    ids.clear();
    for (size_t i = first; i < hits.size() && hits[i]->shard == hits[first]->shard; ++i)
      ids.push_back(hits[i]->id);
    LEMON_RETURN_IF_ERROR(
        read(hits[first]->shard, std::span<const RowId>(ids), std::span(hits).subspan(first, ids.size())));
  }
  return absl::OkStatus();
}

// It orders by one field at a time. A field's best rows are few, and are then sorted by all the rest. Only
// the rows that tie at the page's start or end may be many, and those are a set that the next field orders.
class TopSearch {
 public:
  TopSearch(std::span<const ShardMatches> shards, const wire::ShardRequest::Query& question,
            ShardResources& resources)
      : shards_(shards),
        top_(question.top()),
        resources_(resources),
        limit_(question.limit()),
        keysDescend_(keysDescend(top_.order())),
        selection_(fromWire(question.selection())) {}

  absl::Status run(wire::Collected& answer) {
    LEMON_RETURN_IF_ERROR(prepareLevels(answer));
    LEMON_RETURN_IF_ERROR(collect(nullptr, 0, {}, top_.has_after()));
    std::span<Hit> page = std::span(hits_).first(std::min<size_t>(hits_.size(), limit_));
    if (top_.fetch()) {
      RowList rows;
      LEMON_RETURN_IF_ERROR(fetch(page, rows));
      page = page.first(rows.count);
      answer.set_rows(std::move(rows.bytes));
    }
    // The last row's place is the cursor, and the next one's tells how far this answer is complete.
    const size_t firstPlace = top_.with_places() || page.empty() ? 0 : page.size() - 1;
    std::vector<Hit*> placed;
    for (size_t i = firstPlace; i < std::min(hits_.size(), page.size() + 1); ++i) placed.push_back(&hits_[i]);
    LEMON_RETURN_IF_ERROR(readMissingKeys(placed));
    for (size_t i = 0; i < placed.size(); ++i) {
      wire::Place& place = firstPlace + i < page.size() ? *answer.add_places() : *answer.mutable_next();
      place.set_sort_key(std::move(placed[i]->sortKey));
      place.set_key(std::move(placed[i]->key));
    }
    answer.set_row_count(page.size());
    return absl::OkStatus();
  }

 private:
  struct Level {
    Ordering ordering;
    std::vector<FieldSource> sources;  // By shard. None for a sample's random order.
    KeptValue after;
  };
  using Sink =
      absl::FunctionRef<absl::Status(size_t shard, RowId blockStart, std::span<const Found>, Stretch&)>;

  absl::Status prepareLevels(wire::Collected& answer) {
    if (!top_.salts().empty()) {
      if (std::cmp_not_equal(top_.salts_size(), shards_.size()))
        return internalError("a sample needs a salt for each shard");
      levels_.emplace_back();
    }
    std::vector<std::string> unknown;
    for (const wire::SortField& step : top_.order()) {
      if (isByKey(step)) break;
      Level& level = levels_.emplace_back(Level{{step.descending(), step.missing_first(), step.as_bytes()}});
      LEMON_ASSIGN_OR_RETURN(level.sources, resolveField(shards_, resources_.columns, step.field(),
                                                         FieldSource::Texts::kWhole, unknown));
    }
    answer.mutable_unknown_fields()->Add(unknown.begin(), unknown.end());
    if (!top_.has_after()) return absl::OkStatus();
    ByteReader sortKey(top_.after().sort_key());
    for (Level& level : levels_) level.after = KeptValue::read(sortKey);
    return sortKey.ok() && sortKey.empty() ? absl::OkStatus() : invalidArgument("the cursor is malformed");
  }

  // One more than the limit shows whether any follow.
  size_t room() const { return limit_ + 1 - hits_.size(); }

  // Adds the first of the rows, which all tie on the levels before this one, with the sort key `prefix`.
  // If `tiesWithCursor`, they tie with the cursor too, and only those after it count.
  absl::Status collect(const Sets* sets, size_t level, const std::string& prefix, bool tiesWithCursor) {
    if (level == levels_.size()) return collectByKey(sets, prefix, tiesWithCursor);
    Stretch rest;
    if (tiesWithCursor) {
      rest = {.low = levels_[level].after, .includesLow = false};
      LEMON_RETURN_IF_ERROR(collectTies(sets, level, prefix, rest.low, true));
      if (room() == 0) return absl::OkStatus();
    }
    constexpr size_t kMostTiesListed = 1024;
    Shortlist shortlist(rest, room(), kMostTiesListed);
    LEMON_RETURN_IF_ERROR(
        scan(sets, level, rest,
             [&](size_t shard, RowId blockStart, std::span<const Found> found, Stretch& stretch) {
               absl::Status status = shortlist.offer(shard, blockStart, found);
               stretch = shortlist.stretch();
               return status;
             }));
    LEMON_RETURN_IF_ERROR(collectListed(shortlist.finish(), level, prefix));
    if (shortlist.stretch().includesHigh || room() == 0) return absl::OkStatus();
    return collectTies(sets, level, prefix, shortlist.stretch().high, false);
  }

  absl::Status collectTies(const Sets* sets, size_t level, std::string prefix, const KeptValue& value,
                           bool tiesWithCursor) {
    Sets ties(shards_.size());
    Reservation memory;
    LEMON_RETURN_IF_ERROR(scan(sets, level, {value, value},
                               [&](size_t shard, RowId blockStart, std::span<const Found> found, Stretch&) {
                                 const bool isNew = ties[shard].block(blockStart >> kBlockBits) == nullptr;
                                 for (const Found& row : found) ties[shard].add(blockStart + row.bit);
                                 return memory.grow(isNew ? sizeof(Words) : 0);
                               }));
    value.view().appendTo(prefix);
    return collect(&ties, level + 1, prefix, tiesWithCursor);
  }

  absl::Status collectListed(const std::vector<Candidate>& candidates, size_t level,
                             const std::string& prefix) {
    std::vector<Hit> listed;
    listed.reserve(candidates.size());
    for (const Candidate& candidate : candidates) {
      Hit& hit = listed.emplace_back(Hit{prefix, {}, candidate.shard, candidate.id});
      candidate.value.view().appendTo(hit.sortKey);
      LEMON_RETURN_IF_ERROR(memory_.grow(sizeof hit + hit.sortKey.size()));
    }
    if (level + 1 < levels_.size()) LEMON_RETURN_IF_ERROR(sortByLaterLevels(listed, level + 1));

    const size_t taken = std::min(room(), listed.size());
    std::vector<Hit*> tied;
    std::vector<std::span<Hit>> runs;
    for (size_t first = 0, end = 0; first < taken; first = end) {
      while (end < listed.size() && listed[end].sortKey == listed[first].sortKey) ++end;
      if (end - first == 1) continue;
      for (Hit& hit : runs.emplace_back(&listed[first], end - first)) tied.push_back(&hit);
    }
    LEMON_RETURN_IF_ERROR(readMissingKeys(std::move(tied)));
    for (const std::span<Hit> run : runs) {
      std::ranges::sort(
          run, [&](const Hit& a, const Hit& b) { return keysDescend_ ? b.key < a.key : a.key < b.key; });
    }
    std::ranges::move(std::span(listed).first(taken), std::back_inserter(hits_));
    return absl::OkStatus();
  }

  absl::Status sortByLaterLevels(std::vector<Hit>& listed, size_t firstLevel) {
    Sets sets(shards_.size());
    absl::flat_hash_map<std::pair<size_t, RowId>, Hit*> byId;
    for (Hit& hit : listed) {
      sets[hit.shard].add(hit.id);
      byId[{hit.shard, hit.id}] = &hit;
    }
    for (size_t level = firstLevel; level < levels_.size(); ++level) {
      LEMON_RETURN_IF_ERROR(
          scan(&sets, level, {}, [&](size_t shard, RowId blockStart, std::span<const Found> found, Stretch&) {
            size_t bytes = 0;
            for (const Found& row : found) {
              row.value.appendTo(byId.at({shard, blockStart + row.bit})->sortKey);
              bytes += sizeof(Rank) + row.value.text.size();
            }
            return memory_.grow(bytes);
          }));
    }
    std::ranges::sort(listed, {}, &Hit::sortKey);
    return absl::OkStatus();
  }

  absl::Status collectByKey(const Sets* sets, const std::string& sortKey, bool tiesWithCursor) {
    KeyRange wanted = fromWire(top_.range());
    if (tiesWithCursor) wanted = intersect(wanted, keysAfter(top_.after().key(), keysDescend_));
    for (size_t i = 0; i < shards_.size() && room() > 0; ++i) {
      const size_t shard = keysDescend_ ? shards_.size() - 1 - i : i;
      const ShardView& view = *shards_[shard].view;
      const KeyRange range = intersect(wanted, view.identity()->range);
      if (isEmpty(range)) continue;
      LEMON_RETURN_IF_ERROR(Budget::check());
      MatchSet matches;
      if (sets == nullptr) {
        LEMON_ASSIGN_OR_RETURN(matches, MatchSet::of(shards_[shard].plan, view.index()));
      }
      LEMON_ASSIGN_OR_RETURN(std::vector<KeyedId> rows,
                             firstInKeyOrder(sets != nullptr ? (*sets)[shard] : matches, view.index(),
                                             view.rowCount(), {{&range, 1}, keysDescend_, room()}));
      for (KeyedId& row : rows) {
        LEMON_RETURN_IF_ERROR(memory_.grow(sizeof(Hit) + sortKey.size() + row.key.size()));
        hits_.push_back({sortKey, std::move(row.key), shard, row.id});
      }
    }
    return absl::OkStatus();
  }

  // Shows the sink the rows within the stretch, some at a time. Each segment begins with the stretch as
  // the sink left it last. Times mostly rise with IDs, so a descending order finds its end soonest from the
  // back.
  absl::Status scan(const Sets* sets, size_t level, Stretch latest, Sink sink) const {
    const Level& by = levels_[level];
    std::mutex mutex;  // Guards the sink and `latest`.
    return forEachSegment(
        shards_, resources_.workers, by.ordering.descending,
        [&](size_t shard, Segment segment) -> absl::Status {
          LEMON_ASSIGN_OR_RETURN(const SegmentRows rows, sets != nullptr
                                                             ? SegmentRows(segment, (*sets)[shard])
                                                             : SegmentRows::of(shards_[shard], segment));
          const auto pass = [&](RowId blockStart, std::span<const Found> found, Stretch& stretch) {
            const std::lock_guard lock(mutex);
            absl::Status status = sink(shard, blockStart, found, latest);
            stretch = latest;
            return status;
          };
          std::unique_lock lock(mutex);
          Stretch stretch = latest;
          lock.unlock();
          if (!by.sources.empty())
            return OrderScanner(by.sources[shard], by.ordering)
                .scan(rows, std::move(stretch), sets == nullptr, pass);

          const uint64_t salt = top_.salts(static_cast<int>(shard));
          std::vector<Found> found;
          return rows.forEachBlock([&](const BlockRows& block) {
            const RowId blockStart = idAt(segment, block.offset(0));
            found.clear();
            for (const uint16_t bit : block.bits()) {
              const SortValue value = by.ordering.ofBits(randomPlace(salt, blockStart + bit));
              if (stretch.contains(value)) found.push_back({value, bit});
            }
            return found.empty() ? absl::OkStatus() : pass(blockStart, found, stretch);
          });
        });
  }

  absl::Status readMissingKeys(std::vector<Hit*> hits) {
    constexpr size_t kKeysAtOnce = 512;
    std::erase_if(hits, [](const Hit* hit) { return !hit->key.empty(); });
    return forEachShard(
        std::move(hits),
        [&](size_t shard, std::span<const RowId> ids, std::span<Hit*> ofShard) -> absl::Status {
          for (size_t next = 0; next < ids.size();) {
            LEMON_RETURN_IF_ERROR(Budget::check());
            LEMON_ASSIGN_OR_RETURN(std::vector<std::string> keys,
                                   readKeys(shards_[shard].view->index().reader,
                                            ids.subspan(next, std::min(kKeysAtOnce, ids.size() - next))));
            for (std::string& key : keys) {
              LEMON_RETURN_IF_ERROR(memory_.grow(key.size()));
              ofShard[next++]->key = std::move(key);
            }
          }
          return absl::OkStatus();
        });
  }

  // Rows are fetched by ascending IDs, and a fetch ends early once it is large. So the page is taken in
  // pieces, and a piece that does not come whole is tried again smaller.
  absl::Status fetch(std::span<Hit> page, RowList& rows) const {
    size_t pieceSize = 512;
    while (!page.empty() && !rows.isFull()) {
      LEMON_RETURN_IF_ERROR(Budget::check());
      const std::span<Hit> piece = page.first(std::min(pieceSize, page.size()));
      std::vector<Hit*> hits(piece.size());
      std::ranges::transform(piece, hits.begin(), [](Hit& hit) { return &hit; });
      RowList byId;
      std::vector<std::pair<size_t, size_t>> extents(piece.size());
      LEMON_RETURN_IF_ERROR(forEachShard(
          std::move(hits),
          [&](size_t shard, std::span<const RowId> ids, std::span<Hit*> ofShard) -> absl::Status {
            if (byId.isFull()) return absl::OkStatus();
            size_t start = byId.bytes.size();
            LEMON_RETURN_IF_ERROR(shards_[shard].view->fetch(ids, selection_, byId));
            ByteReader listed(std::string_view(byId.bytes).substr(start));
            for (size_t i = 0; !listed.empty(); ++i) {
              ofShard[i]->key = KeyedRow::read(listed).key;
              const size_t end = byId.bytes.size() - listed.rest().size();
              extents[ofShard[i] - piece.data()] = {start, end - start};
              start = end;
            }
            return absl::OkStatus();
          }));
      if (byId.count < piece.size()) {
        pieceSize = std::max<size_t>(1, byId.count / 2);
        continue;
      }
      if (rows.count == 0) rows.bytes.reserve(byId.bytes.size());
      for (const auto& [start, size] : extents) rows.bytes.append(byId.bytes, start, size);
      rows.count += piece.size();
      page = page.subspan(piece.size());
    }
    return absl::OkStatus();
  }

  const std::span<const ShardMatches> shards_;
  const wire::ShardRequest::Top& top_;
  ShardResources& resources_;
  const uint64_t limit_;
  const bool keysDescend_;
  const ColumnSelection selection_;
  std::vector<Level> levels_;
  std::vector<Hit> hits_;  // In order.
  Reservation memory_;
};

}  // namespace

std::optional<Query> narrowToRange(const Query& query, const wire::ShardRequest::Query& question) {
  const wire::ShardRequest::Top& top = question.top();
  const bool isByKeyAlone = top.salts().empty() && (top.order().empty() || isByKey(top.order(0)));
  if (!top.has_range() || (isByKeyAlone && !question.parts(0).count())) return std::nullopt;
  const std::string& end = top.range().end();
  Query range{.kind = Query::Kind::kRange,
              .field = {.name = "_key"},
              .lower = {Bound::Kind::kIncluded, top.range().start()},
              .upper = {end.empty() ? Bound::Kind::kOpen : Bound::Kind::kExcluded, end},
              .comparesBytes = true};
  return Query{.kind = Query::Kind::kAnd, .children = {query, std::move(range)}};
}

absl::Status collectTop(std::span<const ShardMatches> shards, const wire::ShardRequest::Query& question,
                        ShardResources& resources, wire::Collected& answer) {
  return TopSearch(shards, question, resources).run(answer);
}

}  // namespace lemon

#include "collect/grouping.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "collect/group_table.h"
#include "collect/interval.h"
#include "collect/segment_values.h"

namespace lemon {
namespace {

using Code = ValueColumn::Code;

// A field of a breakdown.
struct Input {
  std::vector<FieldSource> sources;  // By shard.
  std::optional<Interval> interval;
};

// What all segments add up to.
struct Totals {
  std::mutex mutex;               // Guards the rest.
  std::deque<GroupTable> tables;  // The groups, and then the values of each distinct count.
  uint64_t matches = 0;
  uint64_t missing = 0;
};

// The commonest breakdown, by one field with counts alone, is one read and one addition for each match.
absl::Status countByValue(const FieldSource& source, const SegmentRows& rows, bool withMissing,
                          Totals& totals) {
  Reservation memory;
  LEMON_ASSIGN_OR_RETURN(const auto column, source.values(rows, memory));
  LEMON_RETURN_IF_ERROR(memory.grow(column->codeCount() * sizeof(uint32_t)));
  std::vector<uint32_t> counts(column->codeCount());
  uint64_t matches = 0;
  LEMON_RETURN_IF_ERROR(rows.forEachBlock([&](const BlockRows& block) {
    matches += block.count;
    column->forEachRow(block.block, block.bits(),
                       [tally = counts.data()](uint16_t, Code code) { ++tally[code]; });
    return absl::OkStatus();
  }));

  const std::lock_guard lock(totals.mutex);
  totals.matches += matches;
  totals.missing += counts[ValueColumn::kMissing];
  std::string key;
  // A list's code is above those of its members.
  for (Code code = counts.size(); code-- > (withMissing ? 0 : 1);) {
    if (counts[code] == 0) continue;
    if (column->entry(code).isList) {
      column->forEachValue(code, [&](Code member) { counts[member] += counts[code]; });
      continue;
    }
    key.clear();
    appendLabel(key, code != ValueColumn::kMissing ? std::optional(column->text(code)) : std::nullopt);
    LEMON_RETURN_IF_ERROR(totals.tables[0].add(key, counts[code], {}));
  }
  return absl::OkStatus();
}

// One step from a group to a narrower one.
struct Branch {
  static constexpr int16_t kMissing = INT16_MIN;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Branch& branch) {  // NOLINT(readability-identifier-naming)
    return Hash::combine(std::move(hash), branch.bits,
                         uint64_t{branch.parent} << 16 | static_cast<uint16_t>(branch.rest));
  }
  bool operator==(const Branch&) const = default;

  uint64_t bits = 0;  // A code, or with `rest` the start of an interval.
  uint32_t parent = 0;
  int16_t rest = 0;
};

// A field in one segment, and the branches that its values have made.
struct Level {
  // Returns the branch's number.
  uint32_t follow(const Branch& branch) {
    const auto [found, isNew] = numbers.try_emplace(branch, branches.size());
    if (isNew) branches.push_back(branch);
    return found->second;
  }

  void appendLabelTo(std::string& key, const Branch& branch) const {
    if (branch.rest == Branch::kMissing) return appendLabel(key, std::nullopt);
    if (interval == nullptr) return appendLabel(key, values.column().text(branch.bits));
    appendLabel(key, interval->label({std::bit_cast<double>(branch.bits), branch.rest, kindOfStarts}));
  }

  const Interval* interval = nullptr;
  ValueKind kindOfStarts = ValueKind::kNumber;
  SegmentValues values;
  BlockValues block;
  std::vector<Branch> ofRow;  // The current row's values, without parents.
  absl::flat_hash_map<Branch, uint32_t> numbers;
  std::vector<Branch> branches;
};

// Any breakdown of one segment. Its groups are the leaves of a tree that has a level for each field, and get
// their texts only at the end.
class SegmentGrouper {
 public:
  SegmentGrouper(const wire::Breakdown& breakdown, size_t inputs)
      : withMissing_(breakdown.with_missing()),
        levels_(inputs),
        dimensions_(std::span(levels_).first(breakdown.dimensions_size())),
        distinct_(std::span(levels_).subspan(dimensions_.size(), breakdown.distinct_size())),
        summed_(std::span(levels_).last(breakdown.statistics_size())) {}

  absl::Status run(std::span<const Input> inputs, size_t shard, const SegmentRows& rows, Totals& totals) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].interval) levels_[i].interval = &*inputs[i].interval;
      const bool needsCodes = !inputs[i].interval && i < inputs.size() - summed_.size();
      LEMON_RETURN_IF_ERROR(levels_[i].values.open(inputs[i].sources[shard], rows, needsCodes));
    }
    LEMON_RETURN_IF_ERROR(rows.forEachBlock([&](const BlockRows& block) { return addBlock(block); }));
    return addTo(totals);
  }

 private:
  // Rows are taken a few thousand at a time, so that their values stay in the processor's cache, and long
  // lists within the query's memory.
  absl::Status addBlock(const BlockRows& block) {
    constexpr size_t kPieceWords = 64;
    if (block.count <= kPieceWords * 64) return addRows(block);
    for (size_t first = 0; first < block.words.size(); first += kPieceWords) {
      Words piece{};
      std::copy_n(&block.words[first], kPieceWords, &piece[first]);
      LEMON_RETURN_IF_ERROR(addRows({block.block, piece, countWords(piece)}));
    }
    return absl::OkStatus();
  }

  absl::Status addRows(const BlockRows& block) {
    for (Level& level : levels_) LEMON_RETURN_IF_ERROR(level.values.read(block, level.block));
    matches_ += block.count;
    for (size_t row = 0; row < block.count && status_.ok(); ++row) {
      bool lacksOne = false;
      for (Level& level : dimensions_) lacksOne |= !readBranches(level, row);
      missing_ += lacksOne ? 1 : 0;
      if (!lacksOne || withMissing_) descend(row, 0, 0);
    }
    if (status_.ok()) checkLimits();
    return status_;
  }

  // Returns whether the row has a value.
  static bool readBranches(Level& level, size_t row) {
    std::vector<Branch>& branches = level.ofRow;
    branches.clear();
    for (const RowValue& value : level.block.of(row)) {
      if (level.interval == nullptr) {
        branches.push_back({.bits = value.code});
      } else if (const std::optional<Value> start = level.interval->startOf(value.value)) {
        level.kindOfStarts = start->kind;
        branches.push_back({.bits = std::bit_cast<uint64_t>(start->nearest), .rest = start->rest});
      }
    }
    if (branches.empty()) {
      branches.push_back({.rest = Branch::kMissing});
      return false;
    }
    if (branches.size() > 1 && level.interval != nullptr) {
      std::ranges::sort(branches, {},
                        [](const Branch& branch) { return std::pair(branch.bits, branch.rest); });
      branches.erase(std::ranges::unique(branches).begin(), branches.end());
    }
    return true;
  }

  void descend(size_t row, size_t depth, uint32_t parent) {
    if (depth == dimensions_.size()) return addToGroup(row, parent);
    Level& level = dimensions_[depth];
    for (size_t i = 0; i < level.ofRow.size() && status_.ok(); ++i) {
      descend(row, depth + 1, level.follow({level.ofRow[i].bits, parent, level.ofRow[i].rest}));
    }
  }

  void addToGroup(size_t row, uint32_t group) {
    if (group == counts_.size()) {
      counts_.push_back(0);
      summaries_.resize(summaries_.size() + summed_.size());
    }
    ++counts_[group];
    for (size_t i = 0; i < summed_.size(); ++i) {
      for (const RowValue& value : summed_[i].block.of(row))
        summaries_[group * summed_.size() + i].add(value.value);
      work_ += summed_[i].block.of(row).size();
    }
    for (Level& level : distinct_) {
      for (const RowValue& value : level.block.of(row)) level.follow({value.code, group});
      work_ += level.block.of(row).size();
    }
    // One row with a few long lists is in very many groups.
    if (++work_ >= 4096) checkLimits();
  }

  void checkLimits() {
    work_ = 0;
    size_t bytes = counts_.capacity() * sizeof(uint32_t) + summaries_.capacity() * sizeof(Summary);
    for (const Level& level : levels_) {
      bytes += level.numbers.capacity() * (sizeof(Branch) + 9) + level.branches.capacity() * sizeof(Branch);
    }
    status_ = memory_.resize(bytes);
    status_.Update(Budget::check());
  }

  void appendKey(std::string& key, size_t depth, uint32_t number) const {
    if (depth == 0) return;
    const Branch& branch = dimensions_[depth - 1].branches[number];
    appendKey(key, depth - 1, branch.parent);
    dimensions_[depth - 1].appendLabelTo(key, branch);
  }

  absl::Status addTo(Totals& totals) {
    for (Level& level : levels_) level.numbers = {};
    checkLimits();
    LEMON_RETURN_IF_ERROR(status_);
    const std::lock_guard lock(totals.mutex);
    totals.matches += matches_;
    totals.missing += missing_;
    std::string key;
    for (uint32_t group = 0; group < counts_.size(); ++group) {
      key.clear();
      appendKey(key, dimensions_.size(), group);
      LEMON_RETURN_IF_ERROR(totals.tables[0].add(
          key, counts_[group], std::span(summaries_).subspan(group * summed_.size(), summed_.size())));
    }
    for (size_t i = 0; i < distinct_.size(); ++i) {
      for (const Branch& branch : distinct_[i].branches) {
        key.clear();
        appendKey(key, dimensions_.size(), branch.parent);
        distinct_[i].appendLabelTo(key, branch);
        LEMON_RETURN_IF_ERROR(totals.tables[i + 1].add(key, 0, {}));
      }
    }
    return absl::OkStatus();
  }

  const bool withMissing_;
  std::vector<Level> levels_;
  const std::span<Level> dimensions_;
  const std::span<Level> distinct_;
  const std::span<Level> summed_;
  std::vector<uint32_t> counts_;  // By the number of a branch of the last dimension.
  std::vector<Summary> summaries_;
  uint64_t matches_ = 0;
  uint64_t missing_ = 0;
  size_t work_ = 0;  // Since the limits were checked.
  Reservation memory_;
  absl::Status status_;
};

}  // namespace

absl::Status collectGroups(std::span<const ShardMatches> shards, const wire::Breakdown& breakdown,
                           ShardResources& resources, wire::Collected& answer) {
  std::vector<Input> inputs;  // The dimensions, the distinct counts, the statistics.
  std::vector<std::string> unknown;
  const auto addInput = [&](const std::string& field, const std::string& interval) -> absl::Status {
    Input& input = inputs.emplace_back();
    LEMON_ASSIGN_OR_RETURN(
        input.sources, resolveField(shards, resources.columns, field, FieldSource::Texts::kWords, unknown));
    if (!interval.empty()) {
      LEMON_ASSIGN_OR_RETURN(input.interval, Interval::parse(interval, breakdown.time_zone()));
    }
    return absl::OkStatus();
  };
  for (const auto& dimension : breakdown.dimensions())
    LEMON_RETURN_IF_ERROR(addInput(dimension.field(), dimension.interval()));
  for (const std::string& field : breakdown.distinct()) LEMON_RETURN_IF_ERROR(addInput(field, {}));
  for (const std::string& field : breakdown.statistics()) LEMON_RETURN_IF_ERROR(addInput(field, {}));
  answer.mutable_unknown_fields()->Add(unknown.begin(), unknown.end());

  Totals totals;
  totals.tables.emplace_back(breakdown.statistics_size());
  for (int i = 0; i < breakdown.distinct_size(); ++i) totals.tables.emplace_back(0);
  const bool onlyCounts = inputs.size() == 1 && breakdown.dimensions_size() == 1 && !inputs[0].interval;
  LEMON_RETURN_IF_ERROR(
      forEachSegment(shards, resources.workers, false, [&](size_t shard, Segment segment) -> absl::Status {
        LEMON_ASSIGN_OR_RETURN(const SegmentRows rows, SegmentRows::of(shards[shard], segment));
        if (onlyCounts) return countByValue(inputs[0].sources[shard], rows, breakdown.with_missing(), totals);
        return SegmentGrouper(breakdown, inputs.size()).run(inputs, shard, rows, totals);
      }));
  answer.set_row_count(totals.matches);
  answer.set_missing_count(totals.missing);
  for (const GroupTable& table : totals.tables) answer.add_groups(table.pack());
  return checkPackedSize(answer.ByteSizeLong());
}

}  // namespace lemon

#include "filter/filter_run.h"

#include <algorithm>

namespace lemon {
namespace {

using Kind = Filter::Kind;
using Name = std::pair<std::string_view, std::string_view>;

Name nameOf(const Cell& cell) { return {cell.family, cell.qualifier}; }

bool passesCell(const Filter& filter, const Cell& cell) {
  switch (filter.kind) {
    case Kind::kFamily:
      return filter.comparison.passes(cell.family);
    case Kind::kQualifier:
      return filter.comparison.passes(cell.qualifier);
    case Kind::kTimestamps:
      return std::ranges::binary_search(filter.timestamps, cell.timestamp);
    case Kind::kQualifierPrefixes: {
      const auto above = std::upper_bound(filter.texts.begin(), filter.texts.end(), cell.qualifier);
      return above != filter.texts.begin() && cell.qualifier.starts_with(above[-1]);
    }
    default:
      return filter.comparison.passes(cell.value);
  }
}

}  // namespace

FilterRun::FilterRun(const Filter& filter, bool reversed) : reversed_(reversed), root_(prepare(filter)) {
  std::ranges::sort(droppedColumns_);
  findWhiles(root_);
  constexpr size_t kFewColumns = 8;
  isSimpleTest_ = root_.isWholeRowTest && droppedColumns_.empty() && columnTests_.size() <= kFewColumns;
}

FilterRun::Node FilterRun::prepare(const Filter& filter) {
  const Kind kind = filter.kind;
  Node node = {.filter = &filter, .slot = state_.size()};
  node.testsKey = kind == Kind::kRow || kind == Kind::kInclusiveStop;
  node.hasState = kind == Kind::kPage || kind == Kind::kWhile;
  node.isWholeRowTest =
      node.testsKey || kind == Kind::kSingleColumn || (!filter.children.empty() && !node.hasState);
  ++size_;
  if (kind == Kind::kSingleColumn) columnTests_.push_back(&filter);
  changesValues_ |= kind == Kind::kLengthOnly || kind == Kind::kKeyOnly;
  if (node.hasState) state_.push_back(0);
  if (kind == Kind::kSingleColumn && filter.dropsColumn)
    droppedColumns_.emplace_back(filter.family, filter.qualifier);
  for (const Filter& part : filter.children) {
    const Node& child = node.children.emplace_back(prepare(part));
    node.testsKey |= child.testsKey;
    node.hasState |= child.hasState;
    node.isWholeRowTest &= child.isWholeRowTest;
  }
  return node;
}

void FilterRun::findWhiles(const Node& node) {
  if (node.filter->kind == Kind::kWhile) whiles_.push_back(&node);
  for (const Node& child : node.children) findWhiles(child);
}

absl::Status FilterRun::restore(std::string_view state) {
  ByteReader reader(state);
  for (uint64_t& number : state_) number = state.empty() ? 0 : reader.varint();
  if (reader.ok() && reader.empty()) return absl::OkStatus();
  return invalidArgument("the scan's saved state is not that of its filter");
}

std::string FilterRun::save() const {
  std::string state;
  for (const uint64_t number : state_) appendVarint(state, number);
  return state;
}

bool FilterRun::isFinished(const Node& node) const {
  if (!node.hasState) return false;
  const auto hasFinished = [&](const Node& child) { return isFinished(child); };
  const Kind kind = node.filter->kind;
  if (kind == Kind::kPage) return state_[node.slot] >= node.filter->limit;
  if (kind == Kind::kOr) return std::ranges::all_of(node.children, hasFinished);
  return (kind == Kind::kWhile && state_[node.slot] != 0) || std::ranges::any_of(node.children, hasFinished);
}

bool FilterRun::passesKey(const Node& node, std::string_view key) const {
  if (!node.testsKey) return true;
  const Filter& filter = *node.filter;
  const auto passes = [&](const Node& child) { return passesKey(child, key); };
  if (filter.kind == Kind::kRow) return filter.comparison.passes(key);
  if (filter.kind == Kind::kInclusiveStop) return reversed_ ? key >= filter.texts[0] : key <= filter.texts[0];
  return filter.kind == Kind::kOr ? std::ranges::any_of(node.children, passes)
                                  : std::ranges::all_of(node.children, passes);
}

std::span<const Cell> FilterRun::versionsOf(const Filter& filter) const {
  return std::ranges::equal_range(cells_, Name(filter.family, filter.qualifier), {}, nameOf);
}

bool FilterRun::passesRow(const Node& node) const {
  const Filter& filter = *node.filter;
  if (filter.kind == Kind::kSingleColumn) {
    const std::span<const Cell> versions = versionsOf(filter);
    if (versions.empty()) return !filter.needsColumn;
    return std::ranges::any_of(filter.newestOnly ? versions.first(1) : versions,
                               [&](const Cell& cell) { return filter.comparison.passes(cell.value); });
  }
  if (node.children.empty()) return passesKey(node, key_);
  const auto passes = [&](const Node& child) { return passesRow(child); };
  return filter.kind == Kind::kOr ? std::ranges::any_of(node.children, passes)
                                  : std::ranges::all_of(node.children, passes);
}

// Every row of a scan runs this, and it is faster with the reader inlined.
[[gnu::flatten]] void FilterRun::findTested(std::string_view packedRow) {
  tested_.clear();
  size_t testsLeft = columnTests_.size();
  for (CellReader reader(packedRow); testsLeft > 0 && reader.next();) {
    const Cell& cell = reader.cell();
    const auto tests = std::ranges::count_if(columnTests_, [&](const Filter* test) {
      return isSameBytes(test->qualifier, cell.qualifier) && test->family == cell.family;
    });
    if (tests > 0) tested_.push_back(cell);
    testsLeft -= tests;
  }
}

bool FilterRun::keepsRow(std::string_view key, std::string_view packedRow) {
  findTested(packedRow);
  key_ = key;
  cells_ = tested_;
  return passesRow(root_);
}

void FilterRun::apply(std::string_view key, std::vector<Cell>& cells) {
  if (cells.empty()) return;
  key_ = key;
  cells_ = cells;
  if (root_.isWholeRowTest) {
    if (!passesRow(root_)) cells.clear();
  } else {
    for (const Node* node : whiles_) {
      if (!passesKey(*node, key)) state_[node->slot] = 1;
    }
    kept_.clear();
    for (uint32_t i = 0; i < cells.size(); ++i) kept_.push_back({i});
    pagesPassed_.clear();
    narrow(root_, kept_);
    gather(cells);
  }
  if (!droppedColumns_.empty()) {
    std::erase_if(
        cells, [&](const Cell& cell) { return std::ranges::binary_search(droppedColumns_, nameOf(cell)); });
  }
  if (cells.empty()) return;
  for (const size_t slot : pagesPassed_) ++state_[slot];
}

void FilterRun::gather(std::vector<Cell>& cells) {
  constexpr size_t kLengthBytes = sizeof(uint32_t);
  lengths_.resize(kept_.size() * kLengthBytes);
  for (size_t i = 0; i < kept_.size(); ++i) {
    Cell& cell = cells[i] = cells[kept_[i].cell];
    if (kept_[i].shown == Shown::kNothing) cell.value = {};
    if (kept_[i].shown != Shown::kLength) continue;
    char* length = &lengths_[i * kLengthBytes];
    writeFixed(length, static_cast<uint32_t>(cell.value.size()));
    cell.value = {length, kLengthBytes};
  }
  cells.resize(kept_.size());
}

void FilterRun::narrow(const Node& node, Selection& kept) {
  if (kept.empty()) return;
  if (node.isWholeRowTest) {
    if (!passesRow(node)) kept.clear();
    return;
  }
  const size_t pagesBefore = pagesPassed_.size();
  narrowByKind(node, kept);
  if (kept.empty()) pagesPassed_.resize(pagesBefore);
}

void FilterRun::narrowByKind(const Node& node, Selection& kept) {
  const Filter& filter = *node.filter;
  switch (filter.kind) {
    case Kind::kAnd:
      // Keys are tested first, so that a WHILE never sees the cells of a row that its key rules out.
      if (!whiles_.empty() && !passesKey(node, key_)) kept.clear();
      for (const Node& child : node.children) narrow(child, kept);
      break;
    case Kind::kOr:
      narrowToAny(node, kept);
      break;
    case Kind::kSkip: {
      const size_t offered = kept.size();
      narrow(node.children[0], kept);
      if (kept.size() < offered) kept.clear();
      break;
    }
    case Kind::kWhile:
      narrowToUnbroken(node, kept);
      break;
    case Kind::kPage:
      if (isFinished(node)) kept.clear();
      pagesPassed_.push_back(node.slot);
      break;
    case Kind::kDependent:
      narrowToDependents(filter, kept);
      break;
    case Kind::kColumns:
      narrowToColumns(filter, kept);
      break;
    case Kind::kLengthOnly:
    case Kind::kKeyOnly:
      for (Kept& one : kept)
        one.shown = std::max(one.shown, filter.kind == Kind::kKeyOnly ? Shown::kNothing : Shown::kLength);
      break;
    default:
      std::erase_if(kept, [&](const Kept& one) { return !passesCell(filter, cells_[one.cell]); });
  }
}

// Every branch runs, since each may have state or change values.
void FilterRun::narrowToAny(const Node& node, Selection& kept) {
  const Selection offered = kept;
  std::vector<bool> isKept(offered.size());
  bool keepsAll = false;
  Selection branch;
  for (const Node& child : node.children) {
    if (child.isWholeRowTest) {
      keepsAll = keepsAll || passesRow(child);
      continue;
    }
    branch = offered;
    narrow(child, branch);
    size_t place = 0;
    for (const Kept& one : branch) {
      while (offered[place].cell != one.cell) ++place;
      isKept[place] = true;
      kept[place].shown = std::max(kept[place].shown, one.shown);
    }
  }
  if (keepsAll) return;
  size_t count = 0;
  for (size_t place = 0; place < offered.size(); ++place) {
    if (isKept[place]) kept[count++] = kept[place];
  }
  kept.resize(count);
}

// Keeps the cells before the first that fails, which ends the WHILE.
void FilterRun::narrowToUnbroken(const Node& node, Selection& kept) {
  uint64_t& hasEnded = state_[node.slot];
  if (hasEnded != 0) return kept.clear();
  const Selection offered = kept;
  narrow(node.children[0], kept);
  kept.erase(std::ranges::mismatch(kept, offered, {}, &Kept::cell, &Kept::cell).in1, kept.end());
  if (kept.size() < offered.size()) hasEnded = 1;
}

void FilterRun::narrowToDependents(const Filter& filter, Selection& kept) const {
  std::vector<int64_t> timestamps;  // Descending.
  for (const Cell& version : versionsOf(filter)) {
    if (filter.comparison.passes(version.value)) timestamps.push_back(version.timestamp);
  }
  std::erase_if(kept, [&](const Kept& one) {
    const Cell& cell = cells_[one.cell];
    return !std::ranges::binary_search(timestamps, cell.timestamp, std::greater()) ||
           (filter.dropsColumn && nameOf(cell) == Name(filter.family, filter.qualifier));
  });
}

void FilterRun::narrowToColumns(const Filter& filter, Selection& kept) const {
  size_t count = 0;
  uint64_t columns = 0;
  const Cell* previous = nullptr;
  for (size_t i = 0; i < kept.size(); ++i) {
    const Cell& cell = cells_[kept[i].cell];
    const bool isNewest = previous == nullptr || nameOf(*previous) != nameOf(cell);
    previous = &cell;
    if (isNewest && ++columns > filter.offset + filter.limit) break;
    if (columns > filter.offset && (isNewest || !filter.newestOnly)) kept[count++] = kept[i];
  }
  kept.resize(count);
}

}  // namespace lemon

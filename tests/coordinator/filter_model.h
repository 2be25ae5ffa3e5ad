#pragma once

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <memory>
#include <random>

#include "coordinator/table_model.h"

// Random filters, each with its text and with what docs/filters.md says that it keeps.
namespace lemon {

struct ModelFilter {
  // Gets the key, the whole row, and the cells that earlier filters have kept.
  using Keep = std::function<ModelCells(const std::string&, const ModelCells&, const ModelCells&)>;

  std::string text;
  Keep keep;
  std::function<bool(const std::string&)> passesKey = [](const std::string&) { return true; };
};

// A filter for one scan, with the parts that have state, or that change what is returned, around it.
class ModelScanFilter {
 public:
  std::string text() const {
    std::vector<std::string> parts;
    if (condition) parts.push_back("WHILE " + condition->text);
    if (page) parts.push_back(fmt::format("PageFilter({})", *page));
    if (lengthsOnly) parts.emplace_back("KeyOnlyFilter(true)");
    if (body) parts.push_back(body->text);
    return fmt::format("{}", fmt::join(parts, " AND "));
  }

  ModelCells apply(const std::string& key, const ModelCells& row) {
    if (row.empty() || hasEnded_ || rows_ == page) return {};
    hasEnded_ = condition && !condition->passesKey(key);
    if (hasEnded_ || (body && !body->passesKey(key))) return {};
    ModelCells cells = row;
    if (condition) {
      cells.erase(std::ranges::mismatch(cells, condition->keep(key, row, row)).in1, cells.end());
      hasEnded_ = cells.size() < row.size();
    }
    if (body) cells = body->keep(key, row, cells);
    std::erase_if(cells,
                  [&](const ModelCell& cell) { return excluded.contains({cell.family, cell.qualifier}); });
    for (ModelCell& cell : cells) {
      if (lengthsOnly) cell.value = encodeCounter(std::ssize(cell.value)).substr(4);
    }
    if (!cells.empty()) ++rows_;
    return cells;
  }

  std::optional<ModelFilter> condition;
  std::optional<ModelFilter> body;
  std::optional<uint64_t> page;
  bool lengthsOnly = false;
  std::set<TableModel::Name> excluded;

 private:
  bool hasEnded_ = false;
  uint64_t rows_ = 0;
};

class FilterMaker {
 public:
  // What filters are to look for.
  struct Samples {
    std::function<std::string()> key;
    std::function<ModelCell()> cell;
  };

  FilterMaker(std::mt19937& random, Samples samples) : random_(random), samples_(std::move(samples)) {}

  ModelScanFilter make(bool reversed) {
    reversed_ = reversed;
    excluded_.clear();
    ModelScanFilter filter;
    if (below(6) == 0) return filter;
    const bool testsColumns = below(2) == 0;
    filter.body = tree(below(3), testsColumns);
    if (below(8) == 0) filter.condition = tree(below(2), false);
    if (below(4) == 0) filter.page = below(40);
    filter.lengthsOnly = below(10) == 0;
    filter.excluded = excluded_;
    return filter;
  }

 private:
  struct Test {
    std::string text;
    std::function<bool(const std::string&)> passes;
  };

  size_t below(size_t bound) { return random_() % bound; }

  static std::string quoted(const std::string& text) {
    std::string result = "'";
    for (const char c : text) result.append(c == '\'' ? 2 : 1, c);
    return result + "'";
  }

  Test comparison(const std::string& sample) {
    static constexpr std::array<const char*, 6> kOperators = {"=", "!=", "<", "<=", ">", ">="};
    const size_t type = below(8);
    const std::string operand = type < 5 ? sample : sample.substr(0, 1 + below(3));
    const bool isText = !operand.empty() && std::ranges::all_of(operand, absl::ascii_isalnum);
    const bool isSubstring = type == 6 && isText;
    const bool isPattern = type == 7 && isText;
    const size_t op = below(2) == 0 ? 0 : below(isSubstring || isPattern ? 2 : 6);
    const char* lead = isSubstring ? "substring:"
                       : isPattern ? "regexstring:^"
                       : type < 5  ? "binary:"
                                   : "binaryprefix:";
    return {fmt::format("{}, {}", kOperators[op], quoted(lead + operand)), [=](const std::string& stored) {
              int order = (type < 5 ? stored : stored.substr(0, operand.size())).compare(operand);
              if (isSubstring)
                order =
                    absl::AsciiStrToLower(stored).find(absl::AsciiStrToLower(operand)) == std::string::npos
                        ? 1
                        : 0;
              return std::array{order == 0, order != 0, order < 0, order <= 0, order > 0, order >= 0}[op];
            }};
  }

  static ModelFilter ofCells(std::string text,
                             const std::function<bool(const ModelCell&, const ModelCells& row)>& keeps) {
    return {std::move(text), [keeps](const std::string&, const ModelCells& row, ModelCells cells) {
              std::erase_if(cells, [&](const ModelCell& cell) { return !keeps(cell, row); });
              return cells;
            }};
  }

  static ModelFilter ofKeys(std::string text, const std::function<bool(const std::string&)>& passes) {
    return {std::move(text),
            [passes](const std::string& key, const ModelCells&, const ModelCells& cells) {
              return passes(key) ? cells : ModelCells();
            },
            passes};
  }

  static ModelFilter ofColumns(std::string text, size_t limit, size_t offset, uint32_t versions) {
    return {std::move(text), [=](const std::string&, const ModelCells&, const ModelCells& cells) {
              ModelCells kept;
              std::set<TableModel::Name> seen;
              for (const ModelCell& cell : TableModel::newestVersions(cells, versions)) {
                seen.emplace(cell.family, cell.qualifier);
                if (seen.size() > offset && seen.size() <= offset + limit) kept.push_back(cell);
              }
              return kept;
            }};
  }

  ModelFilter singleColumn() {
    const ModelCell sample = samples_.cell();
    const Test test = comparison(sample.value);
    const bool hasOptions = below(4) != 0;
    const bool ifMissing = hasOptions && below(5) != 0;
    const bool latestOnly = !hasOptions || below(4) != 0;
    const bool excludes = below(10) == 0;
    if (excludes) excluded_.emplace(sample.family, sample.qualifier);
    return {fmt::format("SingleColumnValue{}Filter('{}', '{}', {}{})", excludes ? "Exclude" : "",
                        sample.family, sample.qualifier, test.text,
                        hasOptions ? fmt::format(", {}, {}", ifMissing, latestOnly) : ""),
            [=](const std::string&, const ModelCells& row, const ModelCells& cells) {
              bool isFound = false;
              for (const ModelCell& cell : row) {
                if (!cell.isOf(sample.family, sample.qualifier) || (isFound && latestOnly)) continue;
                if (test.passes(cell.value)) return cells;
                isFound = true;
              }
              return isFound || ifMissing ? ModelCells() : cells;
            }};
  }

  ModelFilter keyFilter() {
    const std::string key = samples_.key();
    const std::string prefix = key.substr(0, below(4));
    const Test test = comparison(key);
    switch (below(3)) {
      case 0:
        return ofKeys("PrefixFilter(" + quoted(prefix) + ")",
                      [=](const std::string& row) { return row.starts_with(prefix); });
      case 1:
        return ofKeys("RowFilter(" + test.text + ")", test.passes);
      default:
        return ofKeys("InclusiveStopFilter(" + quoted(key) + ")",
                      [key, reversed = reversed_](const std::string& row) {
                        return reversed ? row >= key : row <= key;
                      });
    }
  }

  ModelFilter cellFilter() {
    const ModelCell a = samples_.cell();
    const ModelCell b = samples_.cell();
    const Test family = comparison(a.family);
    const Test qualifier = comparison(a.qualifier);
    const Test value = comparison(a.value);
    const bool flag = below(2) == 0;
    const size_t limit = below(5);
    switch (below(12)) {
      case 0:
        return ofCells("FamilyFilter(" + family.text + ")",
                       [=](auto& cell, auto&) { return family.passes(cell.family); });
      case 1:
        return ofCells("QualifierFilter(" + qualifier.text + ")",
                       [=](auto& cell, auto&) { return qualifier.passes(cell.qualifier); });
      case 2:
        return ofCells("ValueFilter(" + value.text + ")",
                       [=](auto& cell, auto&) { return value.passes(cell.value); });
      case 3:
        return ofCells("ColumnPrefixFilter('" + a.qualifier + "')",
                       [=](auto& cell, auto&) { return cell.qualifier.starts_with(a.qualifier); });
      case 4:
        return ofCells(fmt::format("MultipleColumnPrefixFilter('{}', '{}')", a.qualifier, b.qualifier[0]),
                       [=](auto& cell, auto&) {
                         return cell.qualifier.starts_with(a.qualifier) ||
                                cell.qualifier[0] == b.qualifier[0];
                       });
      case 5:
        return ofCells(
            fmt::format("ColumnRangeFilter('{}', {}, '{}', {})", a.qualifier, flag, b.qualifier, !flag),
            [=](auto& cell, auto&) {
              return cell.qualifier >= a.qualifier && cell.qualifier <= b.qualifier &&
                     cell.qualifier != (flag ? b : a).qualifier;
            });
      case 6:
        return ofCells(fmt::format("TimestampsFilter({}, {})", a.timestamp, b.timestamp),
                       [=](auto& cell, auto&) {
                         return cell.timestamp == a.timestamp || cell.timestamp == b.timestamp;
                       });
      case 7:
        return ofCells(
            fmt::format("ColumnValueFilter('{}', '{}', {})", a.family, a.qualifier, value.text),
            [=](auto& cell, auto&) { return cell.isOf(a.family, a.qualifier) && value.passes(cell.value); });
      case 8:
        return ofCells(
            fmt::format("DependentColumnFilter('{}', '{}', {}, {})", a.family, a.qualifier, flag, value.text),
            [=](auto& cell, auto& row) {
              return !(flag && cell.isOf(a.family, a.qualifier)) &&
                     std::ranges::any_of(row, [&](auto& other) {
                       return other.isOf(a.family, a.qualifier) && other.timestamp == cell.timestamp &&
                              value.passes(other.value);
                     });
            });
      case 9:
        return ofColumns("FirstKeyOnlyFilter()", 1, 0, 1);
      case 10:
        return ofColumns(fmt::format("ColumnCountGetFilter({})", limit), limit, 0, UINT32_MAX);
      default:
        return ofColumns(fmt::format("ColumnPaginationFilter({}, 2)", limit), limit, 2, 1);
    }
  }

  ModelFilter tree(size_t depth, bool testsColumns) {
    if (depth == 0) {
      const size_t kind = below(testsColumns ? 12 : 4);
      return kind == 0 ? keyFilter() : kind < 3 ? cellFilter() : singleColumn();
    }
    const ModelFilter a = tree(depth - 1, testsColumns);
    if (below(6) == 0) {
      return {"SKIP " + a.text,
              [a](const std::string& key, const ModelCells& row, const ModelCells& cells) {
                return a.keep(key, row, cells) == cells ? cells : ModelCells();
              },
              a.passesKey};
    }
    const ModelFilter b = tree(below(depth), testsColumns);
    if (below(2) == 0) {
      return {"(" + a.text + " AND " + b.text + ")",
              [a, b](const std::string& key, const ModelCells& row, const ModelCells& cells) {
                return b.keep(key, row, a.keep(key, row, cells));
              },
              [a, b](const std::string& key) { return a.passesKey(key) && b.passesKey(key); }};
    }
    return {"(" + a.text + " OR " + b.text + ")",
            [a, b](const std::string& key, const ModelCells& row, const ModelCells& cells) {
              const std::array kept = {a.keep(key, row, cells), b.keep(key, row, cells)};
              std::array<size_t, 2> next{};
              ModelCells either;
              for (const ModelCell& cell : cells) {
                const auto takes = [&](size_t i) {
                  const bool isNext = next[i] < kept[i].size() && kept[i][next[i]] == cell;
                  if (isNext) ++next[i];
                  return isNext;
                };
                if (int{takes(0)} + int{takes(1)} > 0) either.push_back(cell);
              }
              return either;
            },
            [a, b](const std::string& key) { return a.passesKey(key) || b.passesKey(key); }};
  }

  std::mt19937& random_;
  const Samples samples_;
  bool reversed_ = false;
  std::set<TableModel::Name> excluded_;
};

}  // namespace lemon

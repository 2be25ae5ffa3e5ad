#pragma once

#include <lemon/lemon.h>

#include <algorithm>
#include <functional>
#include <map>
#include <ostream>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"

// The data model as its documentation states it, in the plainest form. It shares no code with the server.
namespace lemon {

struct ModelCell {
  std::string family;
  std::string qualifier;
  int64_t timestamp = 0;
  std::string value;

  bool isOf(const std::string& f, const std::string& q) const { return family == f && qualifier == q; }
  bool operator==(const ModelCell&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const ModelCell& cell) {
    return out << cell.family << ':' << cell.qualifier << '@' << cell.timestamp << '='
               << quotedBriefly(cell.value);
  }
};

using ModelCells = std::vector<ModelCell>;  // In row order, the newest version first.

inline ModelCells cellsOf(const std::optional<EntityEntry>& entry) {
  ModelCells cells;
  for (const Column& column : entry ? entry->getColumns() : std::vector<Column>())
    cells.push_back({column.family, column.qualifier, column.timestamp, column.value});
  return cells;
}

class TableModel {
 public:
  using Name = std::pair<std::string, std::string>;

  TableModel(const std::vector<ColumnFamily>& families, int64_t now) : now_(now) {
    for (const ColumnFamily& family : families) families_.emplace(family.name, family);
  }

  int64_t now() const { return now_; }
  void advance(int64_t millis) {
    now_ += millis;
    for (const std::string& key : keys()) tidy(key);
  }

  // A time to live of 0 is none.
  void put(const std::string& key, const ModelCells& cells, int64_t timeToLive = 0) {
    for (const ModelCell& cell : cells)
      rows_[key][{cell.family, cell.qualifier}][cell.timestamp] = {cell.value, timeToLive};
    tidy(key);
  }

  void remove(const std::string& key, const std::function<bool(const Name&, int64_t timestamp)>& isDeleted) {
    for (auto& column : rows_[key])
      std::erase_if(column.second,
                    [&](const auto& version) { return isDeleted(column.first, version.first); });
    tidy(key);
  }

  // For increments and appends: a new version, no older than the last, which passes its lifetime on.
  ModelCell update(const std::string& key, const Name& name,
                   const std::function<std::string(const std::string*)>& next) {
    const Versions versions = rows_[key][name];
    const auto old = versions.begin();
    const bool isNew = versions.empty();
    ModelCell cell = {name.first, name.second, isNew ? now_ : std::max(now_, old->first),
                      next(isNew ? nullptr : &old->second.value)};
    put(key, {cell}, isNew ? 0 : old->second.timeToLive);
    return cell;
  }

  std::optional<ModelCell> newest(const std::string& key, const Name& name) const {
    const auto row = rows_.find(key);
    if (row == rows_.end() || !row->second.contains(name)) return std::nullopt;
    const auto& [timestamp, version] = *row->second.at(name).begin();
    return ModelCell{name.first, name.second, timestamp, version.value};
  }

  std::vector<std::string> keys() const {
    std::vector<std::string> all;
    all.reserve(rows_.size());
    for (const auto& row : rows_) all.push_back(row.first);
    return all;
  }

  // Every version of the selected columns within the time range.
  ModelCells select(const std::string& key, const ColumnSelection& selection) const {
    ModelCells cells;
    const auto row = rows_.find(key);
    if (row == rows_.end()) return cells;
    for (const auto& [name, versions] : row->second) {
      if (!(selection.families.empty() && selection.columns.empty()) &&
          std::ranges::count(selection.families, name.first) + std::ranges::count(selection.columns, name) ==
              0) {
        continue;
      }
      for (const auto& [timestamp, version] : versions) {
        if (timestamp >= selection.minTime && timestamp < selection.maxTime)
          cells.push_back({name.first, name.second, timestamp, version.value});
      }
    }
    return cells;
  }

  static ModelCells newestVersions(const ModelCells& cells, uint32_t most) {
    ModelCells kept;
    std::map<Name, uint32_t> seen;
    for (const ModelCell& cell : cells) {
      if (seen[{cell.family, cell.qualifier}]++ < most) kept.push_back(cell);
    }
    return kept;
  }

 private:
  struct Version {
    std::string value;
    int64_t timeToLive = 0;
  };
  using Versions = std::map<int64_t, Version, std::greater<>>;

  void tidy(const std::string& key) {
    auto& row = rows_[key];
    for (auto& [name, versions] : row) {
      const ColumnFamily& family = families_.at(name.first);
      while (versions.size() > family.maxVersions) versions.erase(std::prev(versions.end()));
      std::erase_if(versions, [&](const auto& version) {
        const auto isPast = [&](int64_t life) { return life != 0 && version.first < now_ - life; };
        return isPast(int64_t{family.timeToLive} * 1000) || isPast(version.second.timeToLive);
      });
    }
    std::erase_if(row, [](const auto& column) { return column.second.empty(); });
    if (row.empty()) rows_.erase(key);
  }

  int64_t now_;
  std::map<std::string, ColumnFamily> families_;
  std::map<std::string, std::map<Name, Versions>> rows_;
};

}  // namespace lemon

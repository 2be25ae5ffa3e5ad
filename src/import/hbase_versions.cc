#include "import/hbase_versions.h"

#include <algorithm>
#include <map>

#include "model/schema.h"

// A call for each column would be slow, and most columns have one version. So the cells that share a
// timestamp are first probed together for anything before it, which mostly gives an empty reply. Only a
// column that shows there is asked for its versions.
namespace lemon {
namespace {

// Far below the 2 MiB that a framed server takes.
constexpr size_t kProbeBytes = 256 << 10;
constexpr uint32_t kVersionsInCall = 100;

class VersionFetch {
 public:
  VersionFetch(const TableSchema& schema, std::vector<SourceRow>& rows) : schema_(schema), rows_(rows) {
    for (const ColumnFamily& family : schema.families) {
      if (family.maxVersions > 1) versionedFamilies_.push_back(family.name);
    }
  }

  absl::Status run(HbaseConnection& source, std::string_view continuedKey) {
    if (versionedFamilies_.empty()) return absl::OkStatus();
    for (size_t row = 0; row < rows_.size(); ++row) {
      const bool isWhole = rows_[row].cells.size() < HbaseConnection::kPieceCells &&
                           rows_[row].key != (row == 0 ? continuedKey : rows_[row - 1].key) &&
                           (row + 1 == rows_.size() || rows_[row + 1].key != rows_[row].key);
      plan(row, isWhole);
    }
    LEMON_RETURN_IF_ERROR(probe(source));
    return fetch(source);
  }

 private:
  struct Probe {
    std::vector<size_t> rows;
    size_t bytes = 0;
  };

  uint32_t versionsOf(const Column& cell) const {
    const ColumnFamily* family = findFamily(schema_, cell.family);
    return family != nullptr ? family->maxVersions : 1;
  }

  void plan(size_t row, bool isWhole) {
    std::map<int64_t, std::vector<const Column*>> byTime;
    for (const Column& cell : rows_[row].cells) {
      if (cell.timestamp > 0 && versionsOf(cell) > 1) byTime[cell.timestamp].push_back(&cell);
    }
    for (const auto& [time, cells] : byTime) {
      // Whatever is before a row's earliest cell is an older version, so no column has to be named.
      if (isWhole && time == byTime.begin()->first) {
        probeFamilies(row, time);
      } else if (cells.size() == 1) {
        want(row, *cells[0]);
      } else {
        probeColumns(row, time, cells);
      }
    }
  }

  size_t beginProbe(int64_t time) {
    calls_.push_back({.before = time});
    probes_.emplace_back();
    return calls_.size() - 1;
  }

  void addRow(size_t probe, size_t row) {
    calls_[probe].keys.push_back(rows_[row].key);
    probes_[probe].rows.push_back(row);
    probes_[probe].bytes += rows_[row].key.size();
  }

  void probeFamilies(size_t row, int64_t time) {
    const auto [shared, isNew] = sharedProbes_.try_emplace(time);
    if (isNew || probes_[shared->second].bytes > kProbeBytes) {
      shared->second = beginProbe(time);
      calls_.back().columns = versionedFamilies_;
    }
    addRow(shared->second, row);
  }

  void probeColumns(size_t row, int64_t time, const std::vector<const Column*>& cells) {
    for (const Column* cell : cells) {
      if (cell == cells.front() || probes_.back().bytes > kProbeBytes) addRow(beginProbe(time), row);
      probes_.back().bytes += calls_.back().columns.emplace_back(cell->family + ':' + cell->qualifier).size();
    }
  }

  // The count keeps out the surplus versions that HBase shows to a time-bounded read until it compacts.
  void want(size_t row, const Column& newest) {
    wanted_.push_back(
        {row, {rows_[row].key, newest.family, newest.qualifier, newest.timestamp, versionsOf(newest) - 1}});
  }

  absl::Status probe(HbaseConnection& source) {
    LEMON_ASSIGN_OR_RETURN(const auto replies, source.getRows(calls_));
    for (size_t i = 0; i < replies.size(); ++i) {
      for (const SourceRow& found : replies[i]) {
        const auto row = std::ranges::lower_bound(
            probes_[i].rows, found.key, {}, [&](size_t at) -> const std::string& { return rows_[at].key; });
        if (row == probes_[i].rows.end() || rows_[*row].key != found.key) continue;
        for (const Column& older : found.cells) wantIfProbed(*row, older, calls_[i].before);
      }
    }
    return absl::OkStatus();
  }

  // A probe of whole families also shows the columns that have a probe of their own.
  void wantIfProbed(size_t row, const Column& older, int64_t time) {
    const std::vector<Column>& cells = rows_[row].cells;
    const ColumnView newest = {older.family, older.qualifier, {}, time};
    const auto found = std::ranges::lower_bound(cells, placeOf(newest), {}, placeOf<Column>);
    if (found != cells.end() && placeOf(*found) == placeOf(newest)) want(row, *found);
  }

  absl::Status fetch(HbaseConnection& source) {
    std::map<size_t, std::vector<Column>> older;
    while (!wanted_.empty()) {
      std::vector<HbaseConnection::VersionsBefore> calls;
      calls.reserve(wanted_.size());
      for (const Wanted& column : wanted_)
        calls.emplace_back(column.rest).count = std::min(column.rest.count, kVersionsInCall);
      LEMON_ASSIGN_OR_RETURN(auto replies, source.getVersions(calls));
      std::vector<Wanted> unfinished;
      for (size_t i = 0; i < calls.size(); ++i) {
        Wanted& column = wanted_[i];
        if (replies[i].empty()) continue;
        column.rest.before = replies[i].back().timestamp;
        column.rest.count -= calls[i].count;
        if (replies[i].size() == calls[i].count && column.rest.count > 0) unfinished.push_back(column);
        std::ranges::move(replies[i], std::back_inserter(older[column.row]));
      }
      wanted_ = std::move(unfinished);
    }
    for (auto& [row, versions] : older) {
      std::ranges::move(versions, std::back_inserter(rows_[row].cells));
      std::ranges::sort(rows_[row].cells, {}, placeOf<Column>);
    }
    return absl::OkStatus();
  }

  struct Wanted {
    size_t row;
    HbaseConnection::VersionsBefore rest;  // Points into the row.
  };

  const TableSchema& schema_;
  std::vector<SourceRow>& rows_;
  std::vector<std::string> versionedFamilies_;
  std::vector<HbaseConnection::RowsBefore> calls_;
  std::vector<Probe> probes_;               // One for each call.
  std::map<int64_t, size_t> sharedProbes_;  // By time.
  std::vector<Wanted> wanted_;
};

}  // namespace

absl::Status addOlderVersions(HbaseConnection& source, const TableSchema& schema,
                              std::string_view continuedKey, std::vector<SourceRow>& rows) {
  return VersionFetch(schema, rows).run(source, continuedKey);
}

}  // namespace lemon

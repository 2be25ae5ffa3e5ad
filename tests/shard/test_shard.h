#pragma once

#include <map>
#include <optional>

#include "query/parser.h"
#include "shard/shard.h"
#include "support/assertions.h"
#include "support/files.h"

namespace lemon {

// By key, the value of the column d.q. An empty value deletes the row.
using Rows = std::map<std::string, std::string>;

inline void addMutation(std::string& batch, const std::string& key, const std::vector<Cell>& cells,
                        bool deletesRow = false) {
  MutationBuilder builder;
  for (const Cell& cell : cells) builder.add(cell);
  must(builder.finish(key, deletesRow, batch));
}

inline wire::LogEntry writeEntry(const Rows& rows, const std::string& writer = "", uint64_t sequence = 0,
                                 uint64_t afterSequence = 0) {
  wire::LogEntry entry;
  wire::LogEntry::Write& write = *entry.mutable_write();
  MutationBuilder builder;
  for (const auto& [key, value] : rows) {
    if (!value.empty()) builder.add({"d", "q", value});
    must(builder.finish(key, value.empty(), *write.mutable_mutations()));
  }
  if (!writer.empty()) {
    write.mutable_retry_id()->set_writer(writer);
    write.mutable_retry_id()->set_sequence(sequence);
    write.set_after_sequence(afterSequence);
  }
  return entry;
}

inline Rows rowsOf(const RowList& list) {
  Rows rows;
  for (ByteReader bytes(list.bytes); !bytes.empty();) {
    const KeyedRow row = KeyedRow::read(bytes);
    CellReader cells(row.row);
    if (cells.next()) rows.emplace(row.key, cells.cell().value);
  }
  return rows;
}

inline Rows scanAll(const ShardView& view) {
  RowList list;
  must(view.scan({}, {}, UINT64_MAX, list));
  return rowsOf(list);
}

inline Rows find(const ShardView& view, std::string_view text) {
  RowList list;
  const Query query = must(parseQuery(text));
  const ColumnSelection onlyQ = {{}, {{"d", "q"}}};
  const ShardAnswer answer =
      must(view.query({.query = query, .selection = onlyQ, .limit = UINT64_MAX, .count = true}, list));
  EXPECT_EQ(answer.count, list.count) << text;
  return rowsOf(list);
}

// Shards in folders named by their IDs. Shard 0 is there from the start.
class ShardFixture : public testing::Test {
 protected:
  ShardFixture() {
    std::filesystem::create_directory(pathOf(0));
    must(Shard::create(pathOf(0), {}, resources));
    shard = open(0);
  }

  std::string pathOf(uint64_t id) const { return folder / std::to_string(id); }

  std::unique_ptr<Shard> open(uint64_t id) {
    return must(Shard::open(pathOf(id), resources, [this](uint64_t child, auto build) {
      if (std::filesystem::exists(pathOf(child))) return absl::OkStatus();
      if (child == unbuildableChild) return unavailable("the disk is full");
      LEMON_RETURN_IF_ERROR(build(folder / "draft"));
      std::filesystem::rename(folder / "draft", pathOf(child));
      return absl::OkStatus();
    }));
  }

  // As after a crash: what is not flushed is lost.
  void reopen(std::unique_ptr<Shard>& which) {
    const uint64_t id = which->view()->identity()->id;
    which.reset();
    which = open(id);
  }

  std::vector<absl::Status> applyAll(Shard& to, std::vector<wire::LogEntry> entries) const {
    std::vector<LogRecord> records;
    uint64_t position = to.view()->point().position;
    for (wire::LogEntry& entry : entries) {
      entry.set_timestamp(now);
      records.push_back({{++position, epoch}, std::make_shared<std::string>(entry.SerializeAsString())});
    }
    std::vector<absl::Status> outcomes;
    for (const Applier::Outcome& outcome : to.apply(records)) outcomes.push_back(outcome.status());
    return outcomes;
  }
  absl::Status apply(Shard& to, const wire::LogEntry& entry) const { return applyAll(to, {entry})[0]; }

  TempDir folder;
  int64_t now = 1;
  uint64_t epoch = 1;
  std::optional<uint64_t> unbuildableChild;
  ShardResources resources{64 << 20, nullptr, [this] { return now; }};
  std::unique_ptr<Shard> shard;
};

}  // namespace lemon

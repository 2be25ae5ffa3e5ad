#include "events/workload.h"

#include <fmt/format.h>
#include <fmt/os.h>

#include <unordered_map>

#include "events/match_counter.h"

namespace lemon::events {
namespace {

std::string describeFields() {
  std::vector<std::string> tags;
  for (const Field& field : fields())
    tags.push_back(fmt::format(R"("{}":{})", field.name, field.values.size()));
  return fmt::format(R"({{"tags":{{{}}},"types":{{}},"by":"{}"}})", fmt::join(tags, ","),
                     fields()[kBreakdownField].name);
}

std::string breakdownMember(const std::vector<uint64_t>& counts) {
  std::vector<std::string> members;
  for (uint32_t value = 0; value < counts.size(); ++value) {
    if (counts[value] != 0) members.push_back(fmt::format(R"("{}":{})", valueText(value), counts[value]));
  }
  return fmt::format(R"(,"breakdown":{{{}}})", fmt::join(members, ","));
}

}  // namespace

void writeWorkload(const WorkloadOptions& options, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  const auto create = [&](const char* name) { return fmt::output_file((folder / name).string()); };

  std::unordered_map<uint64_t, Cell> updatedCells;
  fmt::ostream updates = create("updates.jsonl");
  fmt::ostream reverts = create("reverts.jsonl");
  for (const Update& update : makeUpdates(options.seed, options.rows, options.updates)) {
    updates.print("{}", toJsonLine({update.key, {update.after}}));
    reverts.print("{}", toJsonLine({update.key, {update.before}}));
    updatedCells.emplace(update.row, update.after);
  }

  const std::vector<Conjunction> queries = makeQueries(options.seed, options.queries);
  MatchCounter loaded(queries, options.brokenDown);
  MatchCounter updated(queries);
  fmt::ostream rows = create("rows.jsonl");
  for (uint64_t index = 0; index < options.rows; ++index) {
    Row row = makeRow(options.seed, index);
    rows.print("{}", toJsonLine(row));
    loaded.add(row);
    if (const auto found = updatedCells.find(index); found != updatedCells.end()) {
      *std::ranges::find(row.cells, found->second.field, &Cell::field) = found->second;
    }
    updated.add(row);
  }

  const std::vector<uint64_t>& counts = loaded.counts();
  const std::vector<uint64_t>& countsAfterUpdates = updated.counts();
  const std::vector<std::vector<uint64_t>>& breakdowns = loaded.breakdowns();
  fmt::ostream texts = create("queries.txt");
  fmt::ostream answers = create("queries.jsonl");
  for (size_t i = 0; i < queries.size(); ++i) {
    const std::string text = toText(queries[i]);
    texts.print("{}\n", text);
    answers.print("{{\"text\":\"{}\",\"groups\":{},\"count\":{},\"count_after_updates\":{}{}}}\n", text,
                  toJson(queries[i]), counts[i], countsAfterUpdates[i],
                  i < breakdowns.size() ? breakdownMember(breakdowns[i]) : "");
  }
  fmt::ostream description = create("fields.json");
  description.print("{}\n", describeFields());
  for (fmt::ostream* file : {&updates, &reverts, &rows, &texts, &answers, &description}) file->close();
}

}  // namespace lemon::events

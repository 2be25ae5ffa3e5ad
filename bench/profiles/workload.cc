#include "profiles/workload.h"

#include <fmt/format.h>
#include <fmt/os.h>

#include <queue>

#include "profiles/queries.h"

namespace lemon::profiles {
namespace {

constexpr Measure kOrder = Measure::kAmount;

// What a query gives, worked out with no code of any system under test.
struct Answer {
  uint64_t count = 0;
  std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> top;
};

// By tag and value, the queries whose first group names it. A row is tested against those alone.
std::array<std::vector<std::vector<size_t>>, kTags> candidatesOf(const std::vector<Audience>& queries) {
  std::array<std::vector<std::vector<size_t>>, kTags> candidates;
  for (size_t tag = 0; tag < kTags; ++tag) candidates[tag].resize(tags()[tag].values.size());
  for (size_t i = 0; i < queries.size(); ++i) {
    const Group& first = queries[i].groups.front();
    for (const uint16_t value : first.values) candidates[first.tag][value].push_back(i);
  }
  return candidates;
}

std::string describeFields() {
  std::vector<std::string> tagMembers;
  for (const Tag& tag : tags()) tagMembers.push_back(fmt::format(R"("{}":{})", tag.name, tag.values.size()));
  std::vector<std::string> types = {R"("id":"text")"};
  for (const Measure measure : kMeasures)
    types.push_back(fmt::format(R"("{}":"{}")", nameOf(measure), typeOf(measure)));
  return fmt::format(R"({{"tags":{{{}}},"types":{{{}}},"by":"{}"}})", fmt::join(tagMembers, ","),
                     fmt::join(types, ","), nameOf(kOrder));
}

std::string takeTop(Answer& answer) {
  std::vector<std::string> texts(answer.top.size());
  for (; !answer.top.empty(); answer.top.pop()) {
    texts[answer.top.size() - 1] = '"' + textOf(kOrder, answer.top.top()) + '"';
  }
  return fmt::to_string(fmt::join(texts, ","));
}

}  // namespace

void writeWorkload(const WorkloadOptions& options, const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  const auto create = [&](const char* name) { return fmt::output_file((folder / name).string()); };

  const std::vector<Audience> queries = makeQueries(options.seed, options.queries);
  const auto candidates = candidatesOf(queries);
  std::vector<Answer> answers(queries.size());
  fmt::ostream rows = create("rows.jsonl");
  for (uint64_t index = 0; index < options.rows; ++index) {
    const Row row = makeRow(options.seed, index);
    rows.print("{}", toJsonLine(row));
    for (size_t tag = 0; tag < kTags; ++tag) {
      for (const size_t query : candidates[tag][row.tags[tag]]) {
        if (!queries[query].holds(row)) continue;
        Answer& answer = answers[query];
        ++answer.count;
        answer.top.push(row[kOrder]);
        if (answer.top.size() > options.topRows) answer.top.pop();
      }
    }
  }

  fmt::ostream texts = create("queries.txt");
  fmt::ostream records = create("queries.jsonl");
  for (size_t i = 0; i < queries.size(); ++i) {
    const std::string text = toText(queries[i]);
    texts.print("{}\n", text);
    records.print("{{\"text\":\"{}\",{},\"count\":{},\"top\":[{}]}}\n", text, toJsonMembers(queries[i]),
                  answers[i].count, takeTop(answers[i]));
  }
  fmt::ostream description = create("fields.json");
  description.print("{}\n", describeFields());
  for (fmt::ostream* file : {&rows, &texts, &records, &description}) file->close();
}

}  // namespace lemon::profiles

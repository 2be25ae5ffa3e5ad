#include "import/row_reader.h"

#include <filesystem>

#include "base/text.h"
#include "import/csv_reader.h"
#include "import/json_reader.h"

namespace lemon {
namespace {

bool nextFilledLine(LineReader& lines) {
  while (lines.next()) {
    if (!isBlank(lines.line())) return true;
  }
  return false;
}

bool isJson(const InputOptions& options, std::string_view firstLine) {
  if (options.delimiter) return false;
  const std::string extension = foldCase(std::filesystem::path(options.path).extension().native());
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") return true;
  const char first = firstLine[firstLine.find_first_not_of(" \t\r")];
  return first == '{' || (first == '[' && extension != ".csv" && extension != ".tsv");
}

}  // namespace

absl::StatusOr<bool> RowReader::next(LineReader& lines, InputRow& row) {
  while (nextFilledLine(lines)) {
    row.line = lines.number();
    row.fields.clear();
    absl::StatusOr<bool> isRow = read(lines, row.fields);
    if (!isRow.ok() || *isRow) return isRow;
  }
  row.line = lines.number() + 1;
  LEMON_RETURN_IF_ERROR(lines.status());
  return false;
}

absl::StatusOr<std::unique_ptr<RowReader>> openRowReader(LineReader& lines, const InputOptions& options) {
  if (!nextFilledLine(lines)) {
    LEMON_RETURN_IF_ERROR(atLine(lines.status(), lines, lines.number() + 1));
    return makeJsonReader();
  }
  if (isJson(options, lines.line())) {
    lines.unread();
    return makeJsonReader();
  }
  const uint64_t headerLine = lines.number();
  auto reader = openCsvReader(lines, options);
  LEMON_RETURN_IF_ERROR(atLine(reader.status(), lines, headerLine));
  return reader;
}

}  // namespace lemon

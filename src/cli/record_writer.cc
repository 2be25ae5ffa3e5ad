#include "cli/record_writer.h"

#include "cli/csv_writer.h"
#include "cli/json_writer.h"
#include "cli/table_writer.h"

namespace lemon {

ColumnList::ColumnList(std::span<const std::string> first) {
  for (const std::string& name : first) indexOf(name);
}

size_t ColumnList::indexOf(std::string_view name) {
  const auto [entry, isNew] = indexes_.try_emplace(name, names_.size());
  if (isNew) names_.emplace_back(name);
  return entry->second;
}

std::unique_ptr<RecordWriter> makeRecordWriter(Format format, Output& output, RecordLayout layout) {
  if (format == Format::kJsonLines) return makeJsonWriter(output);
  if (format == Format::kCsv) return makeCsvWriter(output, layout);
  return makeTableWriter(output, std::move(layout), output.width());
}

}  // namespace lemon

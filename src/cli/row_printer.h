#pragma once

#include <lemon/entity.h>
#include <lemon/read.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/record_writer.h"

namespace lemon {

// Rows that one call to the server fetches while a command streams.
inline constexpr uint64_t kStreamingRows = 4096;

// --columns and --keys-only.
std::vector<Parameter> columnParameters();

// --limit and --all, and the number of rows that they ask for.
std::vector<Parameter> limitParameters();
uint64_t rowLimit(const Invocation& invocation);

// Prints a table's rows in their flat form, with the columns that the user chose.
class RowPrinter {
 public:
  explicit RowPrinter(const Invocation& invocation, bool isSingle = false);

  // Asks a Get, a Scan or a query for those columns.
  template <typename Read>
  void select(SelectsColumns<Read>& read) const {
    for (const std::string& family : selection_.families) read.addFamily(family);
    for (const auto& [family, qualifier] : selection_.columns) read.addColumn(family, qualifier);
    read.setKeysOnly(selection_.keysOnly);
  }

  void print(const EntityEntry& row);
  void finish();

  uint64_t rowsPrinted() const { return rowsPrinted_; }

 private:
  void chooseColumns(const Arguments& arguments);
  // A name that is valid until the next row.
  std::string_view nameOf(const ColumnView& column);
  RecordWriter& writer();

  const Invocation& invocation_;
  std::vector<std::string> families_;
  ColumnSelection selection_;
  RecordLayout layout_;
  std::unique_ptr<RecordWriter> writer_;  // Made late, so that a read that fails prints no header.

  std::vector<Field> record_;
  std::deque<std::string> names_;  // Rows reuse them.
  size_t namesUsed_ = 0;
  std::vector<std::string> unseen_;  // Chosen columns that no row has had yet.
  uint64_t rowsPrinted_ = 0;
};

}  // namespace lemon

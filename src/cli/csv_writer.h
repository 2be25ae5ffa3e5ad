#pragma once

#include <memory>

#include "cli/record_writer.h"

namespace lemon {

// CSV in which a spreadsheet finds no formula. Unless the layout names every column, the records wait in a
// temporary file until the header is known.
std::unique_ptr<RecordWriter> makeCsvWriter(Output& output, const RecordLayout& layout);

}  // namespace lemon

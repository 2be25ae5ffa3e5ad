#pragma once

#include <memory>
#include <optional>

#include "cli/record_writer.h"

namespace lemon {

// Aligned columns, a page of records at a time. To stay within `width` it shortens long values, and leaves
// out the last columns and names them.
std::unique_ptr<RecordWriter> makeTableWriter(Output& output, RecordLayout layout,
                                              std::optional<size_t> width);

}  // namespace lemon

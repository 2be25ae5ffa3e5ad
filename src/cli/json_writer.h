#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "cli/record_writer.h"

namespace lemon {

// Appends any bytes as a JSON value that import reads back exactly.
void appendJsonValue(std::string& out, std::string_view bytes);

std::unique_ptr<RecordWriter> makeJsonWriter(Output& output);

}  // namespace lemon

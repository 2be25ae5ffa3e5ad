#pragma once

#include <memory>

#include "import/row_reader.h"

namespace lemon {

// JSON Lines: one object a line. Numbers, booleans and arrays keep their text, and the members of a nested
// object get dotted names.
std::unique_ptr<RowReader> makeJsonReader();

}  // namespace lemon

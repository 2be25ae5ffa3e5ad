#pragma once

#include <lemon/schema.h>

#include <vector>

#include "cli/command.h"

// The options that shape a new table, which `table create` and `import` share.
namespace lemon {

std::vector<Parameter> shapeParameters();
Parameter replicasParameter();

std::optional<uint32_t> replicasFrom(const Invocation& invocation);
TableSchema schemaFrom(const Invocation& invocation);
TableSchema schemaFrom(const Invocation& invocation, std::vector<ColumnFamily> givenFamilies);
TableLayout layoutFrom(const Invocation& invocation);

// For a table that exists already.
void tellOfUnusedShape(const Invocation& invocation);

}  // namespace lemon

#pragma once

#include "import/hbase_connection.h"

namespace lemon {

// Thrift1's scanners give only each column's newest version. This adds the others that the families keep.
// `continuedKey` is the last key before these rows, of which the first may be a further piece.
absl::Status addOlderVersions(HbaseConnection& source, const TableSchema& schema,
                              std::string_view continuedKey, std::vector<SourceRow>& rows);

}  // namespace lemon

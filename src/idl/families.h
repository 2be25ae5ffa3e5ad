#pragma once

#include <lemon/schema.h>

namespace lemon {

namespace hbase {
class ColumnDescriptor;
}

// HBase's storage hints have no effect here. Those that differ from their defaults are kept as the attributes
// COMPRESSION, BLOOMFILTER, IN_MEMORY and BLOCKCACHE, so that they read back.
ColumnFamily toFamily(const hbase::ColumnDescriptor& descriptor);
// Its name ends in a colon.
hbase::ColumnDescriptor toDescriptor(const ColumnFamily& family);

}  // namespace lemon

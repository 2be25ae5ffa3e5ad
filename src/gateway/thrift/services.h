#pragma once

#include <lemon/connection.h>
#include <lemon/entity.h>
#include <lemon/schema.h>

#include "gateway/thrift/methods.h"

// The methods of proto/hbase.thrift and proto/lemon.thrift, each as calls of the client API.
namespace lemon::thrift {

void addHbaseTableMethods(const Connection& connection, const std::string& clusterId, Methods& methods);
// The open scanners together keep at most `scannerRowBytes` of rows between calls.
void addHbaseReadMethods(const Connection& connection, size_t scannerRowBytes, Methods& methods);
void addHbaseWriteMethods(const Connection& connection, Methods& methods);
void addLemonQueryMethods(const Connection& connection, Methods& methods);
void addLemonTableMethods(const Connection& connection, Methods& methods);

// Throws IllegalArgument for hints that HBase would refuse.
ColumnFamily checkedFamily(const hbase::ColumnDescriptor& descriptor);
// A row's cells without their names.
std::vector<hbase::TCell> cellsOf(const std::optional<EntityEntry>& row);

}  // namespace lemon::thrift

#include "idl/families.h"

#include <absl/strings/ascii.h>
#include <idl/hbase_types.h>

#include <algorithm>

namespace lemon {
namespace {

constexpr int32_t kForever = INT32_MAX;

int32_t narrowed(uint32_t number) { return static_cast<int32_t>(std::min<uint32_t>(number, INT32_MAX)); }

}  // namespace

ColumnFamily toFamily(const hbase::ColumnDescriptor& descriptor) {
  ColumnFamily family(descriptor.name.substr(0, descriptor.name.find(':')));
  family.maxVersions = std::max(descriptor.maxVersions, 0);
  family.timeToLive = descriptor.timeToLive == kForever ? 0 : std::max(descriptor.timeToLive, 0);
  if (const std::string compression = absl::AsciiStrToUpper(descriptor.compression); compression != "NONE") {
    family.attributes["COMPRESSION"] = compression;
  }
  if (descriptor.bloomFilterType != "NONE") family.attributes["BLOOMFILTER"] = descriptor.bloomFilterType;
  if (descriptor.inMemory) family.attributes["IN_MEMORY"] = "true";
  if (descriptor.blockCacheEnabled) family.attributes["BLOCKCACHE"] = "true";
  return family;
}

hbase::ColumnDescriptor toDescriptor(const ColumnFamily& family) {
  hbase::ColumnDescriptor descriptor;
  descriptor.name = family.name + ':';
  descriptor.maxVersions = narrowed(family.maxVersions);
  descriptor.timeToLive = family.timeToLive == 0 ? kForever : narrowed(family.timeToLive);
  for (const auto& [name, value] : family.attributes) {
    if (name == "COMPRESSION") descriptor.compression = value;
    if (name == "BLOOMFILTER") descriptor.bloomFilterType = value;
    if (name == "IN_MEMORY") descriptor.inMemory = value == "true";
    if (name == "BLOCKCACHE") descriptor.blockCacheEnabled = value == "true";
  }
  return descriptor;
}

}  // namespace lemon

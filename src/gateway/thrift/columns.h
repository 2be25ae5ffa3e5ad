#pragma once

#include <lemon/read.h>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "gateway/thrift/methods.h"

namespace lemon::thrift {

// HBase's spelling of a column, "family:qualifier", or of a whole family, with no colon.
struct ColumnName {
  explicit ColumnName(std::string_view text) : family(text.substr(0, text.find(':'))) {
    if (family.size() < text.size()) qualifier = text.substr(family.size() + 1);
  }

  std::string_view family;
  std::optional<std::string_view> qualifier;
};

// HBase drops some writes to a bare family without a word. Here none loses data.
inline ColumnName oneColumn(const std::string& column) {
  const ColumnName name(column);
  if (name.qualifier) return name;
  throw failure<hbase::IllegalArgument>("{} is not a column: write it as family:qualifier",
                                        quotedBriefly(column));
}

// As in HBase, the later of a family and one of its columns holds: [f, f:a] is f:a, and [f:a, f] all of f.
template <typename Read>
void selectColumns(std::span<const std::string> columns, SelectsColumns<Read>& read) {
  std::map<std::string_view, std::vector<std::string_view>> families;
  for (const std::string& column : columns) {
    const ColumnName name(column);
    if (name.qualifier) {
      families[name.family].push_back(*name.qualifier);
    } else {
      families[name.family].clear();
    }
  }
  for (const auto& [family, qualifiers] : families) {
    if (qualifiers.empty()) read.addFamily(std::string(family));
    for (const std::string_view qualifier : qualifiers)
      read.addColumn(std::string(family), std::string(qualifier));
  }
}

}  // namespace lemon::thrift

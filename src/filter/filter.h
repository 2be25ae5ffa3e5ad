#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "filter/comparison.h"

namespace lemon {

// A filter of HBase's language, as a tree. docs/filters.md says what each keeps. Those that others can
// express have no kind of their own: PrefixFilter is a kRow, and ColumnRangeFilter a kAnd of two kQualifier.
struct Filter {
  enum class Kind {
    kAnd,    // Two or more children.
    kOr,     // Two or more children.
    kSkip,   // One child.
    kWhile,  // One child.

    // These keep or drop whole rows.
    kRow,            // comparison
    kInclusiveStop,  // texts[0]
    kSingleColumn,   // family, qualifier, comparison, needsColumn, newestOnly, dropsColumn
    kPage,           // limit

    // These choose among cells.
    kFamily,             // comparison
    kQualifier,          // comparison
    kValue,              // comparison
    kQualifierPrefixes,  // texts, sorted, of which none begins with another
    kTimestamps,         // timestamps, sorted
    kDependent,          // family, qualifier, comparison, dropsColumn
    kColumns,            // offset, limit, newestOnly

    // These change the values that are returned.
    kLengthOnly,
    kKeyOnly,
  };

  Kind kind = Kind::kAnd;
  std::vector<Filter> children;
  Comparison comparison;
  std::string family;
  std::string qualifier;
  std::vector<std::string> texts;
  std::vector<int64_t> timestamps;
  uint64_t offset = 0;
  uint64_t limit = 0;
  bool needsColumn = false;
  bool newestOnly = false;
  bool dropsColumn = false;

  // Whether this filter or one within it is of the kind.
  bool has(Kind wanted) const {
    if (kind == wanted) return true;
    for (const Filter& child : children) {
      if (child.has(wanted)) return true;
    }
    return false;
  }
};

}  // namespace lemon

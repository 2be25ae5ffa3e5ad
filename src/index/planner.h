#pragma once

#include <string>
#include <vector>

#include "index/bitmap_index.h"
#include "query/query.h"

namespace lemon {

struct NumberRange;
class RowSource;

// A query in terms of one shard's postings, with every NOT turned into an exclusion.
struct Plan {
  enum class Kind {
    kTerm,     // The rows of `key`.
    kAnd,      // The rows in all of `include`, which has at least one, and in none of `exclude`.
    kOr,       // The rows in any of `include`. With none, no rows.
    kNumbers,  // The rows of `numbers`.
    kSource,   // The rows of `source`.
  };

  Kind kind = Kind::kOr;
  std::string key;  // A posting key, of any segment.
  std::vector<Plan> include;
  std::vector<Plan> exclude;
  size_t terms = 0;  // In all of it. A range counts for as many as would be as much work.
  std::shared_ptr<const NumberRange> numbers;
  std::shared_ptr<RowSource> source;
  bool isCostly = false;  // It has either of those somewhere, and is bound after the parts that have none.
};

// Fields that the shard has never seen match nothing, and are added to `unknownFields`, each
// once, as pointers into the query. A field or value that the rules leave out is an error.
absl::StatusOr<Plan> planQuery(const Query& query, const IndexView& view,
                               std::vector<const FieldName*>& unknownFields);

// The plan without the foreign IDs that the view's postings may have. planQuery() has done this to its root.
Plan withoutForeignIds(Plan plan, const IndexView& view);

}  // namespace lemon

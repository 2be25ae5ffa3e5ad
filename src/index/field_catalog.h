#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "base/cache.h"
#include "model/schema.h"
#include "query/query.h"
#include "region/store.h"

namespace lemon {

struct ColumnName {
  std::string family;
  std::string qualifier;

  auto operator<=>(const ColumnName&) const = default;
};

// The columns that go by a folded name, by owner and name.
using FieldCache = Cache<std::pair<uint64_t, std::string>, std::vector<ColumnName>>;

// Every column that a shard has ever stored, found by the names that queries use. It lives in the store,
// so that a million columns cost nothing until they are asked for. One thread writes while any number read.
class FieldCatalog {
 public:
  explicit FieldCatalog(FieldCache& cache) : cache_(cache) {}

  // Notes a column that may be new, as part of the log entry at `position`.
  void note(std::string_view family, std::string_view qualifier, const IndexRule& rule, uint64_t position,
            Batch& batch);

  // The stored columns that a field means, in a snapshot at `position`.
  absl::StatusOr<std::vector<ColumnName>> resolve(const FieldName& field, const RuleBook& rules,
                                                  const StoreReader& reader, uint64_t position) const;

  // The stored field that is nearest in spelling, or an empty name if none is near.
  absl::StatusOr<std::string> nearest(const FieldName& field, const RuleBook& rules,
                                      const StoreReader& reader) const;

  // Visits every stored column, some of them twice, until a visit fails.
  static absl::Status forEachColumn(const StoreReader& reader,
                                    absl::FunctionRef<absl::Status(ColumnName)> visit);

 private:
  FieldCache& cache_;
  const uint64_t cacheOwner_ = newCacheOwner();
  std::atomic<uint64_t> lastChange_ = 0;
};

// A rule that names the field, whether or not a row has it, or null.
const IndexRule* findDeclaration(const TableSchema& schema, const FieldName& field);

// An error if the rule leaves its column out of the index.
absl::Status checkIndexed(const FieldName& field, const IndexRule& rule);

// How far apart two field names are in spelling, whatever their case.
size_t spellingDistance(std::string_view a, std::string_view b);

}  // namespace lemon

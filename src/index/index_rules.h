#pragma once

#include <memory>
#include <string>
#include <vector>

#include "model/packed_row.h"
#include "model/schema.h"

namespace lemon {

// Gives some columns' terms a number that they have never had. It selects as a rule does, but by the bytes
// that keys keep of a name, so a key alone tells whether it is out of date.
struct Generation {
  std::string family;
  std::string qualifier;
  bool isPrefix = false;
  uint64_t number = 0;
};

// One version of a table's rules, with the generation of each column's terms. Immutable.
class IndexRules {
 public:
  explicit IndexRules(std::vector<IndexRule> rules, std::vector<Generation> generations = {});

  // The index after a change: columns whose rule may differ get generation `number`, which is above all
  // others.
  std::shared_ptr<const IndexRules> changedTo(std::vector<IndexRule> rules, uint64_t number) const;
  // The same rules, with all columns in that generation.
  std::shared_ptr<const IndexRules> renewed(uint64_t number) const;

  const RuleBook& book() const { return book_; }
  const std::vector<Generation>& generations() const { return generations_; }
  uint64_t highestGeneration() const;

  const IndexRule& find(std::string_view family, std::string_view qualifier) const {
    return family == kMarkerFamily ? markerRule_ : book_.find(family, qualifier);
  }
  // The names may be abridged.
  uint64_t generationOf(std::string_view family, std::string_view qualifier) const {
    return generations_.empty() ? 0 : search(family, qualifier);
  }

 private:
  uint64_t search(std::string_view family, std::string_view qualifier) const;

  const RuleBook book_;
  const IndexRule markerRule_ = {.extractor = Extractor::kName};
  const std::vector<Generation> generations_;
  absl::flat_hash_map<std::string_view, std::vector<const Generation*>> byQualifier_;
  std::vector<const Generation*> prefixes_;
};

// The rules that an index keeps terms for.
struct RuleVersions {
  std::shared_ptr<const IndexRules> current;  // Queries go by these.
  std::shared_ptr<const IndexRules> next;     // Being built, or null.
};

}  // namespace lemon

#include "index/index_rules.h"

#include <algorithm>
#include <map>
#include <set>

#include "index/keys.h"

namespace lemon {
namespace {

auto settingsOf(const IndexRule& rule) {
  return std::tuple(rule.family, rule.qualifier, rule.isPrefix, rule.extractor, rule.separator, rule.foldCase,
                    rule.field, rule.type);
}

}  // namespace

IndexRules::IndexRules(std::vector<IndexRule> rules, std::vector<Generation> generations)
    : book_(std::move(rules)), generations_(std::move(generations)) {
  for (const Generation& generation : generations_) {
    (generation.isPrefix ? prefixes_ : byQualifier_[generation.qualifier]).push_back(&generation);
  }
}

std::shared_ptr<const IndexRules> IndexRules::changedTo(std::vector<IndexRule> rules, uint64_t number) const {
  std::map<std::tuple<std::string, std::string, bool>, uint64_t> numbers;
  for (const Generation& old : generations_) numbers[{old.family, old.qualifier, old.isPrefix}] = old.number;
  const auto renewMissing = [&](const std::vector<IndexRule>& some, const std::vector<IndexRule>& others) {
    std::set<decltype(settingsOf({}))> kept;
    for (const IndexRule& rule : others) kept.insert(settingsOf(rule));
    for (const IndexRule& rule : some) {
      if (kept.contains(settingsOf(rule))) continue;
      numbers[{rule.family.substr(0, kKeptBytes), rule.qualifier.substr(0, kKeptBytes), rule.isPrefix}] =
          number;
    }
  };
  renewMissing(rules, book_.rules());
  renewMissing(book_.rules(), rules);

  std::vector<Generation> generations;
  for (const auto& [selector, generation] : numbers) {
    const auto& [family, qualifier, isPrefix] = selector;
    generations.push_back({family, qualifier, isPrefix, generation});
  }
  return std::make_shared<const IndexRules>(std::move(rules), std::move(generations));
}

std::shared_ptr<const IndexRules> IndexRules::renewed(uint64_t number) const {
  return std::make_shared<const IndexRules>(book_.rules(), std::vector<Generation>{{"", "", true, number}});
}

uint64_t IndexRules::highestGeneration() const {
  return generations_.empty() ? 0 : std::ranges::max_element(generations_, {}, &Generation::number)->number;
}

uint64_t IndexRules::search(std::string_view family, std::string_view qualifier) const {
  family = family.substr(0, kKeptBytes);
  qualifier = qualifier.substr(0, kKeptBytes);
  uint64_t highest = 0;
  const auto consider = [&](const Generation* generation) {
    if ((generation->family.empty() || generation->family == family) &&
        qualifier.starts_with(generation->qualifier)) {
      highest = std::max(highest, generation->number);
    }
  };
  if (const auto exact = byQualifier_.find(qualifier); exact != byQualifier_.end()) {
    std::ranges::for_each(exact->second, consider);
  }
  std::ranges::for_each(prefixes_, consider);
  return highest;
}

}  // namespace lemon

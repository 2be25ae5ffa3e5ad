#include "index/field_catalog.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "base/coding.h"
#include "base/text.h"
#include "index/keys.h"
#include "model/layout.h"
#include "model/limits.h"
#include "model/packed_row.h"

namespace lemon {
namespace {

// One way to read a field's name: `Info.Age` is a name, and also the name Age in the family Info.
struct Reading {
  std::optional<std::string_view> family;
  std::string_view name;
};

absl::InlinedVector<Reading, 2> readingsOf(const FieldName& field) {
  if (field.family) return {{*field.family, field.name}};
  const std::string_view name = field.name;
  absl::InlinedVector<Reading, 2> readings = {{std::nullopt, name}};
  for (size_t dot = name.find('.'); dot <= kMaxFamilyNameBytes; dot = name.find('.', dot + 1)) {
    readings.push_back({name.substr(0, dot), name.substr(dot + 1)});
  }
  return readings;
}

bool sameName(std::string_view a, std::string_view b, bool exactCase) {
  return a == b || (!exactCase && foldCase(a) == foldCase(b));
}

// A renamed column answers to its new name and, with its family, to its qualifier too.
bool means(const FieldName& field, const Reading& reading, std::string_view family,
           std::string_view qualifier, const IndexRule& rule) {
  const bool isNamed = sameName(reading.name, fieldName(rule, qualifier), field.exactCase);
  if (!reading.family) return isNamed;
  return sameName(*reading.family, family, field.exactCase && !field.family) &&
         (isNamed || sameName(reading.name, qualifier, field.exactCase));
}

std::string catalogPrefix(std::string_view name) {
  std::string key(kCatalogPrefix);
  appendAbridged(key, foldCase(name));
  return key;
}

ColumnName decodeColumn(std::string_view stored) {
  ByteReader reader(stored);
  return {std::string(reader.sized()), std::string(reader.sized())};
}

}  // namespace

void FieldCatalog::note(std::string_view family, std::string_view qualifier, const IndexRule& rule,
                        uint64_t position, Batch& batch) {
  if (family == kMarkerFamily) return;
  std::string column;
  appendSized(column, family);
  appendSized(column, qualifier);
  lastChange_ = position;
  const auto fileUnder = [&](std::string_view name) {
    std::string key = catalogPrefix(name);
    cache_.invalidate({cacheOwner_, key});
    appendAbridged(key, family);
    appendAbridged(key, qualifier);
    batch.put(Space::kCoprocessor, key, column);
  };
  fileUnder(qualifier);
  if (!rule.field.empty()) fileUnder(rule.field);
}

absl::StatusOr<std::vector<ColumnName>> FieldCatalog::resolve(const FieldName& field, const RuleBook& rules,
                                                              const StoreReader& reader,
                                                              uint64_t position) const {
  std::vector<ColumnName> matches;
  for (const Reading& reading : readingsOf(field)) {
    const auto addMatches = [&](const std::vector<ColumnName>& columns) {
      for (const ColumnName& column : columns) {
        if (means(field, reading, column.family, column.qualifier,
                  rules.find(column.family, column.qualifier))) {
          matches.push_back(column);
        }
      }
    };
    const std::pair key(cacheOwner_, catalogPrefix(reading.name));
    if (cache_.find(key, position, addMatches)) continue;

    std::vector<ColumnName> columns;
    size_t bytes = 2 * key.second.size();
    LEMON_RETURN_IF_ERROR(reader.scan(Space::kCoprocessor, prefixRange(key.second),
                                      StoreReader::Caching::kFill,
                                      [&](std::string_view, std::string_view stored) {
                                        columns.push_back(decodeColumn(stored));
                                        bytes += sizeof(ColumnName) + stored.size();
                                        return true;
                                      }));
    addMatches(columns);
    if (bytes > cache_.largestValue()) continue;
    cache_.insert(key, std::move(columns), bytes, position, [&] { return lastChange_ <= position; });
  }
  // A column is filed under its qualifier and under each name that a rule has given it.
  if (matches.size() > 1) {
    std::ranges::sort(matches);
    matches.erase(std::ranges::unique(matches).begin(), matches.end());
  }
  return matches;
}

absl::StatusOr<std::string> FieldCatalog::nearest(const FieldName& field, const RuleBook& rules,
                                                  const StoreReader& reader) const {
  // A suggestion is a courtesy, and not worth a long search.
  constexpr size_t kMostColumns = 20'000;
  constexpr size_t kLongestName = 100;
  std::string best;
  if (field.name.size() > kLongestName) return best;
  size_t bestDistance = 2 + field.name.size() / 4;
  const auto consider = [&](std::string_view candidate, std::string_view typed) {
    if (candidate.size() > kLongestName) return;
    if (const size_t distance = spellingDistance(candidate, typed); distance < bestDistance) {
      bestDistance = distance;
      best = candidate;
    }
  };
  size_t seen = 0;
  LEMON_RETURN_IF_ERROR(
      reader.scan(Space::kCoprocessor, prefixRange(kCatalogPrefix), StoreReader::Caching::kBypass,
                  [&](std::string_view, std::string_view stored) {
                    const auto [family, qualifier] = decodeColumn(stored);
                    const std::string_view name = fieldName(rules.find(family, qualifier), qualifier);
                    consider(name, field.name);
                    if (const size_t dot = field.name.find('.'); dot != std::string::npos) {
                      consider(fmt::format("{}.{}", family, name), field.name);
                      consider(name, std::string_view(field.name).substr(dot + 1));
                    } else if (name != qualifier && sameName(qualifier, field.name, false)) {
                      consider(name, name);
                    }
                    return ++seen < kMostColumns;
                  }));
  return best;
}

absl::Status FieldCatalog::forEachColumn(const StoreReader& reader,
                                         absl::FunctionRef<absl::Status(ColumnName)> visit) {
  absl::Status status;
  LEMON_RETURN_IF_ERROR(reader.scan(Space::kCoprocessor, prefixRange(kCatalogPrefix),
                                    StoreReader::Caching::kBypass,
                                    [&](std::string_view, std::string_view stored) {
                                      return (status = visit(decodeColumn(stored))).ok();
                                    }));
  return status;
}

const IndexRule* findDeclaration(const TableSchema& schema, const FieldName& field) {
  for (const Reading& reading : readingsOf(field)) {
    for (const IndexRule& rule : schema.rules) {
      if (rule.isPrefix && rule.field.empty()) continue;
      const auto declaresIn = [&](const ColumnFamily& family) {
        return (rule.family.empty() || rule.family == family.name) &&
               means(field, reading, family.name, rule.isPrefix ? rule.field : rule.qualifier, rule);
      };
      if (std::ranges::any_of(schema.families, declaresIn)) return &rule;
    }
  }
  return nullptr;
}

absl::Status checkIndexed(const FieldName& field, const IndexRule& rule) {
  if (rule.extractor != Extractor::kNone) return absl::OkStatus();
  return invalidArgument("field {} cannot be queried: the table's rule for {} leaves it out of the index",
                         toString(field), selectorOf(rule));
}

size_t spellingDistance(std::string_view a, std::string_view b) {
  return editDistance(foldCase(a), foldCase(b));
}

}  // namespace lemon

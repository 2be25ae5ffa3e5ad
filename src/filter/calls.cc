#include "filter/calls.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "query/query_error.h"

namespace lemon {
namespace {

using Kind = Filter::Kind;
using Operator = Comparison::Operator;
using Type = Comparison::Type;

// Reads a call's arguments in order.
class Arguments {
 public:
  Arguments(const FilterCall& call, std::string_view form) : call_(call), form_(form) {}

  bool empty() const { return next_ == call_.arguments.size(); }

  void expectEnd() {
    if (!empty()) fail(call_.arguments[next_], "no more arguments");
  }

  std::string text() {
    constexpr std::string_view kWhat = "text in single quotes";
    const std::string_view piece = next(kWhat);
    if (!piece.starts_with('\'')) fail(piece, kWhat);
    return absl::StrReplaceAll({piece.data() + 1, piece.size() - 2}, {{"''", "'"}});
  }

  bool boolean() {
    constexpr std::string_view kWhat = "true or false";
    const std::string_view piece = next(kWhat);
    const auto is = [&](const char* word) {
      return absl::EqualsIgnoreCase({piece.data(), piece.size()}, word);
    };
    if (!is("true") && !is("false")) fail(piece, kWhat);
    return is("true");
  }

  int64_t number() {
    constexpr std::string_view kWhat = "a whole number from 0 to 2^63 - 1";
    const std::string_view piece = next(kWhat);
    int64_t value = 0;
    const auto [end, error] = std::from_chars(piece.data(), piece.data() + piece.size(), value);
    if (error != std::errc() || end != piece.data() + piece.size() || value < 0) fail(piece, kWhat);
    return value;
  }

  // Takes an operator and a comparator.
  Comparison comparison() {
    constexpr std::string_view kWhat = "one of the operators < <= = != >= >";
    constexpr std::array<std::string_view, 6> kInOrder = {"<", "<=", "=", "!=", ">=", ">"};
    const std::string_view piece = next(kWhat);
    const auto* found = std::ranges::find(kInOrder, piece);
    if (found == kInOrder.end()) fail(piece, kWhat);
    absl::StatusOr<Comparison> parsed =
        Comparison::parse(static_cast<Operator>(found - kInOrder.begin()), text());
    if (parsed.ok()) return *std::move(parsed);
    throw QueryError(call_.arguments[next_ - 1], std::string(messageOf(parsed.status())),
                     {parsed.status().code()});
  }

 private:
  std::string_view next(std::string_view what) {
    if (empty()) fail(call_.end, what);
    return call_.arguments[next_++];
  }

  [[noreturn]] void fail(std::string_view place, std::string_view what) const {
    throw QueryError(place, fmt::format("expected {}; the form is {}({})", what, call_.name, form_));
  }

  const FilterCall& call_;
  const std::string_view form_;
  size_t next_ = 0;
};

Filter test(Kind kind, Comparison comparison) { return {.kind = kind, .comparison = std::move(comparison)}; }

template <Kind kKind>
Filter compared(Arguments& arguments) {
  return test(kKind, arguments.comparison());
}

template <Kind kKind>
Filter prefixed(Arguments& arguments) {
  return test(kKind, {Operator::kEqual, Type::kPrefix, arguments.text()});
}

Filter keyOnly(Arguments& arguments) {
  return {.kind = !arguments.empty() && arguments.boolean() ? Kind::kLengthOnly : Kind::kKeyOnly};
}

Filter firstKeyOnly(Arguments& /*none*/) { return {.kind = Kind::kColumns, .limit = 1, .newestOnly = true}; }

Filter inclusiveStop(Arguments& arguments) {
  return {.kind = Kind::kInclusiveStop, .texts = {arguments.text()}};
}

template <Kind kKind>
Filter limited(Arguments& arguments) {
  return {.kind = kKind, .limit = static_cast<uint64_t>(arguments.number())};
}

Filter columnPagination(Arguments& arguments) {
  Filter filter = limited<Kind::kColumns>(arguments);
  filter.offset = arguments.number();
  filter.newestOnly = true;
  return filter;
}

Filter columnPrefixes(Arguments& arguments) {
  std::vector<std::string> all;
  while (!arguments.empty()) all.push_back(arguments.text());
  // As in HBase, a list of none keeps every cell.
  if (all.empty()) all.emplace_back();
  std::ranges::sort(all);
  Filter filter = {.kind = Kind::kQualifierPrefixes};
  for (std::string& prefix : all) {
    if (filter.texts.empty() || !prefix.starts_with(filter.texts.back()))
      filter.texts.push_back(std::move(prefix));
  }
  return filter;
}

Filter columnRange(Arguments& arguments) {
  const auto bound = [&](Operator inclusive, Operator exclusive) {
    std::string qualifier = arguments.text();
    const Operator op = arguments.boolean() ? inclusive : exclusive;
    if (qualifier.empty()) return test(Kind::kQualifier, {});
    return test(Kind::kQualifier, {op, Type::kBinary, std::move(qualifier)});
  };
  return {
      .kind = Kind::kAnd,
      .children = {bound(Operator::kAtLeast, Operator::kGreater), bound(Operator::kAtMost, Operator::kLess)}};
}

Filter timestamps(Arguments& arguments) {
  Filter filter = {.kind = Kind::kTimestamps};
  while (!arguments.empty()) filter.timestamps.push_back(arguments.number());
  std::ranges::sort(filter.timestamps);
  return filter;
}

template <bool kDropsColumn>
Filter singleColumn(Arguments& arguments) {
  Filter filter = {.kind = Kind::kSingleColumn,
                   .family = arguments.text(),
                   .qualifier = arguments.text(),
                   .newestOnly = true};
  filter.comparison = arguments.comparison();
  filter.dropsColumn = kDropsColumn;
  if (arguments.empty()) return filter;
  filter.needsColumn = arguments.boolean();
  filter.newestOnly = arguments.boolean();
  return filter;
}

// The test of the whole row changes nothing, but the index can answer it.
Filter columnValue(Arguments& arguments) {
  Filter row = {.kind = Kind::kSingleColumn,
                .family = arguments.text(),
                .qualifier = arguments.text(),
                .needsColumn = true};
  row.comparison = arguments.comparison();
  return {.kind = Kind::kAnd,
          .children = {row, test(Kind::kFamily, {Operator::kEqual, Type::kBinary, row.family}),
                       test(Kind::kQualifier, {Operator::kEqual, Type::kBinary, row.qualifier}),
                       test(Kind::kValue, row.comparison)}};
}

Filter dependentColumn(Arguments& arguments) {
  Filter filter = {.kind = Kind::kDependent, .family = arguments.text(), .qualifier = arguments.text()};
  if (!arguments.empty()) filter.dropsColumn = arguments.boolean();
  if (!arguments.empty()) filter.comparison = arguments.comparison();
  return filter;
}

struct Signature {
  std::string_view name;
  std::string_view form;
  Filter (*build)(Arguments&);
};

constexpr std::string_view kComparisonForm = "operator, 'comparator'";
constexpr std::string_view kSingleColumnForm =
    "'family', 'qualifier', operator, 'comparator' [, filterIfMissing, latestVersionOnly]";

constexpr auto kSignatures = std::to_array<Signature>({
    {"ColumnCountGetFilter", "columns", limited<Kind::kColumns>},
    {"ColumnPaginationFilter", "limit, offset", columnPagination},
    {"ColumnPrefixFilter", "'prefix'", prefixed<Kind::kQualifier>},
    {"ColumnRangeFilter", "'min', minInclusive, 'max', maxInclusive", columnRange},
    {"ColumnValueFilter", "'family', 'qualifier', operator, 'comparator'", columnValue},
    {"DependentColumnFilter", "'family', 'qualifier' [, drop [, operator, 'comparator']]", dependentColumn},
    {"FamilyFilter", kComparisonForm, compared<Kind::kFamily>},
    {"FirstKeyOnlyFilter", "", firstKeyOnly},
    {"InclusiveStopFilter", "'row'", inclusiveStop},
    {"KeyOnlyFilter", "[lengthAsValue]", keyOnly},
    {"MultipleColumnPrefixFilter", "'prefix', ...", columnPrefixes},
    {"PageFilter", "rows", limited<Kind::kPage>},
    {"PrefixFilter", "'prefix'", prefixed<Kind::kRow>},
    {"QualifierFilter", kComparisonForm, compared<Kind::kQualifier>},
    {"RowFilter", kComparisonForm, compared<Kind::kRow>},
    {"SingleColumnValueExcludeFilter", kSingleColumnForm, singleColumn<true>},
    {"SingleColumnValueFilter", kSingleColumnForm, singleColumn<false>},
    {"TimestampsFilter", "timestamp, ...", timestamps},
    {"ValueFilter", kComparisonForm, compared<Kind::kValue>},
});

QueryError unknownFilter(std::string_view name) {
  constexpr size_t kLongestName = 64;
  constexpr size_t kMostEdits = 6;
  const auto distance = [&](const Signature& known) {
    return editDistance(known.name, name.substr(0, kLongestName));
  };
  const Signature& nearest = *std::ranges::min_element(kSignatures, {}, distance);
  return {name,
          fmt::format("there is no filter {}{}", excerptOf(name),
                      distance(nearest) > kMostEdits ? "" : fmt::format("; did you mean {}?", nearest.name))};
}

}  // namespace

Filter filterOf(const FilterCall& call) {
  const auto* signature = std::ranges::find(kSignatures, call.name, &Signature::name);
  if (signature == kSignatures.end()) throw unknownFilter(call.name);
  Arguments arguments(call, signature->form);
  Filter filter = signature->build(arguments);
  arguments.expectEnd();
  return filter;
}

}  // namespace lemon

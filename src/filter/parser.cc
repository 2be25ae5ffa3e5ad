#include "filter/parser.h"

#include <algorithm>
#include <concepts>

#include "base/text.h"
#include "filter/calls.h"
#include "filter/grammar.h"
#include "model/limits.h"
#include "query/query_error.h"

namespace lemon {
namespace {

namespace syntax = filter_grammar;
using Kind = Filter::Kind;

constexpr size_t kMaxPatterns = 256;

bool hasPattern(const Filter& filter) {
  return filter.comparison.type() == Comparison::Type::kPattern ||
         std::ranges::any_of(filter.children, hasPattern);
}

// Builds the tree from what the grammar matches: on(rule, text) is called after each match of that rule.
// Throws QueryError.
class FilterBuilder {
 public:
  Filter finish() { return std::move(operands_.front()); }

  template <std::derived_from<syntax::Expected> Rule>
  void on(Rule, std::string_view text) {
    throw QueryError(text, fmt::format("expected {}", Rule::kWhat));
  }

  void on(syntax::Name, std::string_view text) {
    checkLimit(++filters_, kMaxQueryTerms, "filters", text);
    call_ = {.name = text};
  }
  void on(syntax::OpenQuote, std::string_view text) { openQuote_ = text; }
  void on(syntax::UnclosedQuote, std::string_view) {
    throw QueryError(openQuote_, "expected a ' to close this one");
  }
  void on(syntax::Quoted, std::string_view text) { call_.arguments.push_back(text); }
  void on(syntax::Unquoted, std::string_view text) { call_.arguments.push_back(text); }
  void on(syntax::CallEnd, std::string_view text) {
    call_.end = text;
    if (hasPattern(operands_.emplace_back(filterOf(call_)))) ++patterns_;
    checkLimit(patterns_, kMaxPatterns, "regular expressions", call_.name);
  }

  void on(syntax::Open, std::string_view text) { descend(text); }
  void on(syntax::Group, std::string_view) { --depth_; }
  void on(syntax::Modifier, std::string_view text) { descend(text); }
  void on(syntax::Modified, std::string_view text) {
    --depth_;
    gather(text.starts_with("SKIP") ? Kind::kSkip : Kind::kWhile, operands_.size() - 1);
  }

  void on(syntax::ListStart, std::string_view) { listStarts_.push_back(operands_.size()); }
  void on(syntax::Intersection, std::string_view) { endList(Kind::kAnd); }
  void on(syntax::Union, std::string_view) { endList(Kind::kOr); }

 private:
  static void checkLimit(size_t count, size_t limit, std::string_view what, std::string_view place) {
    if (count <= limit) return;
    throw QueryError(place, fmt::format("it is past the limit of {} {}", limit, what), limitExceeded);
  }

  void descend(std::string_view text) { checkLimit(++depth_, kMaxQueryNesting, "levels of nesting", text); }

  void endList(Kind kind) {
    if (operands_.size() > listStarts_.back() + 1) gather(kind, listStarts_.back());
    listStarts_.pop_back();
  }

  // Makes the operands from `first` on the children of a new one.
  void gather(Kind kind, size_t first) {
    Filter parent = {.kind = kind};
    parent.children.assign(std::make_move_iterator(operands_.begin() + static_cast<ptrdiff_t>(first)),
                           std::make_move_iterator(operands_.end()));
    operands_.resize(first);
    operands_.push_back(std::move(parent));
  }

  std::vector<Filter> operands_;  // Of every open list, the innermost last.
  std::vector<size_t> listStarts_;
  FilterCall call_;
  std::string_view openQuote_;
  size_t depth_ = 0;
  size_t filters_ = 0;
  size_t patterns_ = 0;
};

template <typename Rule>
struct Action : syntax::nothing<Rule> {};

template <typename Rule>
  requires requires(FilterBuilder builder) { builder.on(Rule(), std::string_view()); }
struct Action<Rule> {
  template <typename Match>
  static void apply(const Match& match, FilterBuilder& builder) {
    builder.on(Rule(), match.string_view());
  }
};

}  // namespace

absl::StatusOr<Filter> parseFilter(std::string_view text) {
  if (text.size() > kMaxQueryBytes) {
    return limitExceeded("the filter text of {} bytes is past the limit of {} bytes ({})", text.size(),
                         kMaxQueryBytes, formatBytes(kMaxQueryBytes));
  }
  try {
    FilterBuilder builder;
    syntax::parse<syntax::WholeFilter, Action>(syntax::Input(text.data(), text.size(), ""), builder);
    return builder.finish();
  } catch (const QueryError& error) {
    return toStatus(error, text, "filter");
  }
}

}  // namespace lemon

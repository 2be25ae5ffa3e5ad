#include "filter/comparison.h"

#include <re2/re2.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "filter/java_pattern.h"

namespace lemon {
namespace {

// For the program and the states that matching builds up.
constexpr size_t kPatternBytes = 1 << 20;

absl::StatusOr<std::shared_ptr<const RE2>> compile(std::string_view javaPattern, bool caseSensitive) {
  LEMON_ASSIGN_OR_RETURN(const std::string pattern, translateJavaPattern(javaPattern));
  RE2::Options options;
  options.set_dot_nl(true);
  options.set_never_capture(true);
  options.set_case_sensitive(caseSensitive);
  options.set_log_errors(false);
  options.set_max_mem(kPatternBytes);
  auto compiled = std::make_shared<const RE2>(pattern, options);
  if (compiled->ok()) return compiled;
  if (compiled->error_code() == RE2::ErrorPatternTooLarge) {
    return limitExceeded("the pattern is past the limit of {} once compiled", formatBytes(kPatternBytes));
  }
  return invalidArgument("RE2 cannot read the pattern: {}", quotedBriefly(compiled->error()));
}

// As in Java, what is not UTF-8 reads as U+FFFD, which a dot matches.
bool hasMatch(const RE2& pattern, std::string_view stored) {
  std::string text;
  if (!std::ranges::all_of(stored, [](char byte) { return U8_IS_SINGLE(byte); })) {
    stored = icu::UnicodeString::fromUTF8(stored).toUTF8String(text);
  }
  return RE2::PartialMatch({stored.data(), stored.size()}, pattern);
}

}  // namespace

absl::StatusOr<Comparison> Comparison::parse(Operator op, std::string_view comparator) {
  const size_t colon = comparator.find(':');
  const std::string_view type = colon == std::string_view::npos ? "" : comparator.substr(0, colon);
  const std::string_view operand = comparator.substr(colon + 1);
  if (type == "binary") return Comparison(op, Type::kBinary, std::string(operand));
  if (type == "binaryprefix") return Comparison(op, Type::kPrefix, std::string(operand));
  if (type != "substring" && type != "regexstring" && type != "regexstringnocase") {
    return invalidArgument(
        "expected a comparator, which begins with binary:, binaryprefix:, substring:, regexstring: or "
        "regexstringnocase:");
  }
  if (op != Operator::kEqual && op != Operator::kUnequal) {
    return invalidArgument("{} goes only with the operators = and !=", type);
  }
  if (type == "substring") return Comparison(op, Type::kSubstring, foldCase(operand));
  const bool caseSensitive = type == "regexstring";
  Comparison comparison(op, Type::kPattern, std::string(caseSensitive ? anchoredPrefix(operand) : ""));
  LEMON_ASSIGN_OR_RETURN(comparison.pattern_, compile(operand, caseSensitive));
  return comparison;
}

int Comparison::order(std::string_view stored) const {
  if (type_ == Type::kBinary) return stored.compare(operand_);
  if (type_ == Type::kPrefix) return stored.substr(0, operand_.size()).compare(operand_);
  if (type_ == Type::kPattern) return hasMatch(*pattern_, stored) ? 0 : 1;
  // Unlike find(), memmem() takes linear time.
  const std::string folded = foldCase(stored);
  return memmem(folded.data(), folded.size(), operand_.data(), operand_.size()) != nullptr ? 0 : 1;
}

bool Comparison::passes(std::string_view stored) const {
  const int found = order(stored);
  if (found < 0) return op_ == Operator::kLess || op_ == Operator::kAtMost || op_ == Operator::kUnequal;
  if (found > 0) return op_ == Operator::kGreater || op_ == Operator::kAtLeast || op_ == Operator::kUnequal;
  return op_ == Operator::kEqual || op_ == Operator::kAtMost || op_ == Operator::kAtLeast;
}

}  // namespace lemon

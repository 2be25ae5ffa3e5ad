#include "query/spelling.h"

#include <absl/strings/ascii.h>
#include <unicode/uchar.h>

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"
#include "query/bounds.h"
#include "query/grammar.h"

namespace lemon {
namespace {

using Verdict = std::optional<QueryError>;
constexpr size_t kNowhere = std::string_view::npos;

// Nearly every name and value is, and then needs no closer look.
bool isIdentifier(std::string_view word) {
  return std::ranges::all_of(word, [](char byte) { return absl::ascii_isalnum(byte) || byte == '_'; });
}

bool isAmong(UChar32 character, std::u32string_view set) {
  return set.find(static_cast<char32_t>(character)) != kNowhere;
}

template <typename... Rules>
bool matches(std::string_view text) {
  return grammar::parse<grammar::seq<Rules..., grammar::eof>>(grammar::Input(text.data(), text.size(), ""));
}

QueryError refuse(std::string_view word, size_t offset, std::string_view advice) {
  return {word.substr(offset),
          fmt::format("{}. To match this text as it stands, quote it: {}", advice, quotedBriefly(word))};
}

// What to write in place of a character that looks like syntax, or like nothing. Empty for any other.
std::string_view remedyFor(UChar32 character, bool isFirst, bool inName) {
  if (isAmong(character, U"“”„‟＂") || (isFirst && isAmong(character, U"'`‘’‚"))) {
    return R"(quote with straight double quotes, as in City:"New York")";
  }
  if (isAmong(character, U"（）")) return "group with the ASCII parentheses ( and )";
  if (inName && character == U'：') return "write the ASCII colon, as in City:SZ";
  if (u_isUWhiteSpace(character) || u_isISOControl(character) || isAmong(character, U"\u200b\u2060\ufeff")) {
    return "separate terms with an ordinary space";
  }
  return {};
}

Verdict checkCharacters(std::string_view word, bool inName) {
  for (size_t next = 0; next < word.size();) {
    const size_t start = next;
    const UChar32 character = readCharacter(word, next);
    if (character < 0 || (character < 0x80 && absl::ascii_isalnum(character))) continue;
    if (const std::string_view remedy = remedyFor(character, start == 0, inName); !remedy.empty()) {
      return refuse(word, start, fmt::format("unexpected character U+{:04X}: {}", character, remedy));
    }
  }
  return std::nullopt;
}

// `mayBeOperator` is false right after a colon, where a word as a whole is always a value.
Verdict checkOperators(std::string_view word, bool mayBeOperator) {
  for (const auto& [theirs, ours] :
       {std::pair<std::string_view, std::string_view>{"&&", "AND"}, {"||", "OR"}}) {
    const bool isWhole = theirs.starts_with(word);
    const size_t offset = isWhole ? 0 : word.find(theirs);
    if (isWhole ? mayBeOperator : offset != kNowhere) {
      return refuse(word, offset, fmt::format("write {} in place of {}", ours, isWhole ? word : theirs));
    }
  }
  return std::nullopt;
}

// A backslash is itself, as in C:\data, except where Lucene would take it for an escape.
Verdict checkBackslashes(std::string_view word) {
  for (size_t at = word.find('\\'); at != kNowhere; at = word.find('\\', at + 1)) {
    if (at + 1 == word.size() || isAmong(word[at + 1], U"+-=&|<>!{}[]^~*?:/")) {
      return refuse(word, at, R"(a backslash escapes nothing outside quotes: write as in City:"New York")");
    }
  }
  return std::nullopt;
}

QueryError commaError(std::string_view word, size_t offset) {
  return refuse(word, offset, "a comma separates nothing: write AND or OR, as in City:(SZ OR GZ)");
}

Verdict checkWord(std::string_view word, bool inName, bool mayBeOperator) {
  if (Verdict verdict = checkCharacters(word, inName)) return verdict;
  if (Verdict verdict = checkOperators(word, mayBeOperator)) return verdict;
  if (Verdict verdict = checkBackslashes(word)) return verdict;
  if (word.ends_with(',') && (word.size() > 1 || mayBeOperator)) return commaError(word, word.size() - 1);
  return std::nullopt;
}

bool startsAsSignedNumber(std::string_view word) {
  using namespace grammar;
  return matches<one<'-', '+'>, opt<one<'.'>>, digit, star<any>>(word);
}

bool isPrintable(std::string_view text) {
  return isIdentifier(text) || (text.find('\\') == kNowhere && escaped(text) == text);
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && absl::ascii_isspace(text.front())) text.remove_prefix(1);
  return text;
}

}  // namespace

Verdict checkUnquotedName(std::string_view name) {
  if (name == "_exists_") return refuse(name, 0, "write City:* in place of _exists_:City");
  if (isIdentifier(name)) return std::nullopt;
  if (Verdict verdict = checkWord(name, true, true)) return verdict;
  if (const size_t star = name.find('*'); star != kNowhere) {
    return refuse(name, star, "a field name takes no wildcard: * alone is every row, and City:* is any City");
  }
  return std::nullopt;
}

Verdict checkUnquotedValue(std::string_view value, bool inGroup) {
  if (isIdentifier(value)) return std::nullopt;
  if (Verdict verdict = checkWord(value, false, inGroup)) return verdict;
  if (value.starts_with("!=")) return refuse(value, 0, "write NOT before the term, as in NOT status:200");
  if (inGroup) {
    if (matches<grammar::SignedTerm>(value) && !startsAsSignedNumber(value)) return signError(value);
    if (const size_t comma = value.find(','); comma != kNowhere) return commaError(value, comma);
  }
  if (const size_t star = value.find('*'); star < value.size() - 1) {
    return refuse(
        value, star,
        "there are no wildcards within a value: write whole values or a prefix, as in user:(root OR admin*)");
  }
  return std::nullopt;
}

Verdict checkUnquotedBound(std::string_view bound) {
  if (Verdict verdict = checkWord(bound, false, true)) return verdict;
  if (isAmong(bound[0], U"<>=")) return refuse(bound, 0, "a range is one of > >= < <= and [20 TO 30}");
  if (const size_t star = bound.find('*'); star != kNowhere) {
    return refuse(bound, star, "a bound takes no wildcard, but * alone leaves an end open, as in [20 TO *]");
  }
  return std::nullopt;
}

QueryError signError(std::string_view term) {
  const std::string rest = term.size() > 1 ? excerptOf(term.substr(1)) : "...";
  const std::string ours = term[0] == '+' ? fmt::format("... AND {}", rest) : fmt::format("NOT {}", rest);
  return {term, fmt::format("{0} is not an operator: write `{1}`. A name or value that begins with {0} "
                            "needs double quotes",
                            term[0], ours)};
}

QueryError comparisonError(const FieldName& field, std::string_view comparison) {
  comparison = trimmed(comparison);
  const std::string_view comparator = comparison.substr(0, comparison.find_first_not_of("!=<>"));
  const std::string_view rest = trimmed(comparison.substr(comparator.size()));
  const std::string name = excerptOf(toString(field));
  const bool inSingleQuotes = rest.size() > 1 && rest.starts_with('\'') && rest.ends_with('\'');
  const std::string value = rest.empty()     ? "VALUE"
                            : inSingleQuotes ? quotedBriefly(rest.substr(1, rest.size() - 2))
                                             : excerptOf(rest);
  const bool isUnequal = comparator.starts_with('!') || comparator == "<>";
  const std::string theirs = excerptOf(comparator);
  if (!isUnequal && !comparator.starts_with('=')) {
    return {
        comparison,
        fmt::format("a range needs a colon: write `{0}:{1}{2}`. A name that holds {1} needs double quotes",
                    name, theirs, value)};
  }
  return {comparison,
          fmt::format("{0} is not an operator: write `{1}{2}:{3}`. A name that holds {0} needs double quotes",
                      theirs, isUnequal ? "NOT " : "", name, value)};
}

bool isPlainName(std::string_view name) {
  return matches<grammar::not_at<grammar::Sign>, grammar::Name>(name) && !checkUnquotedName(name) &&
         isPrintable(name);
}

bool isPlainBareName(std::string_view name) {
  return isPlainName(name) && !matches<grammar::Keyword>(name) && !name.starts_with('@');
}

bool isPlainValue(std::string_view value) {
  return matches<grammar::Word>(value) && !isAmong(value[0], U"<>[{") && !value.ends_with('*') &&
         !checkUnquotedValue(value, false) && !parseNetwork(value) && isPrintable(value);
}

bool isPlainPrefix(std::string_view prefix) {
  return isPlainValue(prefix) && !checkUnquotedValue(std::string(prefix) + '*', false);
}

bool isPlainBound(std::string_view bound) {
  return matches<grammar::UnquotedBound>(bound) && !checkUnquotedBound(bound) && isPrintable(bound);
}

}  // namespace lemon

#include "filter/java_pattern.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>
#include <unicode/utf16.h>

#include <algorithm>
#include <array>

namespace lemon {
namespace {

// Java's $ also matches before a line break that ends the text.
constexpr std::string_view kEnd = R"((?:(?:\r\n|[\n\r\x{85}\x{2028}\x{2029}])?\z))";

struct NamedClass {
  std::string_view java;
  std::string_view posix;
};
constexpr std::array<NamedClass, 13> kNamedClasses = {{{"{Lower}", "lower"},
                                                       {"{Upper}", "upper"},
                                                       {"{ASCII}", "ascii"},
                                                       {"{Alpha}", "alpha"},
                                                       {"{Digit}", "digit"},
                                                       {"{Alnum}", "alnum"},
                                                       {"{Punct}", "punct"},
                                                       {"{Graph}", "graph"},
                                                       {"{Print}", "print"},
                                                       {"{Blank}", "blank"},
                                                       {"{Cntrl}", "cntrl"},
                                                       {"{XDigit}", "xdigit"},
                                                       {"{Space}", "space"}}};

class Translator {
 public:
  explicit Translator(std::string_view pattern) : rest_(pattern) {}

  absl::StatusOr<std::string> run() && {
    while (!rest_.empty()) {
      piece_ = rest_;
      LEMON_RETURN_IF_ERROR(take("\\") ? escape() : inClass_ ? insideClass() : outsideClass());
    }
    return std::move(out_);
  }

 private:
  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  // Consumes a match at the start of the rest.
  template <typename... Captures>
  bool take(const RE2& form, Captures*... captures) {
    re2::StringPiece input(rest_.data(), rest_.size());
    if (!RE2::Consume(&input, form, captures...)) return false;
    rest_ = {input.data(), input.size()};
    return true;
  }

  std::string_view taken() const { return piece_.substr(0, piece_.size() - rest_.size()); }

  absl::Status write(std::string_view text) {
    out_ += text;
    return absl::OkStatus();
  }

  absl::Status copyOneMore() {
    rest_.remove_prefix(std::min<size_t>(rest_.size(), 1));
    return write(taken());
  }

  absl::Status writeClass(std::string_view name, bool isNegated) {
    const std::string members = fmt::format("[:{}{}:]", isNegated ? "^" : "", name);
    return write(inClass_ ? members : "[" + members + "]");
  }

  absl::Status refuse(std::string_view what) const {
    return unsupported("patterns run on RE2, which has no {}, as in {}", what, taken());
  }

  absl::Status outsideClass() {
    static const RE2 kLookAround(R"(\(\?<?[=!])");
    static const RE2 kNamedGroup(R"(\(\?<[a-zA-Z][a-zA-Z0-9]*>)");
    static const RE2 kFlags(R"(\(\?([a-zA-Z]*)(?:-[a-zA-Z]*)?[:)])");
    static const RE2 kPossessive(R"((?:[*+?]|\{\d+,?\d*\})\+)");
    static const RE2 kClassStart(R"(\[\^?\]?)");
    if (take(kLookAround)) return refuse("look-ahead or look-behind");
    if (take("(?>")) return refuse("atomic groups");
    if (take(kPossessive)) return refuse("possessive quantifiers");
    if (take(kNamedGroup)) return write("(");
    if (std::string flags; take(kFlags, &flags)) {
      if (taken().find_first_not_of("(?ims-:)") != std::string_view::npos)
        return refuse("flags but i, m and s");
      isMultiline_ |= flags.find('m') != std::string::npos;
      return write(taken());
    }
    if (take(kClassStart)) {
      inClass_ = true;
      return write(taken());
    }
    if (!isMultiline_ && take("$")) return write(kEnd);
    return copyOneMore();
  }

  absl::Status insideClass() {
    if (take("[")) return refuse("classes within classes");
    if (take("&&")) return refuse("intersections of classes");
    inClass_ = !rest_.starts_with(']');
    return copyOneMore();
  }

  absl::Status escape() {
    static const RE2 kBackReference("[1-9k]");
    static const RE2 kLacking("[CGHRVXchv]");
    static const RE2 kOctal("0([0-3][0-7][0-7]|[0-7][0-7]?)");
    static const RE2 kPair(R"(u((?i)d[89ab][[:xdigit:]]{2})\\u((?i)d[c-f][[:xdigit:]]{2}))");
    static const RE2 kUnit("u([[:xdigit:]]{4})");
    static const RE2 kBraced(R"([pPx]\{\w*\})");
    if (take(kBackReference)) return refuse("back-references");
    if (take(kLacking)) return refuse("such escape");
    if (take("Q")) return quotation();
    if (take("s") || take("S")) return writeClass("space", taken()[1] == 'S');
    if (!inClass_ && take("Z")) return write(kEnd);
    if (take("e")) return writeCharacter(0x1b);
    std::string digits;
    if (take(kOctal, &digits)) return writeCharacter(std::stoi(digits, nullptr, 8));
    if (std::string trail; take(kPair, &digits, &trail)) {
      return writeCharacter(
          U16_GET_SUPPLEMENTARY(std::stoi(digits, nullptr, 16), std::stoi(trail, nullptr, 16)));
    }
    if (take(kUnit, &digits)) return writeCharacter(std::stoi(digits, nullptr, 16));
    if (!take(kBraced)) return copyOneMore();
    const auto* named = std::ranges::find(kNamedClasses, taken().substr(2), &NamedClass::java);
    if (named == kNamedClasses.end() || taken()[1] == 'x') return write(taken());
    return writeClass(named->posix, taken()[1] == 'P');
  }

  absl::Status writeCharacter(int character) { return write(fmt::format("\\x{{{:x}}}", character)); }

  absl::Status quotation() {
    const std::string_view quoted = rest_.substr(0, rest_.find("\\E"));
    rest_.remove_prefix(quoted.size());
    take("\\E");
    return write(RE2::QuoteMeta({quoted.data(), quoted.size()}));
  }

  std::string_view rest_;
  std::string_view piece_;  // The rest, from the start of the construct that is being read.
  std::string out_;
  bool inClass_ = false;
  bool isMultiline_ = false;
};

}  // namespace

absl::StatusOr<std::string> translateJavaPattern(std::string_view pattern) {
  return Translator(pattern).run();
}

std::string_view anchoredPrefix(std::string_view pattern) {
  if (!pattern.starts_with('^') || pattern.find('|') != std::string_view::npos) return {};
  pattern.remove_prefix(1);
  const auto isLiteral = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-:/#@=,; ").find(c) != std::string_view::npos;
  };
  const size_t literal = std::ranges::find_if_not(pattern, isLiteral) - pattern.begin();
  if (literal == pattern.size()) return pattern;
  // What follows may make the last character optional.
  const bool isSure = std::string_view(".[$+").find(pattern[literal]) != std::string_view::npos;
  return pattern.substr(0, isSure || literal == 0 ? literal : literal - 1);
}

}  // namespace lemon

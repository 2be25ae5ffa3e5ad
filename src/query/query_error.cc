#include "query/query_error.h"

#include <absl/strings/str_replace.h>
#include <unicode/uchar.h>

#include <algorithm>

#include "base/text.h"
#include "base/utf8.h"

namespace lemon {
namespace {

constexpr size_t kBytesAroundCaret = 40;
constexpr size_t kBytesOfPiece = 200;

bool startsCharacter(char byte) { return !U8_IS_TRAIL(byte); }

// The nearest offset at or before `offset` that does not cut a character in two.
size_t characterBoundary(std::string_view text, size_t offset) {
  for (int step = 1; step < U8_MAX_LENGTH && offset > 0 && !startsCharacter(text[offset]); ++step) --offset;
  return offset;
}

// Backslashes stay single, so that the user sees what they typed.
std::string printable(std::string_view text) {
  return absl::StrReplaceAll(escaped(text), {{R"(\\)", R"(\)"}});
}

std::string headOf(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return printable(text);
  return printable(text.substr(0, characterBoundary(text, bytes))) + "...";
}

std::string tailOf(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return printable(text);
  return "..." + printable(text.substr(characterBoundary(text, text.size() - bytes)));
}

size_t terminalWidth(std::string_view text) {
  size_t width = 0;
  for (size_t next = 0; next < text.size();) {
    const UChar32 character = readCharacter(text, next);
    if ((U_GET_GC_MASK(character) & (U_GC_MN_MASK | U_GC_CF_MASK)) != 0) continue;
    const int32_t kind = u_getIntPropertyValue(character, UCHAR_EAST_ASIAN_WIDTH);
    width += kind == U_EA_WIDE || kind == U_EA_FULLWIDTH ? 2 : 1;
  }
  return width;
}

}  // namespace

absl::Status toStatus(const QueryError& error, std::string_view text, std::string_view language) {
  std::string_view before = text.substr(0, error.place.data() - text.data());
  std::string_view after = text.substr(before.size());
  const auto line = std::ranges::count(before, '\n') + 1;
  if (line > 1) before.remove_prefix(before.rfind('\n') + 1);
  after = after.substr(0, after.find_first_of("\r\n"));
  const auto column = std::ranges::count_if(before, startsCharacter) + 1;

  const std::string lead = tailOf(before, kBytesAroundCaret);
  const bool isSyntax = error.kind.code == invalidArgument.code;
  return error.kind("{} {} at line {}, column {}: {}\n  {}{}\n  {}^", language,
                    isSyntax ? "syntax error" : "refused", line, column, error.what(), lead,
                    headOf(after, kBytesAroundCaret), std::string(terminalWidth(lead), ' '));
}

std::string excerptOf(std::string_view piece) { return headOf(piece, kBytesOfPiece); }

}  // namespace lemon

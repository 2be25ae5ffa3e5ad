#include "index/words.h"

#include <absl/strings/ascii.h>
#include <unicode/uchar.h>

#include "base/utf8.h"

namespace lemon {
namespace {

enum class Role : char { kBreak, kPart, kWhole };

// Bytes that are not UTF-8 are likely letters of another encoding.
Role roleOf(UChar32 character) {
  if (character < 0) return Role::kPart;
  if (character < 0x80)
    return absl::ascii_isalnum(character) || character == '_' ? Role::kPart : Role::kBreak;
  if (u_hasBinaryProperty(character, UCHAR_IDEOGRAPHIC)) return Role::kWhole;
  return (U_GET_GC_MASK(character) & (U_GC_L_MASK | U_GC_M_MASK | U_GC_N_MASK)) != 0 ? Role::kPart
                                                                                     : Role::kBreak;
}

bool isDotInNumber(std::string_view text, size_t at) {
  return text[at] == '.' && at > 0 && at + 1 < text.size() && absl::ascii_isdigit(text[at - 1]) &&
         absl::ascii_isdigit(text[at + 1]);
}

}  // namespace

void forEachWord(std::string_view text, absl::FunctionRef<void(std::string_view)> visit) {
  size_t start = 0;
  for (size_t next = 0; next < text.size();) {
    const size_t at = next;
    const Role role = roleOf(readCharacter(text, next));
    if (role == Role::kPart || isDotInNumber(text, at)) continue;
    if (start < at) visit(text.substr(start, at - start));
    if (role == Role::kWhole) visit(text.substr(at, next - at));
    start = next;
  }
  if (start < text.size()) visit(text.substr(start));
}

}  // namespace lemon

#pragma once

#include <unicode/utf8.h>

#include <string_view>

namespace lemon {

// The character at `offset`, which moves past it. Negative for bytes that are not UTF-8.
inline UChar32 readCharacter(std::string_view text, size_t& offset) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  UChar32 character = 0;
  U8_NEXT(bytes, offset, text.size(), character);  // NOLINT(bugprone-inc-dec-in-conditions): ICU's macro.
  return character;
}

}  // namespace lemon

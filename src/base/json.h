#pragma once

#include <absl/strings/ascii.h>
#include <simdjson.h>

#include <string_view>

// JSON values as they are written. simdjson checks only what it converts, and it cannot convert a large
// number.
namespace lemon {

inline constexpr int kMaxJsonDepth = 200;
inline constexpr simdjson::error_code kBadJsonLiteral = simdjson::NUMBER_ERROR;

inline bool isJsonSpace(char letter) {
  return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
}

inline std::string_view withoutTrailingSpace(std::string_view token) {
  while (isJsonSpace(token.back())) token.remove_suffix(1);
  return token;
}

// Whether the text is a number, true, false or null.
inline bool isJsonLiteral(std::string_view text) {
  size_t next = 0;
  const auto take = [&](char letter) {
    const bool isNext = next < text.size() && text[next] == letter;
    if (isNext) ++next;
    return isNext;
  };
  const auto takeDigits = [&] {
    const size_t start = next;
    while (next < text.size() && absl::ascii_isdigit(text[next])) ++next;
    return next != start;
  };
  take('-');
  if (!take('0') && !takeDigits()) return text == "true" || text == "false" || text == "null";
  if (take('.') && !takeDigits()) return false;
  if (take('e') || take('E')) {
    if (!take('+')) take('-');
    if (!takeDigits()) return false;
  }
  return next == text.size();
}

// Checks and consumes a value that lies `depth` deep within an object or array, and sets `text` to it.
// With kBadJsonLiteral, `text` is the word that is no value.
inline simdjson::error_code readJsonText(simdjson::ondemand::value& value, int depth,
                                         std::string_view& text) {
  if (depth > kMaxJsonDepth) return simdjson::DEPTH_ERROR;
  const std::string_view token = value.raw_json_token();
  if (token.empty()) return simdjson::TAPE_ERROR;
  simdjson::ondemand::value inner;
  if (token.front() == '[') {
    for (auto element : value.get_array()) {
      if (const auto error = element.get(inner)) return error;
      if (const auto error = readJsonText(inner, depth + 1, text)) return error;
    }
  } else if (token.front() == '{') {
    for (auto member : value.get_object()) {
      if (const auto error = member.unescaped_key().error()) return error;
      if (const auto error = member.value().get(inner)) return error;
      if (const auto error = readJsonText(inner, depth + 1, text)) return error;
    }
  } else {
    text = withoutTrailingSpace(token);
    if (token.front() == '"') return value.get_string().error();
    return isJsonLiteral(text) ? simdjson::SUCCESS : kBadJsonLiteral;
  }
  const char* end = nullptr;
  if (value.current_location().get(end) != simdjson::SUCCESS) return simdjson::TAPE_ERROR;
  text = withoutTrailingSpace({token.begin(), end});
  return simdjson::SUCCESS;
}

}  // namespace lemon

#include "index/keys.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include "base/coding.h"
#include "base/text.h"

namespace lemon {
namespace {

constexpr size_t kAbridgedBytes = kKeptBytes + SHA256_DIGEST_LENGTH;
// Rules cannot change yet, so every term has the first generation.
constexpr char kGeneration = 0;

size_t abridgedSize(std::string_view text) {
  return text.size() <= kKeptBytes ? text.size() : kAbridgedBytes;
}

// A cryptographic hash, because users choose the values and a collision would be a wrong answer.
char* writeAbridged(char* out, std::string_view text) {
  if (text.size() <= kKeptBytes) return copyBytes(out, text);
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(copyBytes(out, text.substr(0, kKeptBytes))));
  return out + kAbridgedBytes;
}

}  // namespace

void appendAbridged(std::string& out, std::string_view text) {
  char abridged[kAbridgedBytes];
  appendSized(out, {abridged, writeAbridged(abridged, text)});
}

PostingKeyBuilder::PostingKeyBuilder(Segment segment) {
  writeFixed(copyBytes(key_, kPostingPrefix), segment);
}

std::string_view PostingKeyBuilder::liveRows() { return {key_, kTermStart}; }

void PostingKeyBuilder::setColumn(std::string_view family, std::string_view qualifier) {
  char* next = key_ + kTermStart;
  for (const std::string_view name : {family, qualifier}) {
    *next++ = static_cast<char>(abridgedSize(name));
    next = writeAbridged(next, name);
  }
  *next++ = kGeneration;
  columnEnd_ = next;
}

std::string_view PostingKeyBuilder::term(TermKind kind, std::string_view value) {
  *columnEnd_ = static_cast<char>(kind);
  return {key_, writeAbridged(columnEnd_ + 1, value)};
}

std::string PostingKeyBuilder::describe(std::string_view key) {
  ByteReader term(key.substr(kTermStart));
  if (term.empty()) return "all rows";
  const auto shown = [](std::string_view text) {
    return text.size() <= kKeptBytes ? escaped(text) : escaped(text.substr(0, kKeptBytes)) + "...";
  };
  const std::string family = shown(term.sized());
  const std::string qualifier = shown(term.sized());
  term.varint();
  const auto kind = static_cast<TermKind>(term.fixed<uint8_t>());
  return fmt::format("{}.{}:{}", family, qualifier,
                     kind == TermKind::kExists  ? "*"
                     : kind == TermKind::kFalse ? "false"
                                                : shown(term.rest()));
}

void PostingKeyBuilder::setSegment(std::string& key, Segment segment) {
  writeFixed(key.data() + kPostingPrefix.size(), segment);
}

}  // namespace lemon

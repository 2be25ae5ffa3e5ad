#include "index/keys.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include "base/coding.h"
#include "base/text.h"

namespace lemon {
namespace {

constexpr size_t kAbridgedBytes = kKeptBytes + SHA256_DIGEST_LENGTH;
static_assert(kLongestTerm == 1 + kAbridgedBytes);

size_t abridgedSize(std::string_view text) {
  return text.size() <= kKeptBytes ? text.size() : kAbridgedBytes;
}

}  // namespace

// A cryptographic hash, because users choose the values and a collision would be a wrong answer.
char* writeAbridged(char* out, std::string_view text) {
  if (text.size() <= kKeptBytes) return copyBytes(out, text);
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(copyBytes(out, text.substr(0, kKeptBytes))));
  return out + kAbridgedBytes;
}

void appendAbridged(std::string& out, std::string_view text) {
  char abridged[kAbridgedBytes];
  appendSized(out, {abridged, writeAbridged(abridged, text)});
}

std::optional<ParsedKey> ParsedKey::of(std::string_view key) {
  ByteReader reader(key);
  reader.bytes(PostingKeyBuilder::kTermStart);
  ParsedKey parsed = {{}, reader.sized(), reader.sized(), reader.varint(), TermKind::kExists};
  parsed.column = key.substr(0, key.size() - reader.rest().size());
  parsed.kind = static_cast<TermKind>(reader.fixed<uint8_t>());
  parsed.value = reader.rest();
  return reader.ok() ? std::optional(parsed) : std::nullopt;
}

PostingKeyBuilder::PostingKeyBuilder(Segment segment) {
  writeFixed(copyBytes(key_, kPostingPrefix), segment);
}

std::string_view PostingKeyBuilder::liveRows() { return {key_, kTermStart}; }

std::string_view PostingKeyBuilder::setColumn(std::string_view family, std::string_view qualifier,
                                              uint64_t generation) {
  char* next = key_ + kTermStart;
  for (const std::string_view name : {family, qualifier}) {
    *next++ = static_cast<char>(abridgedSize(name));
    next = writeAbridged(next, name);
  }
  columnEnd_ = writeVarint(next, generation);
  return {key_, columnEnd_};
}

std::string_view PostingKeyBuilder::term(TermKind kind, std::string_view value) {
  return {key_, writeTerm(columnEnd_, kind, value)};
}

std::string_view PostingKeyBuilder::numbers(Offset offset) {
  const auto block = static_cast<char>(offset >> kBlockBits);
  return term(TermKind::kNumbers, {&block, 1});
}

void PostingKeyBuilder::appendTerm(std::string& key, TermKind kind, std::string_view value) {
  char term[kLongestTerm];
  key.append(term, writeTerm(term, kind, value));
}

std::string PostingKeyBuilder::describe(std::string_view key) {
  const std::optional<ParsedKey> term = ParsedKey::of(key);
  if (!term) return "all rows";
  const auto shown = [](std::string_view text) {
    return text.size() <= kKeptBytes ? escaped(text) : escaped(text.substr(0, kKeptBytes)) + "...";
  };
  return fmt::format("{}.{}:{}", shown(term->family), shown(term->qualifier),
                     term->kind == TermKind::kExists  ? "*"
                     : term->kind == TermKind::kFalse ? "false"
                     : term->kind == TermKind::kArray ? "[...]"
                                                      : shown(term->value));
}

Segment PostingKeyBuilder::segmentIn(std::string_view key) {
  return ByteReader(key.substr(kPostingPrefix.size())).fixed<Segment>();
}

void PostingKeyBuilder::setSegment(std::string& key, Segment segment) {
  writeFixed(key.data() + kPostingPrefix.size(), segment);
}

}  // namespace lemon

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/coding.h"
#include "index/block.h"

// The index's keys in Space::kCoprocessor. docs/storage-format.md has their layout.
namespace lemon {

// Postings sort first, and by segment, so that a load's files do not overlap those of full segments.
inline constexpr std::string_view kPostingPrefix = "P";
inline constexpr std::string_view kCatalogPrefix = "c";
inline constexpr std::string_view kForeignIdsKey = "f";
inline constexpr std::string_view kSweptGenerationKey = "g";
inline constexpr std::string_view kJournalPrefix = "j";

enum class TermKind : char {
  kExists = 'e',  // The row has the column.
  kFalse = 'f',   // The cell is the word false.
  kArray = 'l',   // The cell is a JSON array.
  kValue = 'v',
  // In typed columns. Numbers holds a block's ordinals, of the cells that have exactly one. Other cells have
  // the term HasUnsliced, and each of their values again as Unsliced.
  kNumbers = 'n',
  kHasUnsliced = 'm',
  kUnsliced = 'u',
};

// A longer name or value is abridged in keys.
inline constexpr size_t kKeptBytes = 64;

// Appends a text, or the start of a long one and the SHA-256 of all of it.
void appendAbridged(std::string& out, std::string_view text);

inline constexpr size_t kLongestTerm = 1 + kKeptBytes + 32;

// These return the end of what they write.
char* writeAbridged(char* out, std::string_view text);
inline char* writeTerm(char* out, TermKind kind, std::string_view value) {
  *out++ = static_cast<char>(kind);
  return value.size() <= kKeptBytes ? copyBytes(out, value) : writeAbridged(out, value);
}

// The parts of a posting key. Its texts are abridged.
struct ParsedKey {
  // None for the key of the live rows.
  static std::optional<ParsedKey> of(std::string_view key);

  std::string_view column;  // The key up to its kind.
  std::string_view family;
  std::string_view qualifier;
  uint64_t generation;
  TermKind kind;
  std::string_view value;
};

inline bool isKeyOfNumbers(std::string_view key) {
  const std::optional<ParsedKey> parsed = ParsedKey::of(key);
  return parsed && parsed->kind == TermKind::kNumbers;
}

// Builds posting keys: a segment, then a term, which is a column, its generation, a kind and a value.
// The keys that it returns are valid until the next call.
class PostingKeyBuilder {
 public:
  explicit PostingKeyBuilder(Segment segment);

  // The term of all live rows.
  std::string_view liveRows();

  // Returns what the column's keys begin with.
  std::string_view setColumn(std::string_view family, std::string_view qualifier, uint64_t generation = 0);
  // A term of that column.
  std::string_view term(TermKind kind, std::string_view value = {});
  // The key of its ordinals in the block of that row.
  std::string_view numbers(Offset offset);

  // Appends a term's kind and value to what a column's keys begin with.
  static void appendTerm(std::string& key, TermKind kind, std::string_view value);
  // The key's term for people, much as a query spells it.
  static std::string describe(std::string_view key);
  // The live rows of the key's segment.
  static std::string_view liveRowsBeside(std::string_view key) { return key.substr(0, kTermStart); }
  static Segment segmentIn(std::string_view key);
  // Of the block that a key of numbers is for.
  static Offset firstOffsetIn(std::string_view key) {
    return (key.back() & (kBlocksPerSegment - 1)) << kBlockBits;
  }
  static void setSegment(std::string& key, Segment segment);

 private:
  friend struct ParsedKey;
  static constexpr size_t kTermStart = kPostingPrefix.size() + sizeof(Segment);

  char key_[512];
  char* columnEnd_ = key_ + kTermStart;
};

}  // namespace lemon

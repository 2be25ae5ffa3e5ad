#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/hash.h"
#include "collect/value.h"
#include "index/block.h"

namespace lemon {

// A field's values in one segment, by row: each row has one code, which stands for a value or a list of them.
// Two codes may stand for the same. Immutable once it is built.
class ValueColumn {
 public:
  class Builder;
  using Code = uint32_t;
  static constexpr Code kMissing = 0;

  struct Entry {
    Value value;
    bool isDeclared = false;  // The value is of the column's type.
    bool isList = false;
    uint32_t size = 0;  // Of its text, or of its list.
    size_t start = 0;
  };

  size_t codeCount() const { return codeCount_; }
  const Entry& entry(Code code) const { return pageOf(code).entries[code % kPageEntries]; }
  std::string_view text(Code code) const {
    return {pageOf(code).texts.data() + entry(code).start, entry(code).size};
  }

  // Calls visit(code) for each of the different values that a row's code stands for.
  template <typename Visit>
  void forEachValue(Code code, Visit visit) const {
    if (code == kMissing) return;
    const Entry& list = entry(code);
    if (!list.isList) return visit(code);
    for (const Code member : std::span(pageOf(code).lists).subspan(list.start, list.size)) visit(member);
  }

  // Calls visit(bit, code) for each of a block's rows.
  template <typename Visit>
  void forEachRow(unsigned block, std::span<const uint16_t> bits, Visit visit) const {
    if (blocks_[block] == nullptr) {
      for (const uint16_t bit : bits) visit(bit, kMissing);
      return;
    }
    std::visit(
        [&](const auto& stored) {
          const auto* codes = stored.data();
          for (const uint16_t bit : bits) visit(bit, Code{codes[bit]});
        },
        *blocks_[block]);
  }

  size_t memoryBytes() const { return bytes_; }
  // Whether patches have left so many codes behind that it should be built again.
  bool isWorn() const {
    return codeCount_ > 2 * builtCodes_ + 8 * kPageEntries || bytes_ > 4 * builtBytes_ + (8 << 20);
  }

 private:
  static constexpr size_t kPageEntries = 1024;

  struct Page {
    std::vector<Entry> entries;
    std::string texts;
    std::vector<Code> lists;
  };
  using Block = std::variant<std::vector<uint8_t>, std::vector<uint16_t>, std::vector<uint32_t>>;

  const Page& pageOf(Code code) const { return *pages_[code / kPageEntries]; }

  std::vector<std::shared_ptr<const Page>> pages_;
  std::array<std::shared_ptr<const Block>, kBlocksPerSegment> blocks_;
  size_t codeCount_ = 0;
  size_t bytes_ = 0;
  size_t builtCodes_ = 0;
  size_t builtBytes_ = 0;
};

// Makes a column, or a patched copy of one that shares all that the patch leaves alone.
class ValueColumn::Builder {
 public:
  // Unless `mayRepeat`, no value is given to codeOf() twice.
  explicit Builder(bool mayRepeat);
  explicit Builder(const ValueColumn& original);

  // Of a term in a column of that type.
  Code codeOf(std::string_view term, FieldType type);

  void clear(Offset row) { set(row, kMissing); }
  // Gives the row one more value. In a patch, clear() the row first.
  void add(Offset row, Code code);

  size_t memoryBytes() const {
    return column_.bytes_ - inheritedBytes_ + indexBytes_ + further_.capacity() * sizeof further_[0];
  }

  std::shared_ptr<const ValueColumn> finish() &&;

 private:
  using Index = absl::flat_hash_map<std::string, Code, BytesHash, BytesEqual>;

  Code append(Entry entry, std::string_view text, std::span<const Code> list);
  Code codeOfList(std::span<const Code> members);
  Code get(Offset row) const;
  void set(Offset row, Code code);

  ValueColumn column_;
  const size_t inheritedBytes_ = 0;
  const bool mayRepeat_ = true;
  Page* lastPage_ = nullptr;                     // Set once it is the builder's own.
  std::array<Block*, kBlocksPerSegment> own_{};  // Likewise.
  Index byText_;
  Index byMembers_;
  size_t indexBytes_ = 0;
  std::vector<std::pair<Offset, Code>> further_;  // The values of rows after their first.
};

}  // namespace lemon

#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/coding.h"
#include "index/block.h"

namespace lemon {

// A set of offsets as a Roaring bitmap, and its stored form. The only code that sees CRoaring.
class IdSet {
 public:
  IdSet();
  IdSet(IdSet&&) noexcept;
  IdSet& operator=(IdSet&&) noexcept;
  ~IdSet();

  // Fails the reader unless it holds a well-formed set within one segment.
  static IdSet read(ByteReader& reader);
  // The same, appended as ascending offsets. A few need no bitmap.
  static void readOffsets(ByteReader& reader, std::vector<Offset>& offsets);
  // Steps over a stored set, and says whether it has any offset.
  static bool skip(ByteReader& reader);
  // Appends the stored form: plain integers for a few offsets, else Roaring's portable format.
  void appendTo(std::string& out);
  static void append(std::span<const Offset> ascending, std::string& out);

  bool empty() const;
  void add(const IdSet& other);
  void remove(const IdSet& other);

  // Shows each block that is not empty, ascending, in one form or the other.
  void forEachBlock(absl::FunctionRef<void(unsigned block, std::span<const uint16_t> bits)> visitList,
                    absl::FunctionRef<void(unsigned block, const Words& words)> visitWords) const;

 private:
  struct Bitmap;
  std::unique_ptr<Bitmap> bitmap_;
};

}  // namespace lemon

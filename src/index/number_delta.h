#pragma once

#include <span>
#include <string>
#include <vector>

#include "index/posting_delta.h"
#include "model/typed_value.h"

// The ordinals of a block of rows and their changes, as the memstore holds them and as they are stored.
namespace lemon {

// One row got an ordinal, in place of any that it had, or lost it.
struct NumberChange : Change {
  Ordinal ordinal;
};

struct RowNumber {
  Ordinal ordinal;
  uint16_t bit;            // The row's place in its block.
  bool isRemoval = false;  // Only in lists of changes.
};

// Maps some ordinals to small codes in the same order: by their distance from the least, in their largest
// common step, and as whole hundredths or the like where they are such floats.
struct NumberCode {
  // Also gives the code of each row that is no removal.
  static NumberCode fit(std::span<const RowNumber> rows, std::vector<uint64_t>& codes);

  Ordinal ordinalOf(uint64_t code) const;

  uint64_t base = 0;
  uint64_t step = 1;
  uint64_t largest = 0;  // Of the codes.
  uint8_t scale = 0;     // If not 0, the ordinals are of floats with `scale - 1` decimals.
};

// The last change of each row, ascending, from changes that come oldest first.
std::vector<RowNumber> lastChanges(std::span<const NumberChange> changes);

// Lays one ascending list over another.
std::vector<RowNumber> overlaid(std::span<const RowNumber> older, std::span<const RowNumber> newer,
                                bool keepsRemovals);

// A merge operand of ascending rows.
std::string encodeNumbers(std::span<const RowNumber> rows);
// False for damage.
bool decodeNumbers(std::string_view operand, std::vector<RowNumber>& rows);

// Tells such an operand from a posting's.
bool holdsNumbers(std::string_view operand);
// See Merger.
bool mergeNumbers(std::span<const std::string_view> operands, bool isComplete, std::string& result);

}  // namespace lemon

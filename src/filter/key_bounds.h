#pragma once

#include <lemon/schema.h>

#include <vector>

#include "filter/filter.h"

namespace lemon {

// The parts of `range` that a scan with this filter has to read: ascending, apart, and none empty. The other
// rows would be dropped, and would not change what the filter does with later ones.
std::vector<KeyRange> rangesToRead(const Filter& filter, const KeyRange& range, bool reversed);

// The bytes that may pass, in the same form.
std::vector<KeyRange> passingRanges(const Comparison& comparison);
std::vector<KeyRange> commonRanges(const std::vector<KeyRange>& a, const std::vector<KeyRange>& b);

}  // namespace lemon

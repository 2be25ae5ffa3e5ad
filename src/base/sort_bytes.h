#pragma once

#include <span>
#include <string_view>

namespace lemon {

// Sorts as std::ranges::sort does. Of many texts that lie all over memory it reads each a few times, and not
// once for each comparison.
void sortBytes(std::span<std::string_view> texts);

}  // namespace lemon

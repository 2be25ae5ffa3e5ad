#pragma once

#include <absl/functional/function_ref.h>

#include <string_view>

namespace lemon {

// A word is a run of letters, marks, digits and underscores, with any dots that stand between two digits.
// Each ideograph is a word by itself. This is part of the stored format.
void forEachWord(std::string_view text, absl::FunctionRef<void(std::string_view)> visit);

}  // namespace lemon

#pragma once

#include <cstdint>
#include <string_view>

#include "base/status.h"

namespace lemon {

// Refuses stored data that is newer than this build can read.
inline absl::Status checkFormatVersion(std::string_view what, uint64_t found, uint64_t newestKnown) {
  if (found == 0) return dataLoss("{} states no format version", what);
  if (found <= newestKnown) return absl::OkStatus();
  return unsupported("{} has format version {}, and this LemonTable reads up to {}: run a newer release",
                     what, found, newestKnown);
}

}  // namespace lemon

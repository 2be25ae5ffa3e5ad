#pragma once

#include <lemon/storage.pb.h>

#include <algorithm>

// A table's record keeps the tokens of its latest changes, so that a request that is sent again, or a write
// that is read back, is not taken for a new one.
namespace lemon {

inline bool hasChange(const wire::TableRecord& table, uint64_t token) {
  return std::ranges::count(table.recent_changes(), token) != 0;
}

inline void noteChange(wire::TableRecord& table, uint64_t token) {
  constexpr int kKept = 256;
  auto& tokens = *table.mutable_recent_changes();
  if (tokens.size() == kKept) tokens.erase(tokens.begin());
  tokens.Add(token);
}

}  // namespace lemon

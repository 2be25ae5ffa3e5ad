#pragma once

#include <gtest/gtest.h>
#include <lemon/lemon.h>

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

namespace lemon {

using Keys = std::vector<std::string>;

// A put from pairs of "family:qualifier", or "qualifier" in family d, and value.
inline Put rowOf(const std::string& key, const std::vector<std::pair<std::string, std::string>>& cells) {
  Put put(key);
  for (const auto& [column, value] : cells) {
    const size_t colon = column.find(':');
    put.addColumn(colon == std::string::npos ? "d" : column.substr(0, colon), column.substr(colon + 1),
                  value);
  }
  return put;
}

inline LemonQuery::Builder asking(const std::string& text) { return LemonQuery::builder().setQuery(text); }

inline Keys keysOf(const std::vector<EntityEntry>& rows) {
  Keys keys;
  keys.reserve(rows.size());
  for (const EntityEntry& row : rows) keys.push_back(row.getRow());
  return keys;
}

// The sorted keys of a query's rows. It also checks the count against them.
inline Keys matches(const LemonTable& table, const std::string& text) {
  Keys keys = keysOf(table.query(asking(text).build()).listRows(UINT64_MAX));
  EXPECT_EQ(table.count(text), keys.size()) << text;
  std::ranges::sort(keys);
  return keys;
}

inline testing::AssertionResult throwsError(const std::function<void()>& call, ErrorCode code,
                                            const std::string& text) {
  try {
    call();
  } catch (const Error& error) {
    if (error.code() == code && std::string(error.what()).find(text) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "the error has code " << static_cast<int>(error.code()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "there was no error";
}

}  // namespace lemon

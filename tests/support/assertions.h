#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <chrono>
#include <functional>
#include <stdexcept>
#include <thread>

#include "base/status.h"

namespace lemon {

// The value of a result that has to be OK. Otherwise it throws, which fails the test with the message.
inline void must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}
template <typename T>
T must(absl::StatusOr<T> result) {
  must(result.status());
  return *std::move(result);
}

// EXPECT_TRUE(failsWith(result.status(), absl::StatusCode::kNotFound, "part of the message"))
inline testing::AssertionResult failsWith(const absl::Status& status, absl::StatusCode code,
                                          std::string_view text) {
  if (status.code() == code && messageOf(status).find(text) != std::string_view::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the status is " << status;
}

// Whether the condition comes true within a minute.
inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace lemon

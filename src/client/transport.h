#pragma once

#include <lemon/api.pb.h>
#include <lemon/connection.h>

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/status.h"

namespace lemon {

using Deadline = std::chrono::system_clock::time_point;

// Throws the Error that a failure stands for.
void throwIfError(const absl::Status& status);

// Numbers one writer's requests, so that the server applies each once.
class RetryIds {
 public:
  RetryIds();
  void stamp(wire::WriteRequest& request);

 private:
  std::string writer_;
  uint64_t sequence_ = 0;
};

// What a Connection shares: a pool of streams, each carrying one call at a time. Thread-safe.
class Transport {
 public:
  Transport(const std::string& addresses, const ConnectionOptions& options);
  ~Transport();

  static Transport& of(const Connection& connection) { return *connection.transport_; }

  // Throws Error.
  wire::Reply call(wire::Request& request);

  const std::vector<std::string>& addresses() const { return addresses_; }
  Deadline deadline() const;

 private:
  struct Session;

  absl::Status exchange(Session& session, const wire::Request& request, wire::Reply& reply) const;

  const ConnectionOptions options_;
  std::vector<std::string> addresses_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Session>> idle_;  // Guarded by mutex_.
};

}  // namespace lemon

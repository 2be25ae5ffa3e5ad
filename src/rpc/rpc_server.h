#pragma once

#include <memory>
#include <string>

#include "coordinator/node.h"

namespace lemon {

// Serves a node over gRPC: clients if it coordinates, and other servers if it holds shards in a cluster. It
// has health checks and reflection.
class RpcServer {
 public:
  // Port 0 takes a free one.
  static absl::StatusOr<std::unique_ptr<RpcServer>> start(const std::string& host, uint16_t port, Node& node);
  // Refuses new requests, gives those that have begun some seconds to be answered, and closes.
  ~RpcServer();

  // HOST:PORT.
  const std::string& address() const { return address_; }

 private:
  struct State;
  RpcServer();

  std::unique_ptr<State> state_;
  std::string address_;
};

}  // namespace lemon

#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "client/transport.h"

namespace lemon {

// Serves proto/lemon.thrift, and so HBase's service, on one port: buffered or framed, binary or compact. Each
// connection has a thread, and may sit idle for as long as it likes.
class ThriftServer {
 public:
  struct Options {
    std::string host;
    uint16_t port = 0;
    std::string clusterId;
    size_t scannerRowBytes = 0;  // The rows that open scanners may keep between calls.
    // How long a client may stop in the middle of sending a call or of taking a reply.
    std::chrono::milliseconds stallTime = std::chrono::minutes(2);
  };

  // `coordinator` is called until the server is destroyed.
  static absl::StatusOr<std::unique_ptr<ThriftServer>> start(const Options& options,
                                                             Transport::Handler coordinator);
  // Takes no more calls, gives those in progress 5 seconds, and closes every connection.
  ~ThriftServer();

 private:
  class State;
  explicit ThriftServer(std::unique_ptr<State> state);

  const std::unique_ptr<State> state_;
};

}  // namespace lemon

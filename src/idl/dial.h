#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace lemon {

namespace hbase {
class HbaseClient;
}

// Where an HBase Thrift server listens, and how it was started.
struct HbaseEndpoint {
  std::string host;
  uint16_t port = 9090;
  bool isFramed = false;
  bool isCompact = false;
};

// A connected client. It and its calls throw Thrift's exceptions.
std::unique_ptr<hbase::HbaseClient> dial(const HbaseEndpoint& endpoint);

}  // namespace lemon

#include "idl/dial.h"

#include <idl/Hbase.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSocket.h>

namespace lemon {
namespace {

namespace protocol = apache::thrift::protocol;
namespace transport = apache::thrift::transport;

constexpr int kConnectMillis = 10'000;
constexpr int kCallMillis = 120'000;
constexpr uint32_t kBufferBytes = 64 << 10;
constexpr int32_t kMostReplyBytes = 1 << 30;
// Readers allocate a declared size before they read, so it has to have a bound.
constexpr int32_t kMostItems = 1 << 20;

// Thrift counts all of a connection's replies against the limit for one.
template <typename Transport>
class LimitingEachReply final : public Transport {
 public:
  using Transport::Transport;

  uint32_t readEnd() override {
    this->resetConsumedMessageSize();
    return Transport::readEnd();
  }
};

}  // namespace

std::unique_ptr<hbase::HbaseClient> dial(const HbaseEndpoint& endpoint) {
  const auto limits = std::make_shared<apache::thrift::TConfiguration>(kMostReplyBytes, kMostReplyBytes);
  const auto socket = std::make_shared<transport::TSocket>(endpoint.host, endpoint.port, limits);
  socket->setConnTimeout(kConnectMillis);
  socket->setRecvTimeout(kCallMillis);
  socket->setSendTimeout(kCallMillis);

  using Bytes = transport::TBufferBase;
  std::shared_ptr<Bytes> bytes;
  if (endpoint.isFramed) {
    bytes = std::make_shared<LimitingEachReply<transport::TFramedTransport>>(socket, limits);
  } else {
    bytes = std::make_shared<LimitingEachReply<transport::TBufferedTransport>>(socket, kBufferBytes, limits);
  }
  bytes->open();
  if (endpoint.isCompact) {
    return std::make_unique<hbase::HbaseClient>(
        std::make_shared<protocol::TCompactProtocolT<Bytes>>(bytes, kMostReplyBytes, kMostItems));
  }
  return std::make_unique<hbase::HbaseClient>(
      std::make_shared<protocol::TBinaryProtocolT<Bytes>>(bytes, kMostReplyBytes, kMostItems, true, true));
}

}  // namespace lemon

#pragma once

#include <lemon/cluster.pb.h>

#include <memory>

#include "base/status.h"
#include "wire/placement.h"

namespace lemon {

// A request to a region server that is on its way. For one thread at a time.
class ShardCall {
 public:
  virtual ~ShardCall() = default;

  // Waits for the next reply. Call it again only if that one `has_more`. Aborted means: route the request
  // anew and try again.
  virtual absl::StatusOr<wire::ShardReply> next() = 0;
};

// The way to other servers. Thread-safe.
class Network {
 public:
  virtual ~Network() = default;

  // To the server that the request names. It does not wait for the reply. The network has to outlive the
  // call.
  virtual std::unique_ptr<ShardCall> call(wire::ShardRequest request) = 0;

  // Makes the calls that work through a shard's data give up, now and from now on.
  virtual void beginClosing() = 0;

  // These never wait, and may lose the message.
  virtual void send(ServerId to, wire::Append append) = 0;
  virtual void send(ServerId to, wire::AppendReply reply) = 0;
};

}  // namespace lemon

#pragma once

#include <memory>

#include "replication/network.h"
#include "replication/region_server.h"

namespace lemon {

// Serves a request on this server. A write is queued at once; any other is served by the call's next().
std::unique_ptr<ShardCall> serve(RegionServer& server, wire::ShardRequest request);

// Reaches any region server: this process's own by a plain call, and the others over the network.
class Router {
 public:
  // Either may be null.
  Router(RegionServer* local, Network* network) : local_(local), network_(network) {}

  bool isLocal(ServerId server) const { return local_ != nullptr && server == local_->id(); }

  std::unique_ptr<ShardCall> call(wire::ShardRequest request) const {
    return isLocal(request.to()) || network_ == nullptr ? serve(*local_, std::move(request))
                                                        : network_->call(std::move(request));
  }

  // Sends each request to the server that it is listed under, all at once, and gathers the replies.
  std::map<ServerId, absl::StatusOr<wire::ShardReply>> callAll(
      std::map<ServerId, wire::ShardRequest> requests) const;

 private:
  RegionServer* local_;
  Network* network_;
};

}  // namespace lemon

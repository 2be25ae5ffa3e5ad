#pragma once

#include <lemon/storage.pb.h>

#include <algorithm>

namespace lemon {

using ServerId = uint64_t;
using ShardId = uint64_t;
using ServerIds = google::protobuf::RepeatedField<uint64_t>;

inline bool holds(const ServerIds& servers, ServerId server) {
  return std::find(servers.begin(), servers.end(), server) != servers.end();
}

inline void removeFrom(ServerIds& servers, ServerId server) {
  servers.erase(std::remove(servers.begin(), servers.end(), server), servers.end());
}

// Begins a new epoch under an in-sync copy, which has yet to claim it.
inline void promote(wire::Placement& placement, ServerId server) {
  placement.set_version(placement.version() + 1);
  placement.set_epoch(placement.epoch() + 1);
  placement.set_primary(server);
  placement.set_claim(0);
}

}  // namespace lemon

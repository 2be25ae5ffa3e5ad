#pragma once

#include <lemon/api.pb.h>

#include <future>
#include <vector>

#include "master/master.h"

namespace lemon {

// A write that its shards have taken in order, and not yet acknowledged.
class PendingWrite {
 public:
  // OK once it is on disk and visible in every shard.
  absl::Status wait();

 private:
  friend class Coordinator;
  std::vector<std::future<absl::Status>> parts_;
};

// Checks requests, routes them to shards and merges the answers. Every gateway goes through it. Thread-safe.
class Coordinator {
 public:
  Coordinator(Master& master, RegionServer& server) : master_(master), server_(server) {}

  // It may take the request's contents.
  absl::Status handle(wire::Request& request, wire::Reply& reply);

  // If any mutation is invalid, none is applied.
  absl::StatusOr<PendingWrite> beginWrite(wire::WriteRequest& request);

 private:
  absl::Status get(const wire::GetRequest& request, wire::Rows& reply);
  absl::Status scan(const wire::ScanRequest& request, wire::Rows& reply);
  absl::Status describe(const wire::DescribeRequest& request, wire::Description& reply);
  absl::Status maintain(const wire::MaintainRequest& request, wire::Reply& reply);

  Master& master_;
  RegionServer& server_;
};

}  // namespace lemon

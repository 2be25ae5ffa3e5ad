#pragma once

#include <absl/functional/function_ref.h>
#include <lemon/api.pb.h>

#include "base/clock.h"
#include "base/coding.h"
#include "base/status.h"

namespace lemon {

// Runs a query with one meaning of `now` for all its shards and pages. Cursors leave with that time before
// them, and `run` sees them without it.
inline absl::Status withFixedNow(wire::QueryRequest& request, wire::Rows& reply,
                                 absl::FunctionRef<absl::Status()> run) {
  const std::string given = std::move(*request.mutable_cursor());
  ByteReader reader(given);
  if (!given.empty()) request.set_now(static_cast<int64_t>(reader.varint()));
  if (!given.empty() && reader.empty()) return invalidArgument("the cursor is malformed");
  if (request.now() == 0) request.set_now(systemMillis());
  request.set_cursor(std::string(reader.rest()));
  absl::Status status = run();
  request.set_cursor(given);  // A caller in this process may send the request again.

  reply.set_now(request.now());
  if (!reply.cursor().empty()) {
    std::string cursor;
    appendVarint(cursor, request.now());
    reply.set_cursor(cursor + reply.cursor());
  }
  return status;
}

}  // namespace lemon

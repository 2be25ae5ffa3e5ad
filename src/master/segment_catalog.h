#pragma once

#include <lemon/storage.pb.h>

#include <string>

#include "base/status.h"

// The rules of a table's segments, which are kept with its schema.
namespace lemon {

// Makes the request's change, if it leaves every saved query with a meaning.
absl::Status changeSegments(wire::VersionedSchema& schema, const wire::SegmentRequest& request, int64_t now);

// Rewrites a query for the shards: a saved query in place of its name, and @"MARKER" for any other segment.
// After a failure the text is as it was.
absl::Status resolveSegments(const wire::VersionedSchema& schema, std::string& query);

// Whether writes may add the marker to rows, which is only while its segment is being filled.
absl::Status checkBeingFilled(const wire::VersionedSchema& schema, std::string_view marker);

}  // namespace lemon

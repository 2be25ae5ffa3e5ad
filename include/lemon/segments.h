#pragma once

#include <lemon/connection.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace lemon {

enum class SegmentKind {
  kQuery,     // The rows that match a query, whenever it is used.
  kSnapshot,  // The keys that matched a query once.
  kKeys,      // Uploaded keys, whether or not they have rows yet.
};

struct SegmentInfo {
  std::string name;
  SegmentKind kind = SegmentKind::kQuery;
  std::string query;       // Empty for kKeys.
  int64_t createdAt = 0;   // Milliseconds since 1970.
  bool isComplete = true;  // Otherwise it is being filled, or was left unfinished, and no query can use it.
};

struct SegmentOptions {
  // Takes the place of a segment of that name. Otherwise one is a kAlreadyExists error.
  bool replace = false;
  // As for a query.
  bool allowUnknownFields = false;
};

// A table's segments: named sets of rows, which any query can use as @name. A query sees all of a segment,
// and while it is replaced either the old one or the new. Safe to share across threads. See docs/segments.md.
class Segments {
 public:
  // Gives the next key, or nothing at the end. What it throws abandons the upload.
  using KeySource = std::function<std::optional<std::string>()>;

  Segments(Connection connection, std::string table)
      : connection_(std::move(connection)), table_(std::move(table)) {}

  // The query may use other segments, but not itself.
  void saveQuery(const std::string& name, const std::string& query, const SegmentOptions& options = {}) const;
  // Returns the number of rows.
  uint64_t saveSnapshot(const std::string& name, const std::string& query,
                        const SegmentOptions& options = {}) const;
  // Streams any number of keys in constant memory. Returns how many were given.
  uint64_t upload(const std::string& name, const KeySource& nextKey,
                  const SegmentOptions& options = {}) const;
  uint64_t upload(const std::string& name, const std::vector<std::string>& keys,
                  const SegmentOptions& options = {}) const;

  // An upload in steps, which may come from different threads and processes. The first returns its ID, and
  // ends any other that is under way for that name.
  std::string beginUpload(const std::string& name, const SegmentOptions& options = {}) const;
  void addKeys(const std::string& upload, const std::vector<std::string>& keys) const;
  void finishUpload(const std::string& upload) const;
  void abandonUpload(const std::string& upload) const;

  // By name. A name that is being replaced is there twice.
  std::vector<SegmentInfo> list() const;
  // Refused while a saved query uses it.
  void drop(const std::string& name) const;

 private:
  Connection connection_;
  std::string table_;
};

}  // namespace lemon

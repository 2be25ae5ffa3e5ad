#pragma once

#include "metadata/metadata_store.h"

// The refusals that every MetadataStore shares.
namespace lemon {

inline absl::Status checkRecordSize(const std::string& path, const std::string& value) {
  if (value.size() <= MetadataStore::kMaxRecordBytes) return absl::OkStatus();
  return limitExceeded("the metadata record {} would have {} bytes, and the limit is {}", path, value.size(),
                       MetadataStore::kMaxRecordBytes);
}

// `version` is that of the stored record, if there is one.
inline absl::Status checkUnchanged(const std::string& path, const std::optional<Record>& expected,
                                   std::optional<int64_t> version) {
  if (expected ? version == expected->version : !version) return absl::OkStatus();
  return ErrorMaker{absl::StatusCode::kAborted}("the metadata record {} has changed", path);
}

}  // namespace lemon

#include "master/segment_catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "model/limits.h"
#include "query/parser.h"

namespace lemon {
namespace {

using Saved = wire::SavedSegment;

constexpr size_t kMaxNameBytes = 128;
constexpr size_t kMaxSavedQueryBytes = 256 << 10;
constexpr int kMaxSegments = 1000;
constexpr size_t kMaxChain = 16;

const Saved* findNamed(const wire::VersionedSchema& schema, std::string_view name, bool isComplete = true) {
  const auto found = std::ranges::find_if(schema.segments(), [&](const Saved& segment) {
    return segment.name() == name && segment.is_complete() == isComplete;
  });
  return found == schema.segments().end() ? nullptr : &*found;
}

const Saved* findMarked(const wire::VersionedSchema& schema, std::string_view marker) {
  const auto found = std::ranges::find(schema.segments(), marker, &Saved::marker);
  return marker.empty() || found == schema.segments().end() ? nullptr : &*found;
}

std::string shown(const std::string& name) {
  return toString(Query{.kind = Query::Kind::kSegment, .value = name.substr(0, kMaxNameBytes + 1)});
}

absl::Status unknownSegment(const wire::VersionedSchema& schema, const std::string& name, ErrorMaker kind) {
  if (findNamed(schema, name, false) != nullptr) return kind("segment {} is not complete", shown(name));
  constexpr size_t kMostEdits = 2;
  const std::string folded = foldCase(name.substr(0, kMaxNameBytes));
  const auto near = std::ranges::find_if(schema.segments(), [&](const Saved& segment) {
    return editDistance(foldCase(segment.name()), folded) <= kMostEdits;
  });
  return kind("table {} has no segment {}{}", schema.schema().name(), shown(name),
              near == schema.segments().end() ? "" : "; did you mean " + shown(near->name()) + "?");
}

absl::Status uploadHasEnded(std::string_view marker, ErrorMaker kind) {
  return kind(
      "{} is not being filled: it was finished, abandoned or dropped, or another of its name was begun",
      quotedBriefly(marker));
}

class Resolver {
 public:
  explicit Resolver(const wire::VersionedSchema& schema) : schema_(schema) {}

  absl::Status resolve(Query& query) {
    for (Query& child : query.children) LEMON_RETURN_IF_ERROR(resolve(child));
    if (query.kind != Query::Kind::kSegment) return absl::OkStatus();
    hasFound_ = true;
    const Saved* segment = findNamed(schema_, query.value);
    if (segment == nullptr) return unknownSegment(schema_, query.value, invalidArgument);
    if (segment->kind() == Saved::QUERY) return expand(*segment, query);
    query.value = segment->marker();
    return absl::OkStatus();
  }

  bool hasFound() const { return hasFound_; }

 private:
  absl::Status expand(const Saved& segment, Query& query) {
    chain_.push_back(shown(segment.name()));
    if (std::ranges::count(chain_, chain_.back()) > 1) {
      return invalidArgument("a segment cannot use itself: {}", fmt::join(chain_, " uses "));
    }
    if (chain_.size() > kMaxChain) {
      return limitExceeded("{} is past the limit of {} saved queries within each other", chain_[0],
                           kMaxChain);
    }
    bytes_ += segment.query().size();
    if (bytes_ > kMaxQueryBytes) {
      return limitExceeded("with its segments written out, the query is past the limit of {}",
                           formatBytes(kMaxQueryBytes));
    }
    LEMON_ASSIGN_OR_RETURN(query, parseQuery(segment.query()));
    LEMON_RETURN_IF_ERROR(resolve(query));
    chain_.pop_back();
    return absl::OkStatus();
  }

  const wire::VersionedSchema& schema_;
  std::vector<std::string> chain_;
  size_t bytes_ = 0;
  bool hasFound_ = false;
};

bool uses(const Query& query, const std::string& name) {
  return (query.kind == Query::Kind::kSegment && query.value == name) ||
         std::ranges::any_of(query.children, [&](const Query& child) { return uses(child, name); });
}

void remove(wire::VersionedSchema& schema, const Saved* segment) {
  if (segment == nullptr) return;
  if (segment->is_complete()) schema.set_segments_version(schema.segments_version() + 1);
  schema.mutable_segments()->erase(
      std::ranges::find(schema.segments(), segment, [](const Saved& other) { return &other; }));
}

// In the place of the one that is as complete, and has its name.
void add(wire::VersionedSchema& schema, const Saved& segment) {
  remove(schema, findNamed(schema, segment.name(), segment.is_complete()));
  *schema.add_segments() = segment;
}

absl::Status checkNew(const Saved& segment) {
  const std::string& name = segment.name();
  if (name.empty() || name.size() > kMaxNameBytes || name.starts_with('@') || escaped(name) != name) {
    return invalidArgument(
        "{} cannot name a segment: use 1 to {} bytes of printable text, with no backslash and no leading @",
        quotedBriefly(name), kMaxNameBytes);
  }
  if (segment.query().size() > kMaxSavedQueryBytes) {
    return limitExceeded("a segment's query is past the limit of {}; upload a list of keys instead",
                         formatBytes(kMaxSavedQueryBytes));
  }
  if (!Saved::Kind_IsValid(segment.kind()) || segment.marker().empty() != (segment.kind() == Saved::QUERY) ||
      segment.marker().size() > 2 * kMaxNameBytes) {
    return invalidArgument("the request for segment {} is malformed", shown(name));
  }
  return absl::OkStatus();
}

absl::Status begin(wire::VersionedSchema& schema, const wire::SegmentRequest::Begin& request, int64_t now) {
  Saved segment = request.segment();
  LEMON_RETURN_IF_ERROR(checkNew(segment));
  const bool exists = findNamed(schema, segment.name()) != nullptr;
  if ((exists && !request.replace()) || findMarked(schema, segment.marker()) != nullptr) {
    return alreadyExists("table {} has segment {} already", schema.schema().name(), shown(segment.name()));
  }
  remove(schema, findNamed(schema, segment.name(), false));
  if (!exists && schema.segments_size() >= kMaxSegments) {
    return limitExceeded("table {} is at the limit of {} segments", schema.schema().name(), kMaxSegments);
  }
  segment.set_created_at(now);
  segment.set_is_complete(segment.kind() == Saved::QUERY);
  add(schema, segment);
  Query use = {.kind = Query::Kind::kSegment, .value = segment.name()};
  return segment.is_complete() ? Resolver(schema).resolve(use) : absl::OkStatus();
}

absl::Status finish(wire::VersionedSchema& schema, const std::string& marker) {
  const Saved* filled = findMarked(schema, marker);
  if (filled == nullptr) return uploadHasEnded(marker, notFound);
  if (filled->is_complete()) return absl::OkStatus();
  Saved segment = *filled;
  segment.set_is_complete(true);
  remove(schema, filled);
  add(schema, segment);
  return absl::OkStatus();
}

absl::Status drop(wire::VersionedSchema& schema, const std::string& name) {
  if (findNamed(schema, name) == nullptr && findNamed(schema, name, false) == nullptr)
    return unknownSegment(schema, name, notFound);
  for (const Saved& segment : schema.segments()) {
    if (segment.kind() != Saved::QUERY) continue;
    LEMON_ASSIGN_OR_RETURN(const Query query, parseQuery(segment.query()));
    if (uses(query, name)) {
      return invalidArgument("segment {} is used by {}: drop or replace that first", shown(name),
                             shown(segment.name()));
    }
  }
  remove(schema, findNamed(schema, name));
  remove(schema, findNamed(schema, name, false));
  return absl::OkStatus();
}

}  // namespace

absl::Status changeSegments(wire::VersionedSchema& schema, const wire::SegmentRequest& request, int64_t now) {
  if (request.has_begin()) LEMON_RETURN_IF_ERROR(begin(schema, request.begin(), now));
  if (request.has_finish()) LEMON_RETURN_IF_ERROR(finish(schema, request.finish()));
  if (request.has_drop()) LEMON_RETURN_IF_ERROR(drop(schema, request.drop()));
  if (const Saved* abandoned = findMarked(schema, request.abandon()); abandoned && !abandoned->is_complete())
    remove(schema, abandoned);

  std::ranges::sort(*schema.mutable_segments(), {}, [](const Saved& segment) {
    return std::pair(std::string_view(segment.name()), !segment.is_complete());
  });
  schema.clear_markers();
  for (const Saved& segment : schema.segments()) {
    if (!segment.marker().empty()) schema.add_markers(segment.marker());
  }
  return absl::OkStatus();
}

absl::Status resolveSegments(const wire::VersionedSchema& schema, std::string& query) {
  if (query.find('@') == std::string::npos) return absl::OkStatus();
  LEMON_ASSIGN_OR_RETURN(Query tree, parseQuery(query));
  Resolver resolver(schema);
  LEMON_RETURN_IF_ERROR(resolver.resolve(tree));
  if (resolver.hasFound()) query = toString(tree);
  return absl::OkStatus();
}

absl::Status checkBeingFilled(const wire::VersionedSchema& schema, std::string_view marker) {
  const Saved* segment = findMarked(schema, marker);
  return segment != nullptr && !segment->is_complete() ? absl::OkStatus()
                                                       : uploadHasEnded(marker, invalidArgument);
}

}  // namespace lemon

#include <lemon/error.h>
#include <lemon/segments.h>
#include <lemon/table.h>

#include "base/random.h"
#include "client/load_stream.h"
#include "client/transport.h"
#include "model/mutation.h"

namespace lemon {
namespace {

// The server puts each match's key in its place.
constexpr std::string_view kAnyKey = "*";

wire::SavedSegments change(const Connection& connection, const std::string& table,
                           wire::SegmentRequest message) {
  message.set_table(table);
  message.set_token(randomNumber());
  wire::Request request;
  *request.mutable_segment() = std::move(message);
  return Transport::of(connection).call(request).segments();
}

// Returns the marker.
std::string begin(const Connection& connection, const std::string& table, const std::string& name,
                  SegmentKind kind, const std::string& query, const SegmentOptions& options) {
  wire::SegmentRequest message;
  wire::SavedSegment& segment = *message.mutable_begin()->mutable_segment();
  segment.set_name(name);
  segment.set_kind(static_cast<wire::SavedSegment::Kind>(kind));
  segment.set_query(query);
  if (kind != SegmentKind::kQuery) segment.set_marker(fmt::format("{}#{:x}", name, randomNumber() >> 16));
  message.mutable_begin()->set_replace(options.replace);
  message.mutable_begin()->set_allow_unknown_fields(options.allowUnknownFields);
  change(connection, table, message);
  return segment.marker();
}

// Finishes a segment once fill() has returned, and abandons it if that throws.
template <typename Fill>
uint64_t fillAndFinish(const Segments& segments, const std::string& marker, Fill fill) {
  uint64_t count = 0;
  try {
    count = fill();
  } catch (...) {
    try {
      segments.abandonUpload(marker);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure says more.
    }
    throw;
  }
  segments.finishUpload(marker);
  return count;
}

std::string markerCell(const std::string& marker) {
  const Cell cell = {kMarkerFamily, marker};
  std::string packed;
  packRow({&cell, 1}, packed);
  return packed;
}

// Calls send(batch) with mutations that mark the keys, and returns their number.
template <typename Send>
uint64_t markKeys(const std::string& marker, const Segments::KeySource& nextKey, Send send) {
  constexpr size_t kBatchBytes = 512 << 10;
  const std::string cell = markerCell(marker);
  std::string batch;
  uint64_t keys = 0;
  while (const std::optional<std::string> key = nextKey()) {
    ++keys;
    if (const absl::Status status = checkKey(*key); !status.ok())
      throwIfError(withContext(status, fmt::format("key {} of the upload", keys)));
    PackedMutation{.key = *key, .cells = cell}.appendTo(batch);
    if (batch.size() >= kBatchBytes) send(std::exchange(batch, {}));
  }
  if (!batch.empty()) send(std::move(batch));
  return keys;
}

uint64_t markInTurn(const Connection& connection, const std::string& table, const std::string& marker,
                    const Segments::KeySource& nextKey) {
  return markKeys(marker, nextKey, [&](std::string batch) {
    wire::Request request;
    request.mutable_write()->set_table(table);
    request.mutable_write()->set_mutations(std::move(batch));
    Transport::of(connection).call(request);
  });
}

Segments::KeySource sourceOf(const std::vector<std::string>& keys) {
  return [&keys, next = size_t{0}]() mutable {
    return next < keys.size() ? std::optional(keys[next++]) : std::nullopt;
  };
}

uint64_t writeByQuery(const Connection& connection, const std::string& table, const std::string& text,
                      bool allowUnknownFields, const PackedMutation& mutation) {
  wire::Request request;
  mutation.appendTo(*request.mutable_write_by_query()->mutable_mutation());
  wire::QueryRequest& query = *request.mutable_write_by_query()->mutable_query();
  query.set_table(table);
  query.set_query(text);
  query.set_allow_unknown_fields(allowUnknownFields);
  uint64_t rows = 0;
  do {
    wire::Reply reply;
    try {
      reply = Transport::of(connection).call(request);
    } catch (const Error& error) {
      if (rows == 0) throw;
      throw Error(error.code(), fmt::format("stopped after at least {} rows: {}", rows, error.what()));
    }
    rows += reply.rows().row_count();
    query.set_cursor(reply.rows().cursor());
    query.set_now(reply.rows().now());
  } while (!query.cursor().empty());
  return rows;
}

}  // namespace

uint64_t LemonTable::deleteByQuery(const std::string& query, bool allowUnknownFields) const {
  return writeByQuery(connection_, name_, query, allowUnknownFields, {.key = kAnyKey, .deletesRow = true});
}

uint64_t LemonTable::tagByQuery(const std::string& query, const std::vector<Tag>& tags,
                                bool allowUnknownFields) const {
  if (tags.empty()) throwIfError(invalidArgument("tagging needs a column"));
  MutationBuilder builder;
  for (const Tag& tag : tags) {
    builder.add(tag.value ? Cell{tag.family, tag.qualifier, *tag.value}
                          : Cell{tag.family, tag.qualifier, {}, kEndOfTime, CellKind::kDeleteColumn});
  }
  std::string packed;
  throwIfError(builder.finish(kAnyKey, false, packed));
  ByteReader reader(packed);
  return writeByQuery(connection_, name_, query, allowUnknownFields, PackedMutation::read(reader));
}

void Segments::saveQuery(const std::string& name, const std::string& query,
                         const SegmentOptions& options) const {
  begin(connection_, table_, name, SegmentKind::kQuery, query, options);
}

uint64_t Segments::saveSnapshot(const std::string& name, const std::string& query,
                                const SegmentOptions& options) const {
  const std::string marker = begin(connection_, table_, name, SegmentKind::kSnapshot, query, options);
  const std::string cell = markerCell(marker);
  return fillAndFinish(*this, marker, [&] {
    return writeByQuery(connection_, table_, query, options.allowUnknownFields,
                        {.key = kAnyKey, .cells = cell});
  });
}

uint64_t Segments::upload(const std::string& name, const KeySource& nextKey,
                          const SegmentOptions& options) const {
  const std::string marker = beginUpload(name, options);
  return fillAndFinish(*this, marker, [&] {
    // A connection within the server's process has no streams.
    if (Transport::of(connection_).addresses().empty())
      return markInTurn(connection_, table_, marker, nextKey);
    LoadStream stream(connection_, table_);
    const uint64_t keys =
        markKeys(marker, nextKey, [&](std::string batch) { throwIfError(stream.send(std::move(batch), 0)); });
    throwIfError(stream.drain());
    return keys;
  });
}

uint64_t Segments::upload(const std::string& name, const std::vector<std::string>& keys,
                          const SegmentOptions& options) const {
  return upload(name, sourceOf(keys), options);
}

std::string Segments::beginUpload(const std::string& name, const SegmentOptions& options) const {
  return begin(connection_, table_, name, SegmentKind::kKeys, "", options);
}

void Segments::addKeys(const std::string& upload, const std::vector<std::string>& keys) const {
  markInTurn(connection_, table_, upload, sourceOf(keys));
}

void Segments::finishUpload(const std::string& upload) const {
  wire::SegmentRequest message;
  message.set_finish(upload);
  change(connection_, table_, std::move(message));
}

void Segments::abandonUpload(const std::string& upload) const {
  wire::SegmentRequest message;
  message.set_abandon(upload);
  change(connection_, table_, std::move(message));
}

std::vector<SegmentInfo> Segments::list() const {
  std::vector<SegmentInfo> infos;
  const wire::SavedSegments listed = change(connection_, table_, {});
  for (const wire::SavedSegment& segment : listed.segments()) {
    infos.push_back({segment.name(), static_cast<SegmentKind>(segment.kind()), segment.query(),
                     segment.created_at(), segment.is_complete()});
  }
  return infos;
}

void Segments::drop(const std::string& name) const {
  wire::SegmentRequest message;
  message.set_drop(name);
  change(connection_, table_, std::move(message));
}

}  // namespace lemon

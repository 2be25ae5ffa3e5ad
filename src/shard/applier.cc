#include "shard/applier.h"

#include "base/coding.h"
#include "base/format_version.h"
#include "model/layout.h"

namespace lemon {
namespace {

// It covers all that a shard's store holds: rows, keys by ID, postings, and the records below.
constexpr uint32_t kShardFormatVersion = 1;

// Keys in Space::kState. They sort after the keys by ID, which then are never compacted again with them.
constexpr std::string_view kFormatKey = "s.format";
constexpr std::string_view kDescriptorKey = "s.descriptor";
constexpr std::string_view kStateKey = "s.applied";
constexpr std::string_view kWriterPrefix = "w";

constexpr int64_t kWriterMemoryMillis = 3'600'000;

std::string encode(const AppliedState& state) {
  std::string bytes;
  appendVarint(bytes, state.position);
  appendVarint(bytes, state.timestamp);
  appendVarint(bytes, state.counters.nextId);
  appendVarint(bytes, state.counters.rows);
  return bytes;
}

absl::StatusOr<std::string> readRecord(const Store& store, std::string_view key) {
  LEMON_ASSIGN_OR_RETURN(std::optional<std::string> value, store.latest().get(Space::kState, key));
  if (!value) return dataLoss("the shard's record {} is missing", key);
  return *std::move(value);
}

// The last write of one writer that was applied.
struct WriterRecord {
  uint64_t sequence;
  int64_t timestamp;

  static WriterRecord decode(std::string_view stored) {
    ByteReader reader(stored);
    return {reader.varint(), static_cast<int64_t>(reader.varint())};
  }

  std::string encode() const {
    std::string bytes;
    appendVarint(bytes, sequence);
    appendVarint(bytes, timestamp);
    return bytes;
  }
};

}  // namespace

absl::Status Applier::initialize(Store& store, const wire::ShardDescriptor& descriptor) {
  Batch batch(store);
  std::string version;
  appendFixed(version, kShardFormatVersion);
  batch.put(Space::kState, kFormatKey, version);
  batch.put(Space::kState, kDescriptorKey, descriptor.SerializeAsString());
  batch.put(Space::kState, kStateKey, encode({}));
  LEMON_RETURN_IF_ERROR(store.write(batch));
  return store.flush();
}

absl::StatusOr<wire::ShardDescriptor> Applier::readDescriptor(const Store& store) {
  LEMON_ASSIGN_OR_RETURN(const std::string version, readRecord(store, kFormatKey));
  LEMON_RETURN_IF_ERROR(
      checkFormatVersion("the shard", ByteReader(version).fixed<uint32_t>(), kShardFormatVersion));
  LEMON_ASSIGN_OR_RETURN(const std::string stored, readRecord(store, kDescriptorKey));
  wire::ShardDescriptor descriptor;
  if (!descriptor.ParseFromString(stored)) return dataLoss("the shard's descriptor is damaged");
  return descriptor;
}

absl::Status Applier::loadState() {
  LEMON_ASSIGN_OR_RETURN(const std::string stored, readRecord(store_, kStateKey));
  ByteReader reader(stored);
  state_ = {reader.varint(), static_cast<int64_t>(reader.varint()), {reader.varint(), reader.varint()}};
  return reader.ok() ? absl::OkStatus() : dataLoss("the shard's applied position is damaged");
}

absl::Status Applier::apply(const wire::LogEntry& entry, absl::Status& outcome) {
  ++state_.position;
  state_.timestamp = std::max(state_.timestamp, entry.timestamp());
  Batch batch(store_);
  switch (entry.kind_case()) {
    case wire::LogEntry::kWrite:
      outcome = applyWrite(entry.write(), batch);
      if (!absl::IsOutOfRange(outcome)) LEMON_RETURN_IF_ERROR(outcome);
      break;
    case wire::LogEntry::kSetSchema:
      if (entry.set_schema().version() > descriptor_.schema().version()) {
        *descriptor_.mutable_schema() = entry.set_schema();
        batch.put(Space::kState, kDescriptorKey, descriptor_.SerializeAsString());
      }
      break;
    case wire::LogEntry::KIND_NOT_SET:
      return unsupported("log entry {} is of a kind that this LemonTable does not know", state_.position);
  }
  batch.put(Space::kState, kStateKey, encode(state_));
  bytesWritten_ += batch.memtableBytes();
  return store_.write(batch);
}

absl::Status Applier::applyWrite(const wire::LogEntry::Write& write, Batch& batch) {
  const wire::RetryId& retry = write.retry_id();
  const std::string writerKey = std::string(kWriterPrefix) + retry.writer();
  if (write.has_retry_id()) {
    LEMON_ASSIGN_OR_RETURN(const auto stored, store_.latest().get(Space::kState, writerKey));
    if (stored && WriterRecord::decode(*stored).sequence >= retry.sequence()) return absl::OkStatus();
  }
  LEMON_RETURN_IF_ERROR(entities_.apply(write.mutations(), state_.timestamp, state_.position, store_.latest(),
                                        state_.counters, batch));
  if (write.has_retry_id())
    batch.put(Space::kState, writerKey, WriterRecord{retry.sequence(), state_.timestamp}.encode());
  return absl::OkStatus();
}

absl::Status Applier::forgetOldWriters() {
  Batch batch(store_);
  LEMON_RETURN_IF_ERROR(store_.latest().scan(
      Space::kState, prefixRange(kWriterPrefix), StoreReader::Caching::kBypass,
      [&](std::string_view key, std::string_view stored) {
        if (WriterRecord::decode(stored).timestamp < state_.timestamp - kWriterMemoryMillis)
          batch.remove(Space::kState, key);
        return true;
      }));
  return store_.write(batch);
}

}  // namespace lemon

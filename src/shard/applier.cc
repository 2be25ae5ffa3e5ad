#include "shard/applier.h"

#include "base/coding.h"
#include "base/format_version.h"
#include "base/text.h"
#include "model/layout.h"
#include "wire/convert.h"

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
constexpr size_t kSlicesPerFlush = 2;

std::string encode(const AppliedState& state) {
  std::string bytes;
  appendVarint(bytes, state.point.position);
  appendVarint(bytes, state.point.epoch);
  appendVarint(bytes, state.timestamp);
  appendVarint(bytes, state.counters.nextId);
  appendVarint(bytes, state.counters.rows);
  appendVarint(bytes, state.counters.fullRows);
  appendVarint(bytes, state.begunEpoch);
  appendSized(bytes, state.appliedMutations);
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

  bool hasExpiredAt(int64_t now) const { return timestamp < now - kWriterMemoryMillis; }

  std::string encode() const {
    std::string bytes;
    appendVarint(bytes, sequence);
    appendVarint(bytes, timestamp);
    return bytes;
  }
};

std::shared_ptr<const ShardIdentity> identityOf(const wire::ShardDescriptor& descriptor) {
  return std::make_shared<const ShardIdentity>(
      ShardIdentity{descriptor.id(), descriptor.schema().version(), fromWire(descriptor.schema().schema()),
                    fromWire(descriptor.range()), descriptor.has_ended_by()});
}

}  // namespace

Applier::Applier(Store& store, EntityStore& entities, wire::ShardDescriptor descriptor, ChildMaker makeChild)
    : store_(store),
      entities_(entities),
      makeChild_(std::move(makeChild)),
      descriptor_(std::move(descriptor)),
      identity_(identityOf(descriptor_)) {}

absl::Status Applier::initialize(Store& store, const wire::ShardDescriptor& descriptor,
                                 const AppliedState& state) {
  Batch batch(store);
  std::string version;
  appendFixed(version, kShardFormatVersion);
  batch.put(Space::kState, kFormatKey, version);
  batch.put(Space::kState, kDescriptorKey, descriptor.SerializeAsString());
  batch.put(Space::kState, kStateKey, encode(state));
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
  state_ = {{reader.varint(), reader.varint()},
            static_cast<int64_t>(reader.varint()),
            {reader.varint(), reader.varint(), reader.varint()},
            reader.varint(),
            std::string(reader.sized())};
  return reader.ok() ? absl::OkStatus() : dataLoss("the shard's applied position is damaged");
}

absl::Status Applier::apply(LogPoint point, const wire::LogEntry& entry, absl::Status& outcome) {
  if (point.position != state_.point.position + 1)
    return internalError("log entry {} cannot be applied after entry {}", point.position,
                         state_.point.position);
  if (!state_.appliedMutations.empty() && (point.epoch != state_.begunEpoch || !entry.has_write()))
    return dataLoss("log entry {} is not the one that the shard has begun to apply", point.position);
  // A child of a split starts after the Split entry.
  if (!entry.has_write()) state_.point = point;
  state_.timestamp = std::max(state_.timestamp, entry.timestamp());
  Batch batch(store_);
  switch (entry.kind_case()) {
    case wire::LogEntry::kWrite:
      outcome = applyWrite(point, entry.write(), batch);
      // Once a write is begun, no error is a refusal.
      if (!state_.appliedMutations.empty() || (!absl::IsOutOfRange(outcome) && !absl::IsAborted(outcome)))
        LEMON_RETURN_IF_ERROR(outcome);
      break;
    case wire::LogEntry::kSetSchema:
      if (entry.set_schema().version() > descriptor_.schema().version()) {
        *descriptor_.mutable_schema() = entry.set_schema();
        storeDescriptor(batch);
      }
      break;
    case wire::LogEntry::kSplit:
      outcome = checkSplit(entry.split());
      if (outcome.ok()) LEMON_RETURN_IF_ERROR(applySplit(entry.split(), batch));
      break;
    case wire::LogEntry::kIndexRows:
    case wire::LogEntry::kSweptVersion:
    case wire::LogEntry::kNewEpoch:
    case wire::LogEntry::kMark:
      break;
    case wire::LogEntry::KIND_NOT_SET:
      return unsupported("log entry {} is of a kind that this LemonTable does not know", point.position);
  }
  state_.point = point;
  state_.begunEpoch = 0;
  return commit(batch);
}

absl::Status Applier::commit(Batch& batch) {
  batch.put(Space::kState, kStateKey, encode(state_));
  bytesWritten_ += batch.memtableBytes();
  return store_.write(batch);
}

absl::Status Applier::applyWrite(LogPoint point, const wire::LogEntry::Write& write, Batch& batch) {
  LEMON_RETURN_IF_ERROR(checkNotEnded());
  const wire::RetryId& retry = write.retry_id();
  const std::string writerKey = std::string(kWriterPrefix) + retry.writer();
  uint64_t lastSequence = 0;
  if (write.has_retry_id()) {
    LEMON_ASSIGN_OR_RETURN(const auto stored, store_.latest().get(Space::kState, writerKey));
    // Replicas delete an expired record at different times, so it must make no difference.
    if (stored && !WriterRecord::decode(*stored).hasExpiredAt(state_.timestamp)) {
      lastSequence = WriterRecord::decode(*stored).sequence;
      if (lastSequence >= retry.sequence()) return absl::OkStatus();
    }
  }
  if (lastSequence < write.after_sequence()) {
    return aborted("write {} has to follow write {}, which shard {} has not applied", retry.sequence(),
                   write.after_sequence(), descriptor_.id());
  }
  uint64_t flushedAt = bytesWritten_;
  const auto storeSlice = [&] {
    state_.begunEpoch = point.epoch;
    LEMON_RETURN_IF_ERROR(commit(batch));
    // The flusher has to wait for the entry's end, and the memtables cannot.
    if (bytesWritten_ - flushedAt < kSlicesPerFlush * entities_.limits().sliceBytes) return absl::OkStatus();
    flushedAt = bytesWritten_;
    return store_.flush();
  };
  LEMON_RETURN_IF_ERROR(entities_.apply({write.mutations(), state_.timestamp, point.position},
                                        store_.latest(), state_.counters, state_.appliedMutations, batch,
                                        storeSlice));
  if (write.has_retry_id())
    batch.put(Space::kState, writerKey, WriterRecord{retry.sequence(), state_.timestamp}.encode());
  return absl::OkStatus();
}

absl::Status Applier::checkNotEnded() const {
  return identity_->isEnded ? aborted("shard {} has split", identity_->id) : absl::OkStatus();
}

absl::Status Applier::checkSplit(const wire::Split& split) const {
  LEMON_RETURN_IF_ERROR(checkNotEnded());
  if (split.key() > identity_->range.start && isBeforeEnd(split.key(), identity_->range))
    return absl::OkStatus();
  return aborted("shard {} cannot split at {}, which is not inside it", identity_->id,
                 quotedBriefly(split.key()));
}

// The shard ends only once both children are durable, so a crash before that applies the entry again.
absl::Status Applier::applySplit(const wire::Split& split, Batch& batch) {
  wire::ShardDescriptor left = descriptor_;
  left.set_id(split.left_id());
  left.mutable_range()->set_end(split.key());
  LEMON_RETURN_IF_ERROR(makeChild_(left, state_));
  wire::ShardDescriptor right = descriptor_;
  right.set_id(split.right_id());
  right.mutable_range()->set_start(split.key());
  LEMON_RETURN_IF_ERROR(makeChild_(right, state_));
  *descriptor_.mutable_ended_by() = split;
  storeDescriptor(batch);
  return absl::OkStatus();
}

void Applier::storeDescriptor(Batch& batch) {
  batch.put(Space::kState, kDescriptorKey, descriptor_.SerializeAsString());
  identity_ = identityOf(descriptor_);
}

absl::Status Applier::forgetOldWriters() {
  Batch batch(store_);
  LEMON_RETURN_IF_ERROR(
      store_.latest().scan(Space::kState, prefixRange(kWriterPrefix), StoreReader::Caching::kBypass,
                           [&](std::string_view key, std::string_view stored) {
                             if (WriterRecord::decode(stored).hasExpiredAt(state_.timestamp))
                               batch.remove(Space::kState, key);
                             return true;
                           }));
  return store_.write(batch);
}

}  // namespace lemon

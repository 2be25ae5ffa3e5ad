#include "client/load_stream.h"

#include <atomic>
#include <deque>

#include "client/stream.h"
#include "client/transport.h"
#include "model/mutation.h"

namespace lemon {
namespace {

// Enough to keep the network, the log and the applier busy at once.
constexpr size_t kBatchesInFlight = 4;

}  // namespace

struct LoadStream::State {
  struct Batch {
    wire::WriteRequest request;
    uint64_t progress = 0;
  };

  Connection connection;
  std::string table;
  RetryIds retryIds;
  std::unique_ptr<Stream<wire::WriteRequest>> stream;
  bool streamHasWorked = false;
  std::deque<Batch> unacknowledged;
  size_t sent = 0;  // How many of those are on this stream.
  std::atomic<uint64_t> acknowledged = 0;
  absl::Status status;

  // Sends every batch, and waits until at most `batches` are unacknowledged.
  absl::Status advanceTo(size_t batches) {
    absl::Status result = advanceOnStream(batches);
    while (absl::IsUnavailable(result) && std::exchange(streamHasWorked, false)) {
      // The server may have restarted. It applies no batch twice.
      stream.reset();
      sent = 0;
      result = advanceOnStream(batches);
    }
    return result;
  }

  absl::Status advanceOnStream(size_t batches) {
    const Transport& transport = Transport::of(connection);
    if (stream == nullptr && !unacknowledged.empty()) {
      LEMON_ASSIGN_OR_RETURN(
          stream, Stream<wire::WriteRequest>::open(
                      transport.addresses(), &wire::Lemon::Stub::PrepareAsyncLoad, transport.deadline()));
    }
    absl::Status writing;
    while (sent < unacknowledged.size() && writing.ok()) {
      writing = stream->exchange(&unacknowledged[sent].request, nullptr, transport.deadline());
      if (absl::IsDeadlineExceeded(writing)) return writing;
      if (writing.ok()) ++sent;
    }
    // If the stream has ended, the replies that are still to come say how far the load got, and perhaps why.
    while (sent > (writing.ok() ? batches : 0)) {
      wire::Reply reply;
      LEMON_RETURN_IF_ERROR(stream->exchange(nullptr, &reply, transport.deadline()));
      if (reply.has_failure()) return fromWire(reply.failure());
      streamHasWorked = true;
      acknowledged = unacknowledged.front().progress;
      unacknowledged.pop_front();
      --sent;
    }
    return writing;
  }

  absl::Status send(std::string mutations, uint64_t progress) {
    if (absl::Status size = checkRequestSize(mutations.size()); !size.ok()) {
      LEMON_RETURN_IF_ERROR(advanceTo(0));
      return size;
    }
    Batch& batch = unacknowledged.emplace_back();
    batch.progress = progress;
    batch.request.set_table(table);
    batch.request.set_mutations(std::move(mutations));
    retryIds.stamp(batch.request);
    return advanceTo(kBatchesInFlight);
  }
};

LoadStream::LoadStream(const Connection& connection, std::string table)
    : state_(std::make_unique<State>(connection, std::move(table))) {}

LoadStream::~LoadStream() = default;

absl::Status LoadStream::send(std::string batch, uint64_t progress) {
  if (state_->status.ok()) state_->status = state_->send(std::move(batch), progress);
  return state_->status;
}

absl::Status LoadStream::drain() {
  if (state_->status.ok()) state_->status = state_->advanceTo(0);
  return state_->status;
}

uint64_t LoadStream::acknowledged() const { return state_->acknowledged; }

}  // namespace lemon

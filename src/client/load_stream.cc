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
  Connection connection;
  wire::WriteRequest request;
  RetryIds retryIds;
  std::unique_ptr<Stream<wire::WriteRequest>> stream;
  std::deque<uint64_t> inFlight;  // Each batch's progress.
  std::atomic<uint64_t> acknowledged = 0;
  absl::Status status;

  absl::Status awaitAllBut(size_t batches) {
    while (inFlight.size() > batches) {
      wire::Reply reply;
      LEMON_RETURN_IF_ERROR(stream->exchange(nullptr, &reply, Transport::of(connection).deadline()));
      if (reply.has_failure()) return fromWire(reply.failure());
      acknowledged = inFlight.front();
      inFlight.pop_front();
    }
    return absl::OkStatus();
  }

  absl::Status send(std::string batch, uint64_t progress) {
    const Transport& transport = Transport::of(connection);
    if (stream == nullptr) {
      LEMON_ASSIGN_OR_RETURN(
          stream, Stream<wire::WriteRequest>::open(
                      transport.addresses(), &wire::Lemon::Stub::PrepareAsyncLoad, transport.deadline()));
    }
    LEMON_RETURN_IF_ERROR(awaitAllBut(kBatchesInFlight - 1));
    absl::Status sent = checkRequestSize(batch.size());
    if (sent.ok()) {
      request.set_mutations(std::move(batch));
      retryIds.stamp(request);
      sent = stream->exchange(&request, nullptr, transport.deadline());
    }
    if (sent.ok()) {
      inFlight.push_back(progress);
    } else if (!absl::IsDeadlineExceeded(sent)) {
      // The replies that are still to come say how far the load got, and perhaps why it ended.
      LEMON_RETURN_IF_ERROR(awaitAllBut(0));
    }
    return sent;
  }
};

LoadStream::LoadStream(const Connection& connection, std::string table)
    : state_(std::make_unique<State>(connection)) {
  state_->request.set_table(std::move(table));
}

LoadStream::~LoadStream() = default;

absl::Status LoadStream::send(std::string batch, uint64_t progress) {
  if (state_->status.ok()) state_->status = state_->send(std::move(batch), progress);
  return state_->status;
}

absl::Status LoadStream::drain() {
  if (state_->status.ok()) state_->status = state_->awaitAllBut(0);
  return state_->status;
}

uint64_t LoadStream::acknowledged() const { return state_->acknowledged; }

}  // namespace lemon

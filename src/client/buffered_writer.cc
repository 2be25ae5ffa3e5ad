#include <lemon/buffered_writer.h>

#include <mutex>

#include "client/codec.h"
#include "client/load_stream.h"
#include "client/transport.h"
#include "model/limits.h"

namespace lemon {

struct BufferedWriter::State {
  State(const Connection& connection, const std::string& table, size_t bytes)
      : batchBytes(bytes), stream(connection, table) {}

  absl::Status sendBatch() {
    if (status.ok() && !batch.empty()) status = stream.send(std::exchange(batch, {}), mutations);
    return status;
  }

  absl::Status flush() {
    const std::lock_guard lock(mutex);
    if (sendBatch().ok()) status = stream.drain();
    return status;
  }

  const size_t batchBytes;
  std::mutex mutex;  // Guards the rest.
  LoadStream stream;
  std::string batch;
  uint64_t mutations = 0;
  absl::Status status;
};

BufferedWriter::BufferedWriter(const Connection& connection, const std::string& table, size_t batchBytes)
    : state_(std::make_unique<State>(connection, table, batchBytes)) {}

BufferedWriter::~BufferedWriter() { state_->flush().IgnoreError(); }

void BufferedWriter::mutate(const Mutation& mutation) {
  std::string packed;
  ClientCodec::pack(mutation, packed);
  const std::lock_guard lock(state_->mutex);
  throwIfError(state_->status);
  if (state_->batch.size() + packed.size() > kMaxRequestBytes) throwIfError(state_->sendBatch());
  state_->batch += packed;
  ++state_->mutations;
  if (state_->batch.size() >= state_->batchBytes) throwIfError(state_->sendBatch());
}

void BufferedWriter::flush() { throwIfError(state_->flush()); }

uint64_t BufferedWriter::getAcknowledged() const { return state_->stream.acknowledged(); }

}  // namespace lemon

#include "client/transport.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <lemon/error.h>

#include "base/coding.h"
#include "base/random.h"
#include "base/text.h"
#include "client/stream.h"
#include "model/mutation.h"

namespace lemon {
namespace {

ErrorCode errorCodeOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
      return ErrorCode::kInvalidArgument;
    case absl::StatusCode::kNotFound:
      return ErrorCode::kNotFound;
    case absl::StatusCode::kAlreadyExists:
      return ErrorCode::kAlreadyExists;
    case absl::StatusCode::kOutOfRange:
      return ErrorCode::kLimitExceeded;
    case absl::StatusCode::kUnimplemented:
      return ErrorCode::kUnsupported;
    case absl::StatusCode::kUnavailable:
      return ErrorCode::kUnavailable;
    case absl::StatusCode::kDeadlineExceeded:
      return ErrorCode::kTimeout;
    case absl::StatusCode::kDataLoss:
      return ErrorCode::kDataLoss;
    default:
      return ErrorCode::kInternal;
  }
}

absl::Status checkAddress(const std::string& address) {
  const size_t colon = address.rfind(':');
  uint32_t port = 0;
  if (colon != std::string::npos && colon != 0 && absl::SimpleAtoi(address.substr(colon + 1), &port) &&
      port != 0 && port <= UINT16_MAX && address.find('/') == std::string::npos) {
    return absl::OkStatus();
  }
  return invalidArgument("{} is not a server's address: write HOST:PORT", quotedBriefly(address));
}

}  // namespace

void throwIfError(const absl::Status& status) {
  if (!status.ok()) throw Error(errorCodeOf(status.code()), std::string(messageOf(status)));
}

RetryIds::RetryIds() {
  appendFixed(writer_, randomNumber());
  appendFixed(writer_, randomNumber());
}

void RetryIds::stamp(wire::WriteRequest& request) {
  request.mutable_retry_id()->set_writer(writer_);
  request.mutable_retry_id()->set_sequence(++sequence_);
}

Connection::Connection(const std::string& addresses, const ConnectionOptions& options)
    : transport_(std::make_shared<Transport>(addresses, options)) {}

struct Transport::Session {
  std::unique_ptr<Stream<wire::Request>> stream;
  RetryIds retryIds;
};

Transport::Transport(const std::string& addresses, const ConnectionOptions& options)
    : options_(options), addresses_(absl::StrSplit(addresses, ',')) {
  for (std::string& address : addresses_) {
    absl::StripAsciiWhitespace(&address);
    throwIfError(checkAddress(address));
  }
}

Transport::~Transport() = default;

Deadline Transport::deadline() const {
  constexpr std::chrono::milliseconds kAsGoodAsNever = std::chrono::years(100);
  return Deadline::clock::now() + std::min(options_.timeout, kAsGoodAsNever);
}

wire::Reply Transport::call(wire::Request& request) {
  throwIfError(
      checkRequestSize(request.has_write() ? request.write().mutations().size() : request.ByteSizeLong()));
  std::unique_ptr<Session> session;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    session = std::move(idle_.back());
    idle_.pop_back();
  }
  if (session == nullptr) session = std::make_unique<Session>();
  if (request.has_write()) session->retryIds.stamp(*request.mutable_write());

  wire::Reply reply;
  const bool wasOpen = session->stream != nullptr;
  absl::Status status = exchange(*session, request, reply);
  if (wasOpen && absl::IsUnavailable(status)) {
    // The server may have restarted while the stream lay idle.
    session->stream.reset();
    status = exchange(*session, request, reply);
  }
  throwIfError(status);
  {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(session));
  }
  if (reply.has_failure()) throwIfError(fromWire(reply.failure()));
  return reply;
}

absl::Status Transport::exchange(Session& session, const wire::Request& request, wire::Reply& reply) const {
  const Deadline limit = deadline();
  if (session.stream == nullptr) {
    LEMON_ASSIGN_OR_RETURN(session.stream, Stream<wire::Request>::open(
                                               addresses_, &wire::Lemon::Stub::PrepareAsyncSession, limit));
  }
  return session.stream->exchange(&request, &reply, request.has_maintain() ? Deadline::max() : limit);
}

}  // namespace lemon

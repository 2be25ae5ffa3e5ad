#pragma once

#include <grpcpp/grpcpp.h>
#include <lemon/api.grpc.pb.h>

#include <chrono>
#include <memory>
#include <string>

#include "base/status.h"
#include "client/transport.h"
#include "wire/convert.h"

namespace lemon {

// One gRPC stream on a connection of its own, with a deadline on each step. It is gRPC-heavy, so only
// source files include it. For one thread at a time, and of no use after a failure.
template <typename Message>
class Stream {
 public:
  using Call = grpc::ClientAsyncReaderWriter<Message, wire::Reply>;
  using Method = std::unique_ptr<Call> (wire::Lemon::Stub::*)(grpc::ClientContext*, grpc::CompletionQueue*);

  // Opens the stream at the first address that answers.
  static absl::StatusOr<std::unique_ptr<Stream>> open(const std::vector<std::string>& addresses,
                                                      Method method, Deadline deadline) {
    constexpr auto kPatienceWithOneOfSeveral = std::chrono::seconds(3);
    absl::Status status;
    for (const std::string& address : addresses) {
      auto stream = std::make_unique<Stream>(address, method);
      stream->call_->StartCall(stream->expect());
      status = stream->wait(&address == &addresses.back()
                                ? deadline
                                : std::min(deadline, Deadline::clock::now() + kPatienceWithOneOfSeveral));
      if (status.ok()) return stream;
    }
    return status;
  }

  Stream(std::string address, Method method) : address_(std::move(address)) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
    arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
    stub_ = wire::Lemon::NewStub(
        grpc::CreateCustomChannel("dns:///" + address_, grpc::InsecureChannelCredentials(), arguments));
    call_ = ((*stub_).*method)(&context_, &queue_);
  }

  ~Stream() {
    context_.TryCancel();
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  // Sends `request` and receives into `reply`; either may be null. A failure that the server sent is
  // left in the reply.
  absl::Status exchange(const Message* request, wire::Reply* reply, Deadline deadline) {
    if (reply != nullptr) call_->Read(reply, expect());
    if (request != nullptr) call_->Write(*request, expect());
    return wait(deadline);
  }

 private:
  void* expect() {
    ++pending_;
    return this;
  }

  absl::Status wait(Deadline deadline) {
    bool broken = false;
    bool late = false;
    while (pending_ > 0) {
      void* tag = nullptr;
      bool ok = false;
      if (queue_.AsyncNext(&tag, &ok, late ? Deadline::max() : deadline) ==
          grpc::CompletionQueue::GOT_EVENT) {
        --pending_;
        broken |= !ok;
      } else {
        late = true;
        context_.TryCancel();
      }
    }
    if (late) return deadlineExceeded("the server at {} did not answer in time", address_);
    return broken ? unavailable("no LemonTable server answers at {}", address_) : absl::OkStatus();
  }

  const std::string address_;
  std::unique_ptr<wire::Lemon::Stub> stub_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<Call> call_;
  int pending_ = 0;
};

}  // namespace lemon

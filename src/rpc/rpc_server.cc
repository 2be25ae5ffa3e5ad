#include "rpc/rpc_server.h"

#include <grpc/health/v1/health.grpc.pb.h>
#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <lemon/api.grpc.pb.h>
#include <spdlog/spdlog.h>

#include "base/channel.h"
#include "model/limits.h"
#include "wire/convert.h"

namespace lemon {
namespace {

// Lets a stop wait for the requests that have begun. Thread-safe.
class Gate {
 public:
  struct Leave {
    void operator()(Gate* gate) const { gate->leave(); }
  };
  // A request keeps it until its reply is sent.
  using Ticket = std::unique_ptr<Gate, Leave>;

  // Null once the gate is closed.
  Ticket enter() {
    const std::lock_guard lock(mutex_);
    if (isClosed_) return nullptr;
    ++inside_;
    return Ticket(this);
  }

  void close(std::chrono::seconds patience) {
    std::unique_lock lock(mutex_);
    isClosed_ = true;
    emptied_.wait_for(lock, patience, [&] { return inside_ == 0; });
  }

 private:
  void leave() {
    const std::lock_guard lock(mutex_);
    if (--inside_ == 0 && isClosed_) emptied_.notify_one();
  }

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable emptied_;
  size_t inside_ = 0;
  bool isClosed_ = false;
};

absl::Status stopping() { return unavailable("the server is stopping"); }

// Failures travel in the reply, because gRPC's own status takes only short UTF-8 and would end the stream.
void setOutcome(const absl::Status& status, wire::Reply& reply) {
  if (status.ok()) return;
  if (absl::IsDataLoss(status) || absl::IsInternal(status)) spdlog::error("{}", messageOf(status));
  *reply.mutable_failure() = toWire(status);
}

class Service final : public wire::Lemon::Service {
 public:
  Service(Coordinator& coordinator, Gate& gate) : coordinator_(coordinator), gate_(gate) {}

  grpc::Status Call(grpc::ServerContext* /*context*/, const wire::Request* request,
                    wire::Reply* reply) override {
    wire::Request taken = *request;
    answer(taken, *reply);
    return grpc::Status::OK;
  }

  grpc::Status Session(grpc::ServerContext* /*context*/,
                       grpc::ServerReaderWriter<wire::Reply, wire::Request>* stream) override {
    for (wire::Request request; stream->Read(&request); request.Clear()) {
      wire::Reply reply;
      const Gate::Ticket ticket = answer(request, reply);
      if (!stream->Write(reply)) break;
    }
    return grpc::Status::OK;
  }

  grpc::Status Load(grpc::ServerContext* /*context*/,
                    grpc::ServerReaderWriter<wire::Reply, wire::WriteRequest>* stream) override {
    constexpr size_t kWritesInFlight = 4;
    Channel<std::pair<Gate::Ticket, absl::StatusOr<PendingWrite>>> begun(kWritesInFlight);
    const std::jthread replier([&] {
      while (auto item = begun.pop()) {
        wire::Reply reply;
        setOutcome(item->second.ok() ? item->second->wait() : item->second.status(), reply);
        if (!stream->Write(reply) || reply.has_failure()) break;
      }
      begun.close();
    });
    for (wire::WriteRequest request; stream->Read(&request);) {
      Gate::Ticket ticket = gate_.enter();
      absl::StatusOr<PendingWrite> write = ticket != nullptr ? coordinator_.beginWrite(request) : stopping();
      const bool isRefused = !write.ok();
      if (!begun.push({std::move(ticket), std::move(write)}) || isRefused) break;
    }
    begun.close();
    return grpc::Status::OK;
  }

 private:
  Gate::Ticket answer(wire::Request& request, wire::Reply& reply) {
    Gate::Ticket ticket = gate_.enter();
    setOutcome(ticket != nullptr ? coordinator_.handle(request, reply) : stopping(), reply);
    return ticket;
  }

  Coordinator& coordinator_;
  Gate& gate_;
};

// gRPC's own health service starts threads that poll every connection, which costs each call a thread switch.
class Health final : public grpc::health::v1::Health::Service {
 public:
  using Response = grpc::health::v1::HealthCheckResponse;

  explicit Health(Gate& gate) : gate_(gate) {}

  grpc::Status Check(grpc::ServerContext* /*context*/, const grpc::health::v1::HealthCheckRequest* request,
                     Response* response) override {
    if (!request->service().empty() && request->service() != wire::Lemon::service_full_name()) {
      return {grpc::StatusCode::NOT_FOUND, "no such service"};
    }
    response->set_status(gate_.enter() != nullptr ? Response::SERVING : Response::NOT_SERVING);
    return grpc::Status::OK;
  }

 private:
  Gate& gate_;
};

std::string joinAddress(const std::string& host, int port) {
  const bool isBareIpv6 = host.find(':') != std::string::npos && !host.starts_with('[');
  return isBareIpv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace

struct RpcServer::State {
  explicit State(Coordinator& coordinator) : service(coordinator, gate) {}

  Gate gate;
  Service service;
  Health health{gate};
  std::unique_ptr<grpc::Server> server;
};

RpcServer::RpcServer() = default;

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::start(const std::string& host, uint16_t port,
                                                            Coordinator& coordinator) {
  gpr_set_log_function([](gpr_log_func_args* line) { spdlog::debug("gRPC: {}", line->message); });
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  std::unique_ptr<RpcServer> result(new RpcServer);
  result->state_ = std::make_unique<State>(coordinator);
  grpc::ServerBuilder builder;
  int boundPort = 0;
  builder.AddListeningPort(joinAddress(host, port), grpc::InsecureServerCredentials(), &boundPort);
  // Otherwise a second server takes a port that is in use, without a word.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // A little more than the limit, so that the coordinator is the one to name it.
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes + (1 << 20));
  builder.RegisterService(&result->state_->service);
  builder.RegisterService(&result->state_->health);
  result->state_->server = builder.BuildAndStart();
  if (result->state_->server == nullptr) {
    return unavailable("cannot listen on {}: the port is in use, or the address is not this machine's",
                       joinAddress(host, port));
  }
  result->address_ = joinAddress(host, boundPort);
  return result;
}

RpcServer::~RpcServer() {
  if (state_->server == nullptr) return;
  state_->gate.close(std::chrono::seconds(5));
  // What is left is idle streams.
  state_->server->Shutdown(std::chrono::system_clock::now());
}

}  // namespace lemon

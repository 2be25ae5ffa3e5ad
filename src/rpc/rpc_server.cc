#include "rpc/rpc_server.h"

#include <grpc/health/v1/health.grpc.pb.h>
#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>
#include <lemon/api.grpc.pb.h>
#include <lemon/cluster.grpc.pb.h>
#include <spdlog/spdlog.h>

#include "base/budget.h"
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

// The client then turns to another server.
const grpc::Status kStopping(grpc::StatusCode::UNAVAILABLE, "the server is stopping");

// Failures travel in the reply, because gRPC's own status takes only short UTF-8 and would end the stream.
template <typename Reply>
void setOutcome(const absl::Status& status, Reply& reply) {
  if (status.ok()) return;
  if (absl::IsDataLoss(status) || absl::IsInternal(status)) spdlog::error("{}", messageOf(status));
  reply.Clear();
  *reply.mutable_failure() = toWire(status);
}

Budget whileConnected(const grpc::ServerContext& context) {
  return Budget([&context] { return !context.IsCancelled(); });
}

class ClientService final : public wire::Lemon::Service {
 public:
  ClientService(Coordinator* coordinator, Gate& gate) : coordinator_(coordinator), gate_(gate) {}

  grpc::Status Call(grpc::ServerContext* context, const wire::Request* request, wire::Reply* reply) override {
    const Gate::Ticket ticket = gate_.enter();
    if (ticket == nullptr) return kStopping;
    wire::Request taken = *request;
    const Budget budget = whileConnected(*context);
    setOutcome(coordinator_ != nullptr ? coordinator_->handle(taken, *reply) : wrongRole(), *reply);
    return grpc::Status::OK;
  }

  grpc::Status Session(grpc::ServerContext* context,
                       grpc::ServerReaderWriter<wire::Reply, wire::Request>* stream) override {
    for (wire::Request request; stream->Read(&request); request.Clear()) {
      const Gate::Ticket ticket = gate_.enter();
      if (ticket == nullptr) return kStopping;
      const Budget budget = whileConnected(*context);
      wire::Reply reply;
      setOutcome(coordinator_ != nullptr ? coordinator_->handle(request, reply) : wrongRole(), reply);
      if (!stream->Write(reply)) break;
    }
    return grpc::Status::OK;
  }

  grpc::Status Load(grpc::ServerContext* /*context*/,
                    grpc::ServerReaderWriter<wire::Reply, wire::WriteRequest>* stream) override {
    constexpr size_t kWritesInFlight = 4;
    struct Begun {
      Gate::Ticket ticket;
      absl::Status refusal;
      PendingWrite write;
    };
    Channel<Begun> begun(kWritesInFlight);
    const std::jthread replier([&] {
      while (auto item = begun.pop()) {
        wire::Reply reply;
        setOutcome(item->refusal.ok() ? item->write.wait() : item->refusal, reply);
        if (!stream->Write(reply) || reply.has_failure()) break;
      }
      begun.close();
    });
    std::optional<WriteSequence> sequence;
    if (coordinator_ != nullptr) sequence.emplace(coordinator_->beginLoad());
    for (wire::WriteRequest request; stream->Read(&request);) {
      Gate::Ticket ticket = gate_.enter();
      if (ticket == nullptr) break;
      absl::StatusOr<PendingWrite> write =
          sequence ? coordinator_->beginWrite(*sequence, request) : wrongRole();
      Begun item = {std::move(ticket), write.status()};
      if (write.ok()) item.write = std::move(*write);
      if (!begun.push(std::move(item)) || !write.ok()) break;
    }
    begun.close();
    return grpc::Status::OK;
  }

 private:
  static absl::Status wrongRole() {
    return unsupported("this server only holds shards: connect to a coordinator");
  }

  Coordinator* const coordinator_;
  Gate& gate_;
};

class PeerService final : public wire::RegionServer::Service {
 public:
  explicit PeerService(RegionServer& server) : server_(server) {}

  grpc::Status Session(grpc::ServerContext* context,
                       grpc::ServerReaderWriter<wire::ShardReply, wire::ShardRequest>* stream) override {
    for (wire::ShardRequest request; stream->Read(&request); request.Clear()) {
      const Budget budget = whileConnected(*context);
      const std::unique_ptr<ShardCall> call = serve(server_, std::move(request));
      for (bool hasMore = true; hasMore;) {
        absl::StatusOr<wire::ShardReply> result = call->next();
        wire::ShardReply reply = result.ok() ? std::move(*result) : wire::ShardReply();
        setOutcome(result.status(), reply);
        if (!stream->Write(reply)) return grpc::Status::OK;
        hasMore = reply.has_more();
      }
    }
    return grpc::Status::OK;
  }

  grpc::Status Replicate(grpc::ServerContext* /*context*/,
                         grpc::ServerReaderWriter<wire::ShardReply, wire::PeerMessages>* stream) override {
    for (wire::PeerMessages messages; stream->Read(&messages); messages.Clear()) server_.receive(messages);
    return grpc::Status::OK;
  }

 private:
  RegionServer& server_;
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
  explicit State(Node& node) : service(node.coordinator(), gate) {}

  Gate gate;
  ClientService service;
  std::optional<PeerService> peers;
  Health health{gate};
  std::unique_ptr<grpc::Server> server;
};

RpcServer::RpcServer() = default;

absl::StatusOr<std::unique_ptr<RpcServer>> RpcServer::start(const std::string& host, uint16_t port,
                                                            Node& node) {
  gpr_set_log_function([](gpr_log_func_args* line) { spdlog::debug("gRPC: {}", line->message); });
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();

  std::unique_ptr<RpcServer> result(new RpcServer);
  result->state_ = std::make_unique<State>(node);
  grpc::ServerBuilder builder;
  int boundPort = 0;
  builder.AddListeningPort(joinAddress(host, port), grpc::InsecureServerCredentials(), &boundPort);
  // Otherwise a second server takes a port that is in use, without a word.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // The coordinator is the one to name the limit, and a peer may send the largest entry behind some others.
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes + (8 << 20));
  builder.RegisterService(&result->state_->service);
  builder.RegisterService(&result->state_->health);
  if (!node.isStandalone() && node.regionServer() != nullptr) {
    builder.RegisterService(&result->state_->peers.emplace(*node.regionServer()));
  }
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

#include "gateway/thrift/thrift_server.h"

#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <thrift/transport/TServerSocket.h>
#include <thrift/transport/TSocket.h>

#include <array>
#include <condition_variable>
#include <list>
#include <thread>

#include "base/budget.h"
#include "base/text.h"
#include "gateway/thrift/limits.h"
#include "gateway/thrift/services.h"

namespace lemon {
namespace {

using apache::thrift::transport::TServerSocket;
using apache::thrift::transport::TSocket;

// The library listens on one address, and HBase's clients mostly look for localhost on IPv4.
std::string bindableHost(const std::string& host) {
  if (host == "localhost") return "127.0.0.1";
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

// Clients never take the files that the shards need.
size_t connectionLimit() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return thrift::kMaxConnections;
  return std::min<size_t>(thrift::kMaxConnections, files.rlim_cur / 2);
}

// Whether one of the events, or the connection's end, comes in time.
bool await(TSocket& socket, int16_t events, int millis) {
  pollfd watch = {socket.getSocketFD(), events};
  return poll(&watch, 1, millis) > 0;
}

// Closing with input unread resets the connection, and a client that is still sending would never see its
// reply.
void drain(TSocket& socket, std::chrono::milliseconds patience) {
  shutdown(socket.getSocketFD(), SHUT_WR);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  std::array<char, 64 << 10> ignored;
  while (recv(socket.getSocketFD(), ignored.data(), ignored.size(), 0) > 0) {
    if (std::chrono::steady_clock::now() > deadline) break;
  }
}

}  // namespace

class ThriftServer::State {
 public:
  // Throws TException if it cannot listen.
  State(const Options& options, Transport::Handler coordinator)
      : stallTime_(options.stallTime), listener_(bindableHost(options.host), options.port) {
    const Connection connection = Transport::connectLocally(
        [this, coordinator = std::move(coordinator)](wire::Request& request, wire::Reply& reply) {
          return isOutOfTime_ ? unavailable("the server is stopping") : coordinator(request, reply);
        });
    thrift::addHbaseTableMethods(connection, options.clusterId, methods_);
    thrift::addHbaseReadMethods(connection, options.scannerRowBytes, methods_);
    thrift::addHbaseWriteMethods(connection, methods_);
    thrift::addLemonQueryMethods(connection, methods_);
    thrift::addLemonTableMethods(connection, methods_);

    listener_.setInterruptableChildren(false);
    listener_.setKeepAlive(true);
    listener_.setRecvTimeout(static_cast<int>(stallTime_.count()));
    listener_.setSendTimeout(static_cast<int>(stallTime_.count()));
    listener_.listen();
    acceptor_ = std::thread([this] { acceptClients(); });
  }

  ~State() {
    isStopping_ = true;
    listener_.interrupt();
    acceptor_.join();
    listener_.close();

    std::unique_lock lock(mutex_);
    for (const Client& client : clients_) shutdown(client.socket->getSocketFD(), SHUT_RD);
    left_.wait_for(lock, std::chrono::seconds(5), [this] { return clients_.empty(); });
    isOutOfTime_ = true;
    for (const Client& client : clients_) shutdown(client.socket->getSocketFD(), SHUT_RDWR);
    left_.wait(lock, [this] { return clients_.empty(); });
    lock.unlock();
    if (lastToEnd_.joinable()) lastToEnd_.join();
  }

 private:
  struct Client {
    std::shared_ptr<TSocket> socket;
    std::thread thread;
  };
  using Clients = std::list<Client>;

  void acceptClients() {
    const size_t limit = connectionLimit();
    for (bool hasWarned = false; !isStopping_;) {
      try {
        admit(std::static_pointer_cast<TSocket>(listener_.accept()), limit);
        hasWarned = false;
      } catch (const std::exception& error) {
        if (isStopping_) break;
        if (!std::exchange(hasWarned, true)) spdlog::warn("cannot take a Thrift client: {}", error.what());
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
    }
  }

  void admit(std::shared_ptr<TSocket> socket, size_t limit) {
    const std::lock_guard lock(mutex_);
    if (clients_.size() >= limit)
      throw std::runtime_error(fmt::format("{} connections are the limit", limit));
    Clients one;
    one.push_back({std::move(socket)});
    one.front().thread = std::thread(&State::attend, this, one.begin());
    clients_.splice(clients_.end(), one);
  }

  // A thread that has answered calls holds the allocator's caches and scratch space, far more than its stack.
  // So when its client pauses, it hands over to a fresh one, which only waits.
  void attend(Clients::iterator client) {
    const bool hasPaused = !await(*client->socket, POLLIN, -1) || serve(client->socket);
    std::unique_lock lock(mutex_);
    // A thread cannot join itself, so each that ends joins the one before.
    std::thread previous = std::exchange(lastToEnd_, std::move(client->thread));
    try {
      if (hasPaused) client->thread = std::thread(&State::attend, this, client);
    } catch (const std::system_error& error) {
      spdlog::warn("cannot keep a Thrift client: {}", error.what());
    }
    if (!client->thread.joinable()) clients_.erase(client);
    left_.notify_one();
    lock.unlock();
    if (previous.joinable()) previous.join();
  }

  // Answers calls until the client pauses, which gives true, or the connection is over.
  bool serve(const std::shared_ptr<TSocket>& socket) const {
    constexpr int kPauseMillis = 1000;
    try {
      const auto stream = std::make_shared<thrift::CallStream>(socket);
      while (stream->awaitCall() && !isStopping_) {
        // A stop shuts the reading side, which looks like the client's leaving.
        const Budget budget([&] { return isStopping_ ? !isOutOfTime_ : !await(*socket, POLLRDHUP, 0); });
        thrift::Call::receive(stream, [this](thrift::Call& call) { methods_.answer(call); });
        if (!stream->hasUnread() && !await(*socket, POLLIN, kPauseMillis)) return true;
      }
    } catch (const thrift::RequestTooLarge&) {
      drain(*socket, stallTime_);
    } catch (const std::exception& error) {
      spdlog::debug("closing the Thrift connection of {}: {}", socket->getPeerAddress(),
                    escaped(error.what()));
    }
    return false;
  }

  const std::chrono::milliseconds stallTime_;
  std::atomic<bool> isStopping_ = false;
  std::atomic<bool> isOutOfTime_ = false;  // Ends the retries of calls in progress.
  thrift::Methods methods_;
  TServerSocket listener_;
  std::thread acceptor_;

  std::mutex mutex_;  // Guards the rest.
  std::condition_variable left_;
  Clients clients_;
  std::thread lastToEnd_;
};

ThriftServer::ThriftServer(std::unique_ptr<State> state) : state_(std::move(state)) {}

ThriftServer::~ThriftServer() = default;

absl::StatusOr<std::unique_ptr<ThriftServer>> ThriftServer::start(const Options& options,
                                                                  Transport::Handler coordinator) {
  apache::thrift::GlobalOutput.setOutputFunction([](const char* line) { spdlog::debug("Thrift: {}", line); });
  try {
    return std::unique_ptr<ThriftServer>(
        new ThriftServer(std::make_unique<State>(options, std::move(coordinator))));
  } catch (const apache::thrift::TException& error) {
    return unavailable(
        "cannot listen for Thrift on port {} of {} ({}): give another --thrift-port, or 0 to turn Thrift off",
        options.port, options.host, error.what());
  }
}

}  // namespace lemon

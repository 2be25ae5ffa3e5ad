#pragma once

#include <netinet/tcp.h>
#include <poll.h>

#include <array>
#include <atomic>
#include <list>
#include <thread>

#include "support/port.h"

namespace lemon {

// Passes connections on to a loopback port, and cuts them as a bad network would.
class Relay {
 public:
  explicit Relay(uint16_t target)
      : target_(port_.address()), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    target_.sin_port = htons(target);
    const int on = 1;
    if (setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(listener_, reinterpret_cast<const sockaddr*>(&port_.address()), sizeof(sockaddr_in)) != 0 ||
        listen(listener_, SOMAXCONN) != 0) {
      throw std::runtime_error("the relay cannot listen");
    }
    acceptor_ = std::thread([this] {
      std::list<std::jthread> connections;
      for (int client = 0; (client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
        connections.emplace_back([this, client] { pass(client); });
      }
    });
  }
  ~Relay() {
    shutdown(listener_, SHUT_RDWR);
    acceptor_.join();
    close(listener_);
  }

  uint16_t port() const { return port_.number(); }

  std::atomic<int64_t> replyBytesOfEach = INT64_MAX;  // After so many a connection is cut, and they double.
  std::atomic<int64_t> replyBytesLeft = INT64_MAX;    // After so many all are.
  std::atomic<int64_t> requestBytes = 0;
  std::atomic<int> cuts = 0;

 private:
  void pass(int client) {
    const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    const int on = 1;
    for (const int end : {client, server}) setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    std::array<pollfd, 2> ends = {{{client, POLLIN}, {server, POLLIN}}};
    std::array<char, 16'384> buffer{};
    bool isOpen = connect(server, reinterpret_cast<const sockaddr*>(&target_), sizeof target_) == 0;
    for (int64_t replyBytes = 0; isOpen && poll(ends.data(), ends.size(), -1) > 0;) {
      const bool isReply = ends[0].revents == 0;
      const ssize_t size = read(isReply ? server : client, buffer.data(), buffer.size());
      if (size <= 0) break;
      if (!isReply) {
        requestBytes += size;
      } else if ((replyBytes += size) > replyBytesOfEach) {
        replyBytesOfEach = 2 * replyBytesOfEach;
        ++cuts;
        break;
      } else if ((replyBytesLeft -= size) < 0) {
        break;
      }
      isOpen = send(isReply ? client : server, buffer.data(), size, MSG_NOSIGNAL) == size;
    }
    close(server);
    close(client);
  }

  ReservedPort port_;
  sockaddr_in target_;
  int listener_;
  std::thread acceptor_;
};

}  // namespace lemon

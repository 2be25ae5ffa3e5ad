#include "support/zookeeper.h"

#include <array>

#include "support/assertions.h"

namespace lemon {

void TestZooKeeper::start() {
  process_ = std::make_unique<Process>(
      std::vector{sourceFile("docs/examples/zookeeper.sh"), folder_.path(), std::to_string(port_.number())});
  if (!eventually([&] { return !process_->isRunning() || serves(); }) || !process_->isRunning()) {
    throw std::runtime_error("ZooKeeper did not start: " + process_->errors());
  }
}

bool TestZooKeeper::serves() const {
  const int link = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const timeval patience{.tv_sec = 1};
  setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  std::array<char, 64> answer{};
  if (connect(link, reinterpret_cast<const sockaddr*>(&port_.address()), sizeof(sockaddr_in)) == 0) {
    send(link, "srvr", 4, MSG_NOSIGNAL);
    recv(link, answer.data(), answer.size() - 1, 0);
  }
  close(link);
  return std::string_view(answer.data()).starts_with("Zookeeper version");
}

}  // namespace lemon

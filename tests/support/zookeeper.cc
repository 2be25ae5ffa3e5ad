#include "support/zookeeper.h"

#include <array>

#include "support/assertions.h"

namespace lemon {

TestZooKeeper::TestZooKeeper() {
  writeFile(folder_ / "zoo.cfg", fmt::format("dataDir={}\nclientPortAddress=127.0.0.1\nclientPort={}\n"
                                             "tickTime=200\nmaxSessionTimeout=20000\nmaxClientCnxns=0\n"
                                             "preAllocSize=1024\nadmin.enableServer=false\n",
                                             folder_ / "data", port_.number()));
  start();
}

void TestZooKeeper::start() {
  process_ = std::make_unique<Process>(
      std::vector<std::string>{"java", "-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
                               "-XX:-UsePerfData", "-cp", "/usr/share/java/zookeeper.jar",
                               "org.apache.zookeeper.server.ZooKeeperServerMain", folder_ / "zoo.cfg"});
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

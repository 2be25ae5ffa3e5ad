#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <fstream>

#include "base/text.h"
#include "coordinator/node.h"
#include "gateway/thrift/thrift_server.h"
#include "rpc/grpc_network.h"
#include "rpc/rpc_server.h"
#include "wire/convert.h"

// Gives freed memory back while the server is idle too.
extern "C" const char* const malloc_conf;  // NOLINT(readability-identifier-naming): jemalloc's name.
const char* const malloc_conf = "background_thread:true,max_background_threads:1,thp:always";

namespace lemon {
namespace {

struct Options {
  NodeOptions node = {.makeNetwork = makeGrpcNetwork};
  std::string role = "all";
  std::string advertise;
  uint32_t rebuildAfter = node.master.rebuildAfter.count();
  std::string listen = "127.0.0.1";
  uint16_t port = 7400;
  uint16_t thriftPort = 9090;
  std::string addressFile;
  size_t memory = size_t{2} << 30;
  std::string logLevel = "info";
  std::map<std::string, uint16_t> gatewayPorts;
};

void defineFlags(CLI::App& app, Options& options) {
  constexpr size_t kLeastMemory = 64 << 20;
  constexpr size_t kLeastSplitSize = 16 << 10;
  app.set_version_flag("--version", std::string(productVersion()));
  app.add_option("--data", options.node.dataFolder, "The data folder, created if need be")->type_name("DIR");
  app.add_option("--listen", options.listen, "The address to listen on")
      ->capture_default_str()
      ->type_name("HOST");
  app.add_option("--port", options.port, "The port for clients; 0 takes a free one")->capture_default_str();
  app.add_option("--thrift-port", options.thriftPort, "The port for HBase's Thrift clients; 0 turns it off")
      ->capture_default_str();
  app.add_option("--address-file", options.addressFile, "Gets HOST:PORT once the server serves")
      ->type_name("FILE");
  const auto addSize = [&](const char* name, uint64_t& size, const char* description, const char* preset) {
    app.add_option(name, size, description)
        ->transform(CLI::AsSizeValue(false).description(""))
        ->type_name("SIZE")
        ->default_str(preset);
  };
  addSize("--memory", options.memory, "For all caches and write buffers; at least 64M", "2G");
  addSize("--region-size", options.node.master.splitSizes.regionBytes, "A region splits past this", "512M");
  addSize("--shard-size", options.node.master.splitSizes.shardBytes, "A shard splits past this", "2G");
  CLI::Option* zooKeeper = app.add_option("--zookeeper", options.node.zooKeeper, "Joins the cluster there")
                               ->type_name("HOST:PORT[,...][/path]");
  app.add_option("--role", options.role, "Holds shards, takes clients, or both")
      ->check(CLI::IsMember({"all", "region", "coordinator"}))
      ->capture_default_str();
  app.add_option("--advertise", options.advertise,
                 "Where other servers reach this one, if not where it listens")
      ->type_name("HOST:PORT")
      ->needs(zooKeeper);
  app.add_option("--rebuild-after", options.rebuildAfter,
                 "How long a server may be dead before its copies are made elsewhere")
      ->type_name("SECONDS")
      ->capture_default_str();
  app.add_option("--log-level", options.logLevel)
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}))
      ->capture_default_str();
  for (const char* gateway : {"sql", "http"}) {
    app.add_option(fmt::format("--{}-port", gateway), options.gatewayPorts[gateway])->group("");
  }
  app.callback([&] {
    if (options.memory < kLeastMemory) throw CLI::ValidationError("--memory", "give at least 64M");
    const SplitSizes& sizes = options.node.master.splitSizes;
    if (std::min(sizes.regionBytes, sizes.shardBytes) < kLeastSplitSize) {
      throw CLI::ValidationError("--region-size and --shard-size", "give at least 16K");
    }
    if (options.role != "all" && options.node.zooKeeper.empty())
      throw CLI::RequiresError("--role", "--zookeeper");
    if (options.role == "coordinator") {
      options.node.dataFolder.clear();
    } else if (options.node.dataFolder.empty()) {
      throw CLI::RequiredError("--data");
    }
    const bool listensEverywhere =
        options.listen == "0.0.0.0" || options.listen == "::" || options.listen == "[::]";
    if (listensEverywhere && !options.node.zooKeeper.empty() && options.advertise.empty()) {
      throw CLI::RequiresError("--listen " + options.listen, "--advertise");
    }
    options.node.coordinates = options.role != "region";
    options.node.master.rebuildAfter = std::chrono::seconds(options.rebuildAfter);
  });
  app.footer("Example: lemond --data /var/lib/lemon --memory 8G");
}

// Blocks the signals that stop the server, in this thread and all that it starts, so that it can wait for
// one.
sigset_t prepareProcess() {
  sigset_t stopSignals;
  sigemptyset(&stopSignals);
  sigaddset(&stopSignals, SIGTERM);
  sigaddset(&stopSignals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stopSignals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  umask(S_IRWXG | S_IRWXO);
  // Every shard keeps files open, and the usual soft limit is 1,024.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  tuneGrpcForProcess();
  return stopSignals;
}

// Tries a step until ZooKeeper is there for it, or a signal says to stop.
absl::Status onceZooKeeperAnswers(const Node& node, const sigset_t& stopSignals,
                                  absl::FunctionRef<absl::Status()> step) {
  constexpr timespec kPause = {.tv_nsec = 200'000'000};
  for (bool isFirst = true;; isFirst = false) {
    absl::Status status = step();
    if (!absl::IsUnavailable(status) || node.isStandalone()) return status;
    if (isFirst) spdlog::warn("waiting for ZooKeeper: {}", messageOf(status));
    if (sigtimedwait(&stopSignals, nullptr, &kPause) > 0) return status;
  }
}

// Null if it is turned off, or the server does not coordinate.
absl::StatusOr<std::unique_ptr<ThriftServer>> startThrift(const Options& options, Node& node) {
  constexpr size_t kScannerShare = 50;
  Coordinator* const coordinator = node.coordinator();
  if (options.thriftPort == 0 || coordinator == nullptr) return nullptr;
  return ThriftServer::start({options.listen, options.thriftPort, fmt::format("{:016x}", node.clusterId()),
                              options.memory / kScannerShare},
                             [coordinator](wire::Request& request, wire::Reply& reply) {
                               return coordinator->handle(request, reply);
                             });
}

absl::Status runServer(const Options& options) {
  const sigset_t stopSignals = prepareProcess();
  spdlog::set_default_logger(spdlog::stderr_color_mt("lemond"));
  spdlog::set_level(spdlog::level::from_str(options.logLevel));
  for (const auto& [gateway, port] : options.gatewayPorts) {
    if (port != 0)
      spdlog::warn("this release has no {} gateway, so nothing listens on port {}", gateway, port);
  }

  ShardResources resources(options.memory);
  LEMON_ASSIGN_OR_RETURN(const std::unique_ptr<Node> node, Node::open(options.node, resources));
  LEMON_RETURN_IF_ERROR(onceZooKeeperAnswers(*node, stopSignals, [&] { return node->join(); }));
  LEMON_ASSIGN_OR_RETURN(std::unique_ptr<RpcServer> rpc,
                         RpcServer::start(options.listen, options.port, *node));
  LEMON_ASSIGN_OR_RETURN(std::unique_ptr<ThriftServer> thrift, startThrift(options, *node));
  const std::string address = options.advertise.empty() ? rpc->address() : options.advertise;
  LEMON_RETURN_IF_ERROR(onceZooKeeperAnswers(*node, stopSignals, [&] { return node->announce(address); }));
  if (!options.addressFile.empty() && !(std::ofstream(options.addressFile) << rpc->address() << '\n'
                                                                           << std::flush)) {
    return invalidArgument("cannot write the address file {}", options.addressFile);
  }
  spdlog::info("LemonTable {} serves on {} {}, with {} of memory", productVersion(), rpc->address(),
               node->isStandalone() ? "standalone" : "in the role " + options.role,
               formatBytes(options.memory));
  if (thrift != nullptr) spdlog::info("Thrift is on port {}", options.thriftPort);

  int received = 0;
  sigwait(&stopSignals, &received);
  spdlog::info("stopping");
  node->beginClosing();
  std::thread thriftCloser([&] { thrift.reset(); });
  rpc.reset();
  thriftCloser.join();
  LEMON_RETURN_IF_ERROR(withContext(node->flush(), "the last flush failed, and the logs keep its writes"));
  spdlog::info("stopped");
  return absl::OkStatus();
}

int run(int argc, char** argv) {
  CLI::App app("The LemonTable server.", "lemond");
  Options options;
  defineFlags(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  const absl::Status status = runServer(options);
  if (!status.ok()) spdlog::critical("{}", messageOf(status));
  return status.ok() ? 0 : 1;
}

}  // namespace
}  // namespace lemon

int main(int argc, char** argv) {
  try {
    return lemon::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "lemond: %s\n", error.what());
    return 1;
  }
}

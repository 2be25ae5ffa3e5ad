#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <fstream>

#include "base/text.h"
#include "coordinator/standalone.h"
#include "rpc/rpc_server.h"
#include "wire/convert.h"

// Gives freed memory back while the server is idle too.
extern "C" const char* const malloc_conf;  // NOLINT(readability-identifier-naming): jemalloc's name.
const char* const malloc_conf = "background_thread:true,max_background_threads:1,thp:always";

namespace lemon {
namespace {

struct Options {
  std::string data;
  std::string listen = "127.0.0.1";
  uint16_t port = 7400;
  std::string addressFile;
  size_t memory = size_t{2} << 30;
  std::string logLevel = "info";
  std::map<std::string, uint16_t> gatewayPorts;
};

void defineFlags(CLI::App& app, Options& options) {
  constexpr size_t kLeastMemory = 64 << 20;
  app.set_version_flag("--version", std::string(productVersion()));
  app.add_option("--data", options.data, "The data folder, created if need be")->required()->type_name("DIR");
  app.add_option("--listen", options.listen, "The address to listen on")
      ->capture_default_str()
      ->type_name("HOST");
  app.add_option("--port", options.port, "The port for clients; 0 takes a free one")->capture_default_str();
  app.add_option("--address-file", options.addressFile, "Gets HOST:PORT once the server serves")
      ->type_name("FILE");
  app.add_option("--memory", options.memory,
                 "For all caches and write buffers, such as 512M or 8G; at least 64M")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE")
      ->default_str("2G");
  app.add_option("--log-level", options.logLevel)
      ->check(CLI::IsMember({"debug", "info", "warn", "error"}))
      ->capture_default_str();
  for (const char* gateway : {"thrift", "sql", "http"}) {
    app.add_option(fmt::format("--{}-port", gateway), options.gatewayPorts[gateway])->group("");
  }
  app.callback([&] {
    if (options.memory < kLeastMemory) throw CLI::ValidationError("--memory", "give at least 64M");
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

  umask(S_IRWXG | S_IRWXO);
  // Every shard keeps files open, and the usual soft limit is 1,024.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  tuneGrpcForProcess();
  return stopSignals;
}

absl::Status serve(const Options& options) {
  const sigset_t stopSignals = prepareProcess();
  spdlog::set_default_logger(spdlog::stderr_color_mt("lemond"));
  spdlog::set_level(spdlog::level::from_str(options.logLevel));
  for (const auto& [gateway, port] : options.gatewayPorts) {
    if (port != 0)
      spdlog::warn("this release has no {} gateway, so nothing listens on port {}", gateway, port);
  }

  ShardResources resources(options.memory);
  LEMON_ASSIGN_OR_RETURN(const std::unique_ptr<Standalone> node, Standalone::open(options.data, resources));
  LEMON_ASSIGN_OR_RETURN(std::unique_ptr<RpcServer> rpc,
                         RpcServer::start(options.listen, options.port, node->coordinator()));
  if (!options.addressFile.empty() && !(std::ofstream(options.addressFile) << rpc->address() << '\n'
                                                                           << std::flush)) {
    return invalidArgument("cannot write the address file {}", options.addressFile);
  }
  spdlog::info("LemonTable {} serves {} on {}, with {} of memory", productVersion(), options.data,
               rpc->address(), formatBytes(options.memory));

  int received = 0;
  sigwait(&stopSignals, &received);
  spdlog::info("stopping");
  node->regionServer().beginClosing();
  rpc.reset();
  LEMON_RETURN_IF_ERROR(
      withContext(node->regionServer().flushAll(), "the last flush failed, and the logs keep its writes"));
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
  const absl::Status status = serve(options);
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

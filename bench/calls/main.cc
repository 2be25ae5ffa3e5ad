// Times one kind of data call through the C++ client or through Thrift, and prints what it measured as JSON.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <future>
#include <iostream>
#include <random>

#include "calls/operations.h"

namespace lemon::calls {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

struct Options {
  OperationOptions operation;
  std::string table;
  std::string server = "127.0.0.1:7400";
  uint16_t thriftPort = 0;
  size_t clients = 4;
  double seconds = 10;
};

struct Tally {
  size_t rows = 0;
  std::vector<double> milliseconds;  // Of each call.
};

void measure(const Options& options) {
  const Operation operation = makeOperation(options.operation);
  std::vector<std::unique_ptr<Client>> clients;
  clients.reserve(options.clients);
  for (size_t i = 0; i < options.clients; ++i) {
    clients.push_back(options.thriftPort != 0 ? connectThroughThrift(options.thriftPort, options.table)
                                              : connectNatively(options.server, options.table));
  }
  const Clock::time_point start = Clock::now();
  const auto callInTurn = [&](Client* client) {
    // Not the workload's seed, or a run would find the rows of its warm-up cached.
    Random random(std::random_device{}(), Random::Purpose::kQueries);
    Tally tally;
    for (Clock::time_point sent = Clock::now(); sent - start < Seconds(options.seconds);
         sent = Clock::now()) {
      tally.rows += operation(*client, random);
      tally.milliseconds.push_back(Seconds(Clock::now() - sent).count() * 1000);
    }
    return tally;
  };
  std::vector<std::future<Tally>> runs;
  runs.reserve(clients.size());
  for (const auto& client : clients) runs.push_back(std::async(std::launch::async, callInTurn, client.get()));

  Tally total;
  for (std::future<Tally>& run : runs) {
    const Tally tally = run.get();
    total.rows += tally.rows;
    total.milliseconds.insert(total.milliseconds.end(), tally.milliseconds.begin(), tally.milliseconds.end());
  }
  fmt::print("{{\"rows\": {}, \"seconds\": {}, \"batch_ms\": [{:.3f}]}}\n", total.rows,
             Seconds(Clock::now() - start).count(), fmt::join(total.milliseconds, ", "));
}

}  // namespace
}  // namespace lemon::calls

int main(int argc, char** argv) try {
  lemon::calls::Options options;
  CLI::App app("Repeats one kind of data call, checks the answers, and prints the time that each took.");
  app.option_defaults()->always_capture_default();
  app.add_option("operation", options.operation.name,
                 "get, multi-get, scan, put, get-cell, put-cell or filter-scan")
      ->required();
  app.add_option("table", options.table)->required();
  app.add_option("--server", options.server);
  app.add_option("--thrift-port", options.thriftPort, "Go through Thrift, on this port of loopback");
  app.add_option("--clients", options.clients)->check(CLI::PositiveNumber);
  app.add_option("--seconds", options.seconds)->check(CLI::PositiveNumber);
  app.add_option("--seed", options.operation.seed, "Of the table's events");
  app.add_option("--rows", options.operation.rows, "The number of those")->check(CLI::PositiveNumber);
  app.add_option("--columns", options.operation.columns, "Of the wide row")->check(CLI::PositiveNumber);
  app.add_option("--filters", options.operation.filterFile,
                 "Lines of a filter and its keys, with tabs between");
  CLI11_PARSE(app, argc, argv);
  lemon::calls::measure(options);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "time_calls: " << error.what() << '\n';
  return 1;
}

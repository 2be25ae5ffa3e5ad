// Sends JSON Lines files as batches of puts through the public client, and prints what it measured as JSON.

#include <fmt/format.h>
#include <lemon/lemon.h>
#include <simdjson.h>

#include <CLI/CLI.hpp>
#include <atomic>
#include <chrono>
#include <csignal>
#include <fstream>
#include <future>
#include <iostream>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;
using Batch = std::vector<lemon::Put>;

struct Options {
  std::string server = "127.0.0.1:7400";
  std::string table;
  std::string family = "d";
  std::vector<std::string> files;
  size_t batchRows = 1000;
  size_t inFlight = 4;
  double rate = 0;
  std::string startFile;
};

struct Tally {
  size_t rows = 0;
  std::vector<double> milliseconds;  // Of each batch.
};

std::atomic<bool> stopping = false;

std::vector<Batch> readBatches(const Options& options) {
  std::vector<Batch> batches;
  simdjson::dom::parser parser;
  for (const std::string& file : options.files) {
    simdjson::dom::document_stream lines = parser.load_many(file);
    for (const simdjson::dom::object line : lines) {
      lemon::Put put{std::string(line["_key"].get_string().value())};
      for (const auto [name, value] : line) {
        if (name != "_key") put.addColumn(options.family, name, value.get_string().value());
      }
      if (batches.empty() || batches.back().size() == options.batchRows) batches.emplace_back();
      batches.back().push_back(std::move(put));
    }
  }
  if (batches.empty()) throw std::runtime_error("the files hold no rows");
  return batches;
}

void send(const Options& options, const std::vector<Batch>& batches) {
  const lemon::LemonTable table(lemon::Connection(options.server), options.table);
  table.get(lemon::Get(batches[0][0].getRow()));  // Connects before the clock starts.
  if (!options.startFile.empty()) std::ofstream(options.startFile) << "started\n";

  const bool paced = options.rate > 0;
  const Seconds interval(paced ? static_cast<double>(options.batchRows) / options.rate : 0);
  std::atomic<size_t> next = 0;
  const Clock::time_point start = Clock::now();
  const auto sendInTurn = [&] {
    Tally tally;
    for (size_t turn = next++; !stopping && (paced || turn < batches.size()); turn = next++) {
      std::this_thread::sleep_until(start + interval * turn);
      const Batch& batch = batches[turn % batches.size()];
      const Clock::time_point sent = Clock::now();
      table.put(batch);
      tally.milliseconds.push_back(Seconds(Clock::now() - sent).count() * 1000);
      tally.rows += batch.size();
    }
    return tally;
  };
  std::vector<std::future<Tally>> senders(options.inFlight);
  for (auto& sender : senders) sender = std::async(std::launch::async, sendInTurn);

  Tally total;
  for (auto& sender : senders) {
    const Tally tally = sender.get();
    total.rows += tally.rows;
    total.milliseconds.insert(total.milliseconds.end(), tally.milliseconds.begin(), tally.milliseconds.end());
  }
  fmt::print("{{\"rows\": {}, \"seconds\": {}, \"batch_ms\": [{:.3f}]}}\n", total.rows,
             Seconds(Clock::now() - start).count(), fmt::join(total.milliseconds, ", "));
}

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Sends rows of string fields to a table in batches, and prints the time that each took.");
  app.option_defaults()->always_capture_default();
  app.add_option("table", options.table)->required();
  app.add_option("files", options.files, "JSON Lines, each with its _key")
      ->required()
      ->check(CLI::ExistingFile);
  app.add_option("--server", options.server);
  app.add_option("--family", options.family);
  app.add_option("--batch-rows", options.batchRows)->check(CLI::PositiveNumber);
  app.add_option("--in-flight", options.inFlight, "Batches sent at once")->check(CLI::PositiveNumber);
  app.add_option("--rate", options.rate, "Send this many rows a second, over and over, until SIGTERM")
      ->check(CLI::PositiveNumber);
  app.add_option("--start-file", options.startFile, "Gets a line when the sending begins");
  CLI11_PARSE(app, argc, argv);

  const std::vector<Batch> batches = readBatches(options);
  std::signal(SIGTERM, [](int) { stopping = true; });
  send(options, batches);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "send_updates: " << error.what() << '\n';
  return 1;
}

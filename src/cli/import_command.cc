#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <future>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/import_report.h"
#include "cli/table_shape.h"

namespace lemon {
namespace {

constexpr std::chrono::milliseconds kRedrawInterval(100);
// How long an interrupted import waits for the server's answers.
constexpr std::chrono::seconds kLongestStop(5);

std::atomic<bool> interrupted = false;

void catchInterrupts() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

std::optional<char> delimiterFrom(const Arguments& arguments) {
  const std::optional<std::string> text = arguments.text("--delimiter");
  if (!text) return std::nullopt;
  if (*text == "tab" || *text == "\\t") return '\t';
  if (text->size() == 1 && text->find_first_of("\"\r\n") == std::string::npos) return text->front();
  throw UsageError("--delimiter is `tab`, or one byte that is no quote or line end, not {}",
                   quotedBriefly(*text));
}

ImportOptions optionsFrom(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments();
  arguments.refuseTogether("--key", "--key-seed");
  return {.input = {.path = *arguments.text("FILE"),
                    .delimiter = delimiterFrom(arguments),
                    .keyColumn = arguments.text("--key"),
                    .keySeed = arguments.number("--key-seed"),
                    .fromLine = arguments.number("--from-line", 1).value_or(1)},
          .schema = schemaFrom(invocation),
          .layout = layoutFrom(invocation)};
}

// One line of a terminal's standard error that is drawn over again.
class ProgressLine {
 public:
  void draw(const ImportProgress& progress, double seconds) {
    const std::optional<size_t> width = terminalWidth(STDERR_FILENO);
    if (!width || progress.rowsSent == 0) return;
    writeMessage(fmt::format("\r{}\x1b[K", describeProgress(progress, seconds, *width - 1)));
    isDrawn_ = true;
  }

  void erase() {
    if (std::exchange(isDrawn_, false)) writeMessage("\r\x1b[K");
  }

 private:
  bool isDrawn_ = false;
};

void importFile(const Invocation& invocation) {
  using Clock = std::chrono::steady_clock;
  const ImportOptions options = optionsFrom(invocation);
  const std::string program =
      fmt::format("{} --server {}", shellQuoted(invocation.program()), shellQuoted(invocation.server()));
  const auto elapsed = [start = Clock::now()] {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };

  catchInterrupts();
  Importer importer(invocation.connection(), options, interrupted);
  std::future<absl::Status> outcome = std::async(std::launch::async, [&] { return importer.run(); });
  ProgressLine line;
  while (!interrupted && outcome.wait_for(kRedrawInterval) == std::future_status::timeout) {
    line.draw(importer.progress(), elapsed());
  }
  const bool hasEnded = outcome.wait_for(kLongestStop) == std::future_status::ready;
  line.erase();

  const ImportProgress progress = importer.progress();
  if (!hasEnded) {
    tellFailure("interrupted\n" + describeStop(options, progress, program));
    std::_Exit(1);
  }
  if (const absl::Status status = outcome.get(); !status.ok()) {
    throw std::runtime_error(
        fmt::format("{}\n{}", messageOf(status), describeStop(options, progress, program)));
  }
  writeMessage(describeSuccess(options, progress, elapsed()));
  for (const Parameter& parameter : shapeParameters()) {
    if (progress.createdTable || !invocation.arguments().has(parameter.name)) continue;
    tell("The table was there already, so {} had no effect.", parameter.name);
  }
}

}  // namespace

Command importCommand() {
  return {"import",
          "Load JSON Lines or CSV into a table, which is created if need be",
          {"lemon import people people.csv --key id --list tags",
           "zcat events.jsonl.gz | lemon import events - --shards 4"},
          std::vector<Parameter>{
              Parameter::table(),
              Parameter::positional("FILE", "JSON Lines, or CSV with a header. - is standard input"),
              {"--key", "COLUMN", "The rows' keys. By default _key, and without that they are made up"},
              {"--delimiter", "CHARACTER", "Of CSV. By default the header's comma, semicolon, tab or pipe"},
              {"--from-line", "N", "Go on from this line of the file"},
              {"--key-seed", "N", "Make up the same keys as the import that printed this number"}} +
              shapeParameters(),
          importFile};
}

}  // namespace lemon

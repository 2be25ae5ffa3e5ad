#include "cli/import_report.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/text.h"
#include "import/counted.h"

namespace lemon {
namespace {

double rowsPerSecond(const ImportProgress& progress, double seconds) {
  return static_cast<double>(progress.stored.rows) / seconds;
}

std::string describeEmptyRows(const InputPosition& stored) {
  if (stored.emptyRows == 0) return "";
  return fmt::format("Left out {} with no column to store, {}line {}.\n", counted(stored.emptyRows, "row"),
                     stored.emptyRows == 1 ? "on " : "the first on ", stored.firstEmptyLine);
}

std::string describeStored(const ImportOptions& options, const ImportProgress& progress) {
  const InputPosition& stored = progress.stored;
  std::string text = stored.rows == 0
                         ? "Stored 0 rows.\n"
                         : fmt::format("Stored {}: lines {} to {}.\n", counted(stored.rows, "row"),
                                       options.input.fromLine, stored.nextLine - 1);
  if (progress.rowsSent > stored.rows) {
    text += fmt::format("The server did not confirm the next {}, which may be stored too.\n",
                        counted(progress.rowsSent - stored.rows, "row"));
  }
  return text + describeEmptyRows(stored);
}

// The options pin the source of the keys, which the rest of the file alone might not show.
std::string resumeCommand(const ImportOptions& options, const ImportProgress& progress,
                          std::string_view program) {
  const InputOptions& input = options.input;
  std::string path = progress.fileSize ? input.path : "-";
  if (path != "-" && path.starts_with('-')) path = "./" + path;
  std::string command = fmt::format("{} import {} {}", program, options.schema.name, shellQuoted(path));
  if (input.delimiter) command += " --delimiter " + shellQuoted({&*input.delimiter, 1});
  if (progress.traits.keyColumn) command += " --key " + shellQuoted(*progress.traits.keyColumn);
  if (progress.traits.keySeed) command += fmt::format(" --key-seed {}", *progress.traits.keySeed);
  return command + fmt::format(" --from-line {}", progress.stored.nextLine);
}

}  // namespace

std::string shellQuoted(std::string_view word) {
  const auto isSafe = [](char letter) {
    return absl::ascii_isalnum(letter) ||
           std::string_view("_-./:,@%+").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, isSafe)) return std::string(word);
  return "'" + absl::StrReplaceAll({word.data(), word.size()}, {{"'", R"('\'')"}}) + "'";
}

std::string describeProgress(const ImportProgress& progress, double seconds, size_t width) {
  constexpr size_t kBarCells = 24;
  std::string text;
  if (const uint64_t size = progress.fileSize.value_or(0); size != 0) {
    const uint64_t done = std::min(progress.stored.offset, size);
    text = fmt::format("[{:<{}}] {:3}%  ", std::string(done * kBarCells / size, '#'), kBarCells,
                       done * 100 / size);
  }
  text += fmt::format("{}  {}  {:.0f} rows/s", counted(progress.stored.rows, "row"),
                      formatBytes(progress.stored.offset), rowsPerSecond(progress, seconds));
  return text.substr(0, width);
}

std::string describeSuccess(const ImportOptions& options, const ImportProgress& progress, double seconds) {
  std::string text =
      fmt::format("Imported {} into {}table {} in {:.2f} s ({:.0f} rows/s).\n",
                  counted(progress.stored.rows, "row"), progress.createdTable ? "the new " : "",
                  options.schema.name, seconds, rowsPerSecond(progress, seconds));
  text += describeEmptyRows(progress.stored);
  if (progress.traits.keySeed && !options.input.keySeed) {
    text +=
        fmt::format("The rows have no {}, so their keys were made up. --key names a key column.\n", kKeyName);
  }
  if (const std::string& name = progress.traits.strayFamilyName; !name.empty()) {
    text += fmt::format("The table has no family {}, so {} is a column of its first family.{}\n",
                        quotedBriefly(name.substr(0, name.find(':'))), quotedBriefly(name),
                        progress.createdTable ? " --family gives a new table its families." : "");
  }
  return text;
}

std::string describeStop(const ImportOptions& options, const ImportProgress& progress,
                         std::string_view program) {
  if (!progress.hasTable) return "Stored 0 rows.";
  const bool isStream = !progress.fileSize || options.input.path == "-";
  return fmt::format("{}To finish once the cause is mended, {}run:\n  {}", describeStored(options, progress),
                     isStream ? "give the same input again from its start, and " : "",
                     resumeCommand(options, progress, program));
}

}  // namespace lemon

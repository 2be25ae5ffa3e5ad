#include "import/csv_reader.h"

#include <absl/strings/ascii.h>
#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "import/counted.h"
#include "model/limits.h"

namespace lemon {
namespace {

constexpr std::string_view kDelimiters = ",;\t|";
constexpr std::string_view kTitleAdvice = "If the first line is a title, remove it";

std::string outsideQuotes(std::string_view line) {
  std::string text;
  bool quoted = false;
  for (const char letter : line) {
    quoted = quoted != (letter == '"');
    if (!quoted) text += letter;
  }
  return text;
}

// The header's commonest delimiter, or nothing if it has none.
absl::StatusOr<std::optional<char>> findDelimiter(std::string_view header) {
  std::array<std::pair<ptrdiff_t, char>, kDelimiters.size()> counts;
  std::ranges::transform(kDelimiters, counts.begin(),
                         [&](char letter) { return std::pair(std::ranges::count(header, letter), letter); });
  std::ranges::sort(counts, std::greater());
  if (counts[0].first == 0) return std::nullopt;
  if (counts[0].first != counts[1].first) return counts[0].second;
  return invalidArgument("the header could be divided by {} or by {}: say which with --delimiter",
                         quotedInFull({&counts[0].second, 1}), quotedInFull({&counts[1].second, 1}));
}

// Whether the file is typed as `a, b, c`, so that the spaces around its fields are layout.
bool isPadded(std::string_view header, char delimiter) {
  size_t at = header.find(delimiter);
  if (at == std::string_view::npos) return false;
  while (at != std::string_view::npos && header.substr(at + 1).starts_with(' ')) {
    at = header.find(delimiter, at + 1);
  }
  return at == std::string_view::npos;
}

// Cuts lines into records with libcsv.
class RecordParser {
 public:
  struct Field {
    size_t column;
    size_t start;
    size_t size;
  };

  explicit RecordParser(char delimiter) {
    csv_init(&parser_, CSV_STRICT);
    csv_set_delim(&parser_, delimiter);
    csv_set_blk_size(&parser_, size_t{64} << 10);
  }
  RecordParser(const RecordParser&) = delete;
  ~RecordParser() { csv_free(&parser_); }

  // Until this is called, spaces around a field's text or its quotes are dropped.
  void keepSpaces() {
    csv_set_space_func(&parser_, [](unsigned char) { return 0; });
  }

  // Reads the record that begins with the current line.
  absl::Status read(LineReader& lines) {
    text_.clear();
    filled_.clear();
    width_ = 0;
    ends_ = 0;
    absl::Status status = readLines(lines);
    if (!status.ok()) csv_fini(&parser_, nullptr, nullptr, nullptr);
    return status;
  }

  size_t width() const { return width_; }
  // The fields that are not empty.
  const std::vector<Field>& filled() const { return filled_; }
  std::string_view text(const Field& field) const { return {&text_[field.start], field.size}; }

 private:
  absl::Status readLines(LineReader& lines) {
    for (size_t bytes = 0; (bytes += lines.line().size() + 1) <= kMaxRequestBytes;) {
      if (!isUtf8(lines.line())) return invalidArgument("the text is not UTF-8; convert the file with iconv");
      LEMON_RETURN_IF_ERROR(feed(lines.line()));
      LEMON_RETURN_IF_ERROR(feed("\n"));
      if (ends_ == 1 && parser_.quoted == 0) return absl::OkStatus();
      if (ends_ != 0) return invalidArgument("a carriage return stands outside quotes, inside the line");
      if (!lines.next()) {
        LEMON_RETURN_IF_ERROR(lines.status());
        return invalidArgument("the quote that opens field {} is never closed", width_ + 1);
      }
    }
    return limitExceeded("the row is longer than {} MiB, the limit of a request. Is a quote not closed?",
                         kMaxRequestBytes >> 20);
  }

  absl::Status feed(std::string_view bytes) {
    while (true) {
      bytes.remove_prefix(parse(bytes));
      if (bytes.empty()) return absl::OkStatus();
      if (csv_error(&parser_) != CSV_EPARSE) return internalError("{}", csv_strerror(csv_error(&parser_)));
      if (parser_.quoted != 0) {
        return invalidArgument(
            "text follows the closing quote of field {}; inside quotes, write a quote twice", width_ + 1);
      }
      // A quote in a field that did not open with one, as in 5" disk, has only one reading.
      csv_set_opts(&parser_, 0);
      bytes.remove_prefix(parse(bytes.substr(0, 1)));
      csv_set_opts(&parser_, CSV_STRICT);
    }
  }

  size_t parse(std::string_view bytes) {
    const auto onField = [](void* data, size_t size, void* context) {
      auto& self = *static_cast<RecordParser*>(context);
      if (size != 0) {
        self.filled_.emplace_back(self.width_, self.text_.size(), size);
        self.text_.append(static_cast<const char*>(data), size);
      }
      ++self.width_;
    };
    const auto onEnd = [](int, void* context) { ++static_cast<RecordParser*>(context)->ends_; };
    return csv_parse(&parser_, bytes.data(), bytes.size(), onField, onEnd, this);
  }

  csv_parser parser_{};
  std::string text_;
  std::vector<Field> filled_;
  size_t width_ = 0;
  size_t ends_ = 0;
};

class CsvReader final : public RowReader {
 public:
  explicit CsvReader(std::optional<char> delimiter)
      : record_(delimiter.value_or(',')), delimiterIsKnown_(delimiter.has_value()) {}

  absl::Status readHeader(LineReader& lines, const InputOptions& options, bool padded) {
    LEMON_RETURN_IF_ERROR(record_.read(lines));
    if (!padded) record_.keepSpaces();
    std::set<std::string, std::less<>> seen;
    for (const RecordParser::Field& field : record_.filled()) {
      std::string name(record_.text(field));
      absl::StripAsciiWhitespace(&name);
      if (name.empty() || field.column != names_.size()) break;
      if (!seen.insert(name).second) return invalidArgument("the header has {} twice", quotedBriefly(name));
      if (name == options.keyName()) keyColumn_ = field.column;
      names_.push_back(std::move(name));
    }
    width_ = record_.width();
    if (names_.empty() || names_.size() != record_.filled().size()) return unnamedColumn();
    if (options.keyColumn && !keyColumn_) {
      return invalidArgument("the header has no key column {}; it has {}", quotedBriefly(*options.keyColumn),
                             quotedBriefly(fmt::format("{}", fmt::join(names_, ", "))));
    }
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<bool> read(LineReader& lines, std::vector<InputField>& fields) override {
    if (!delimiterIsKnown_) LEMON_RETURN_IF_ERROR(checkUndivided(lines.line()));
    LEMON_RETURN_IF_ERROR(record_.read(lines));
    if (record_.filled().empty()) return false;
    if (record_.width() != width_) {
      return invalidArgument("the row has {} and the header has {}{}", counted(record_.width(), "field"),
                             width_, adviceOnTitle());
    }
    if (record_.filled().back().column >= names_.size()) return unnamedColumn();
    hasRows_ = true;

    bool lacksKey = keyColumn_.has_value();
    for (const RecordParser::Field& field : record_.filled()) {
      fields.emplace_back(names_[field.column], record_.text(field));
      if (field.column == keyColumn_) lacksKey = false;
    }
    const auto isOwnName = [](const InputField& field) { return field.name == field.value; };
    if (fields.size() == names_.size() && names_.size() > 1 && std::ranges::all_of(fields, isOwnName)) {
      return invalidArgument("the row repeats the header");
    }
    if (lacksKey) fields.push_back({names_[*keyColumn_], ""});
    return true;
  }

  absl::Status unnamedColumn() const {
    return invalidArgument("column {} has no name in the header{}", names_.size() + 1, adviceOnTitle());
  }

  std::string adviceOnTitle() const { return hasRows_ ? "" : fmt::format(". {}", kTitleAdvice); }

  // A first line with no delimiter may be no header at all.
  absl::Status checkUndivided(std::string_view line) const {
    if (!line.starts_with('{') && outsideQuotes(line).find_first_of(kDelimiters) == std::string::npos) {
      return absl::OkStatus();
    }
    return misreadSoFar(
        "the header is the one column {}, but this line looks like several. {}; otherwise give --delimiter",
        quotedBriefly(names_.front()), kTitleAdvice);
  }

  RecordParser record_;
  const bool delimiterIsKnown_;
  std::vector<std::string> names_;
  size_t width_ = 0;  // Lines may end in delimiters, whose columns have no names and stay empty.
  std::optional<size_t> keyColumn_;
  bool hasRows_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<RowReader>> openCsvReader(LineReader& lines, const InputOptions& options) {
  const std::string header = outsideQuotes(lines.line());
  std::optional<char> delimiter = options.delimiter;
  if (!delimiter) {
    LEMON_ASSIGN_OR_RETURN(delimiter, findDelimiter(header));
  }
  auto reader = std::make_unique<CsvReader>(delimiter);
  LEMON_RETURN_IF_ERROR(reader->readHeader(lines, options, delimiter && isPadded(header, *delimiter)));
  return reader;
}

}  // namespace lemon

#include "cli/json_writer.h"

#include <absl/strings/escaping.h>

#include <algorithm>

#include "import/row_form.h"

namespace lemon {
namespace {

// Whether the byte is ASCII that stands for itself in a JSON string.
bool isPlain(char letter) {
  const auto byte = static_cast<uint8_t>(letter);
  return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

void appendEscaped(std::string& out, std::string_view text) {
  for (const char letter : text) {
    if (isPlain(letter) || static_cast<uint8_t>(letter) >= 0x80) {
      out += letter;
    } else if (letter == '"' || letter == '\\') {
      out += {'\\', letter};
    } else if (letter == '\n') {
      out += "\\n";
    } else if (letter == '\t') {
      out += "\\t";
    } else {
      out += fmt::format("\\u{:04x}", static_cast<uint8_t>(letter));
    }
  }
}

// False, with nothing appended, if the bytes are not UTF-8.
bool appendString(std::string& out, std::string_view bytes) {
  const bool plain = std::ranges::all_of(bytes, [](char letter) { return isPlain(letter); });
  if (!plain && !isUtf8(bytes)) return false;
  out += '"';
  if (plain) {
    out += bytes;
  } else {
    appendEscaped(out, bytes);
  }
  out += '"';
  return true;
}

std::string base64(std::string_view bytes) { return absl::Base64Escape({bytes.data(), bytes.size()}); }

class JsonWriter final : public RecordWriter {
 public:
  explicit JsonWriter(Output& output) : output_(output) {}

  void write(std::span<const Field> record) override {
    std::string& out = output_.buffer();
    out += '{';
    for (const Field& field : record) {
      if (&field != record.data()) out += ',';
      if (field.name.starts_with(kBase64Prefix) || !appendString(out, field.name)) {
        out += fmt::format("\"{}{}\"", kBase64Prefix, base64(field.name));
      }
      out += ':';
      if (field.isJson) {
        out += field.value;
      } else {
        appendJsonValue(out, field.value);
      }
    }
    output_.write("}\n");
  }

  void finish() override { output_.flush(); }

 private:
  Output& output_;
};

}  // namespace

void appendJsonValue(std::string& out, std::string_view bytes) {
  if (!appendString(out, bytes)) out += fmt::format(R"({{"{}":"{}"}})", kBase64Member, base64(bytes));
}

std::unique_ptr<RecordWriter> makeJsonWriter(Output& output) { return std::make_unique<JsonWriter>(output); }

}  // namespace lemon

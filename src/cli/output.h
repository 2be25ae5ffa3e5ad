#pragma once

#include <fmt/core.h>

#include <exception>
#include <optional>
#include <string>
#include <string_view>

namespace lemon {

// The reader of a pipe has had enough, as `head` does. It is no failure.
struct OutputClosed : std::exception {};

// Buffered writes to a file descriptor. A write that fails throws.
class Output {
 public:
  explicit Output(int descriptor);

  bool isTerminal() const { return width_.has_value(); }
  // In character cells. Nothing unless it is a terminal.
  std::optional<size_t> width() const { return width_; }

  // For appending in place, followed by commit().
  std::string& buffer() { return buffer_; }
  void commit();

  void write(std::string_view text) {
    buffer_ += text;
    commit();
  }
  void flush();

 private:
  int descriptor_;
  std::optional<size_t> width_;
  std::string buffer_;
};

std::optional<size_t> terminalWidth(int descriptor);

// Writes to standard error, where a failure has nobody left to tell.
void writeMessage(std::string_view text) noexcept;

template <typename... Args>
void tell(fmt::format_string<Args...> format, Args&&... args) {
  writeMessage(fmt::format(format, std::forward<Args>(args)...) + '\n');
}

void tellFailure(std::string_view message) noexcept;

}  // namespace lemon

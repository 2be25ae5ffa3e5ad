#include "cli/output.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <system_error>

namespace lemon {

Output::Output(int descriptor) : descriptor_(descriptor), width_(terminalWidth(descriptor)) {}

void Output::commit() {
  constexpr size_t kWriteBytes = size_t{64} << 10;
  if (buffer_.size() >= kWriteBytes) flush();
}

void Output::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    if (const ssize_t count = ::write(descriptor_, rest.data(), rest.size()); count >= 0) {
      rest.remove_prefix(count);
    } else if (errno == EPIPE) {
      throw OutputClosed();
    } else if (errno == EAGAIN) {
      pollfd room{.fd = descriptor_, .events = POLLOUT};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      throw std::system_error(errno, std::generic_category(), "cannot write the output");
    }
  }
  buffer_.clear();
}

std::optional<size_t> terminalWidth(int descriptor) {
  constexpr size_t kUsualWidth = 80;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col != 0 ? size.ws_col : kUsualWidth;
}

void writeMessage(std::string_view text) noexcept { std::fwrite(text.data(), 1, text.size(), stderr); }

void tellFailure(std::string_view message) noexcept {
  for (const std::string_view part : {{"lemon: "}, message, {"\n"}}) writeMessage(part);
}

}  // namespace lemon

#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace lemon::calls {

inline constexpr std::string_view kFamily = "d";

using Cells = std::vector<std::pair<std::string, std::string>>;  // Qualifier and value.

// What a read hands its rows to.
class Sink {
 public:
  virtual ~Sink() = default;

  virtual void row(std::string_view key) = 0;
  virtual void cell(std::string_view qualifier, std::string_view value) = 0;
};

// One connection's way to one table. A failure throws.
class Client {
 public:
  virtual ~Client() = default;

  // Whole rows, unless a qualifier is given.
  virtual void get(const std::vector<std::string>& keys, const std::string& qualifier, Sink& sink) = 0;
  virtual void put(const std::string& key, const Cells& cells) = 0;
  virtual void scan(const std::string& start, const std::string& filter, size_t limit, Sink& sink) = 0;
};

std::unique_ptr<Client> connectNatively(const std::string& server, const std::string& table);
// To a port on loopback.
std::unique_ptr<Client> connectThroughThrift(uint16_t port, const std::string& table);

}  // namespace lemon::calls

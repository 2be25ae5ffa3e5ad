#pragma once

#include <lemon/connection.h>

#include <cstdint>
#include <memory>
#include <string>

#include "base/status.h"

namespace lemon {

// Sends batches of packed mutations to one table, several at a time, to be applied in order.
// After a batch that the server refuses, none is applied. For one thread at a time, but for acknowledged().
class LoadStream {
 public:
  LoadStream(const Connection& connection, std::string table);
  ~LoadStream();

  // Returns once the batch is on its way. `progress` is the caller's measure of all it has sent, with this
  // batch. The first failure is final: every later call returns it.
  absl::Status send(std::string batch, uint64_t progress);

  // Waits until every batch is acknowledged.
  absl::Status drain();

  // The `progress` of the last batch that is known to be stored, with all before it, or 0. Acknowledgements
  // are collected by send() and drain().
  uint64_t acknowledged() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lemon

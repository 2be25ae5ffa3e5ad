#pragma once

#include <lemon/connection.h>
#include <lemon/mutation.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

namespace lemon {

// The fast way to write many rows: it gathers mutations into batches and keeps several on their way.
// They are applied in the order given. Safe to share across threads.
//
// The first batch that fails stops the writer: that call and every later one throw its Error.
class BufferedWriter {
 public:
  BufferedWriter(const Connection& connection, const std::string& table, size_t batchBytes = size_t{1} << 20);
  // Flushes, but cannot report a failure: call flush() first.
  ~BufferedWriter();

  // A mutation that is invalid by itself, such as one past a limit, throws at once and stops nothing.
  void mutate(const Mutation& mutation);
  void put(const Put& put) { mutate(put); }
  void remove(const Delete& deletion) { mutate(deletion); }

  // Returns when all that was given so far is on disk and visible.
  void flush();

  // How many mutations, counted from the first, are known to be stored.
  uint64_t getAcknowledged() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lemon

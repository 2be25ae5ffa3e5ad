#pragma once

#include <array>
#include <atomic>
#include <list>
#include <mutex>
#include <thread>

#include "e2e/cluster/test_cluster.h"

namespace lemon {

// Writes and reads a table at a modest rate, and checks every answer. The table has three kinds of row,
// spread over keys that begin with 00 to 99:
//
//   register  One writer gives it ascending values. A read must show at least what was acknowledged or read
//             before it began. A write that is applied twice takes it back, or changes its value's timestamp.
//   entry     Written once. A count must lie between those acknowledged and those sent.
//   flipper   Goes between s:x and s:y. Each count and each streamed query must have every one exactly once.
//
// Clients that know all coordinators must never see an error. Those tied to one may, but no wrong answer.
class Workload {
 public:
  static constexpr size_t kFlippers = 400;

  // The table has to exist.
  Workload(const Words& coordinators, std::string table);

  static std::string keyOf(std::string_view kind, uint64_t number);

  // Adds a reader that is tied to this coordinator.
  void readThrough(const std::string& coordinator);

  // Waits until each client has begun and finished a round over all shards, except those tied to other
  // coordinators than these. Throws at the first wrong answer, as does finish().
  void awaitProgress(const Words& coordinators);
  // The longest that one put has waited since the last call.
  std::chrono::duration<double> takeLongestWrite();

  // Stops the clients, and checks that the table has all that was acknowledged and passes verify().
  void finish();

 private:
  static constexpr size_t kRegistersPerWriter = 6;
  enum Writer : size_t { kSinglePuts, kBuffered, kWriters };

  struct Register {
    uint64_t least = 0;  // The highest value that was acknowledged or read.
    uint64_t lastRead = 0;
    int64_t lastReadTimestamp = 0;
  };
  struct Entries {
    std::atomic<uint64_t> sent = 0;
    std::atomic<uint64_t> acknowledged = 0;
  };
  struct Client {
    std::string name;
    std::string tiedTo;
    std::atomic<uint64_t> rounds = 0;
    std::jthread thread;
  };

  void startClient(std::string name, std::string tiedTo, std::function<void()> round);
  void report(const std::string& violation);
  void throwIfViolated();

  Put nextEntry(Writer writer);
  void acknowledge(size_t index, uint64_t value);
  void putSingly(const LemonTable& table, uint64_t value);
  void putBuffered(BufferedWriter& writer, uint64_t lastValue);

  void checkRegisters(const LemonTable& table);
  void checkCounts(const LemonTable& table);
  void checkStream(const LemonTable& table, std::chrono::milliseconds pause);
  void checkEntries(const LemonTable& table);

  const std::string table_;
  const Connection connection_;
  std::array<Entries, kWriters> entries_;

  std::mutex mutex_;  // Guards the next three.
  std::array<Register, kWriters * kRegistersPerWriter> registers_;
  std::chrono::duration<double> longestWrite_{};
  std::string violation_;  // The first.

  std::list<Client> clients_;
};

}  // namespace lemon

#pragma once

#include <bitset>
#include <mutex>
#include <string_view>
#include <thread>

#include "base/clock.h"
#include "base/hash.h"
#include "model/mutation.h"

namespace lemon {

// Stamps a shard's entries. A write is faster than a millisecond, and two puts of a cell within one would
// leave a single version, so where old versions are kept a put that follows another of its row waits for the
// next. Thread-safe.
class VersionClock {
 public:
  struct Stamp {
    int64_t time;
    // Held until the entry has its place in the log, where a later stamp before it would raise its own.
    std::unique_lock<std::mutex> turn;
  };

  // `mutations` are those whose puts each have to leave a version.
  Stamp stamp(std::string_view mutations, const WallClock& clock) {
    Rows rows;
    for (ByteReader reader(mutations); !reader.empty();) {
      const PackedMutation mutation = PackedMutation::read(reader);
      CellReader cells(mutation.cells);
      if (cells.next() && cells.cell().kind == CellKind::kValue)
        rows.set(hashBytes(mutation.key) % rows.size());
    }
    std::unique_lock lock(mutex_);
    if ((rows & rows_).any() && clock() == millisecond_) {
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      lock.lock();
    }
    if (const int64_t now = clock(); std::exchange(millisecond_, now) != now) rows_.reset();
    rows_ |= rows;
    return {millisecond_, std::move(lock)};
  }

 private:
  using Rows = std::bitset<4096>;  // By the hashes of their keys.

  std::mutex mutex_;  // Guards the rest.
  int64_t millisecond_ = 0;
  Rows rows_;
};

}  // namespace lemon

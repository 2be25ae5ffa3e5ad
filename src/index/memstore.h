#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "index/number_delta.h"

namespace lemon {

// The index's recent changes: for each posting key, a list that only grows. One thread writes while any
// number read, without locks. A reader ignores changes after its own position.
class Memstore {
 public:
  // It takes the changes after log position `base`.
  explicit Memstore(uint64_t base);
  ~Memstore();

  uint64_t base() const { return base_; }

  // A key's positions never descend. A key with no change is only made known.
  void add(std::string_view key, std::optional<Change> change) {
    const size_t start = staged_.empty() ? 0 : staged_.back().keyEnd;
    if (stagedKeys_.size() < start + key.size()) stagedKeys_.resize(2 * (start + key.size()));
    copyBytes(stagedKeys_.data() + start, key);
    staged_.emplace_back(start + key.size(), change);
  }
  // For a key of numbers, which takes nothing else.
  void add(std::string_view key, const NumberChange& change) {
    add(key, std::optional<Change>(change));
    staged_.back().ordinal = change.ordinal;
    staged_.back().isNumber = true;
  }

  // Makes what was added since the last call visible. Most keys are not in the processor's caches, and
  // this waits for many at once. It calls onNewKey(n) if the key of the n-th add(), from 0, is new here.
  void commit(absl::FunctionRef<void(size_t)> onNewKey = [](size_t) {});
  size_t uncommitted() const { return staged_.size(); }

  // Appends the key's changes from position `first` to `last`, oldest first.
  template <typename Edit>
  void read(std::string_view key, uint64_t first, uint64_t last, std::vector<Edit>& changes) const;

  // Every key that has a change so far, in no order. They live as long as the memstore.
  std::vector<std::string_view> keys() const;
  // Visits the keys of one column's values, in no order, while it says to. `prefix` is their column and kind.
  void forEachValueKey(std::string_view prefix, absl::FunctionRef<bool(std::string_view)> visit) const;
  // For a caller that reads these keys in turn, and is at `next`: asks for the memory of those that follow.
  void readAhead(std::span<const std::string_view> keys, size_t next) const;

  size_t memoryBytes() const { return bytes_.load(std::memory_order_relaxed); }

  // Says that nothing more will be added.
  void freeze() { frozen_ = true; }
  bool isFrozen() const { return frozen_; }

 private:
  struct Chunk;
  struct Node;
  struct Slot;
  struct Table;

  struct Staged {
    size_t keyEnd;
    std::optional<Change> change;
    Ordinal ordinal = 0;
    bool isNumber = false;
  };

  static Slot& findSlot(const Table& table, std::string_view key, uint64_t hash, Node*& node);
  Node& findOrInsert(std::string_view key, uint64_t hash);
  void commitSome(size_t first, size_t count, absl::FunctionRef<void(size_t)> onNewKey);
  template <typename Edit>
  void append(Node& node, Edit change);
  void link(Node& node);
  void grow();
  void* allocate(std::span<std::byte>& unused, size_t bytes);

  const uint64_t base_;
  std::atomic<const Table*> table_;
  std::atomic<size_t> bytes_ = 0;
  std::atomic<bool> frozen_ = false;

  // The writer's alone. Outgrown tables stay, since a reader may be in one.
  std::vector<std::unique_ptr<Table>> tables_;
  size_t keyCount_ = 0;
  std::vector<std::unique_ptr<std::byte[]>> arena_;
  std::span<std::byte> forNodes_;  // Apart from the chunks, so that they share cache lines and pages.
  std::span<std::byte> forChunks_;
  std::vector<Staged> staged_;
  std::vector<char> stagedKeys_;
};

}  // namespace lemon

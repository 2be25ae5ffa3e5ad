#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "index/posting_delta.h"

namespace lemon {

// The index's recent changes: for each posting key, a list that only grows. One thread writes while any
// number read, without locks. A reader ignores changes after its own position.
class Memstore {
 public:
  // It takes the changes after log position `base`.
  explicit Memstore(uint64_t base);
  ~Memstore();

  uint64_t base() const { return base_; }

  // Positions never descend. Both return whether the key is new here.
  bool add(std::string_view key, Change change);
  bool touch(std::string_view key);

  // Appends the key's changes from position `first` to `last`, oldest first.
  void read(std::string_view key, uint64_t first, uint64_t last, std::vector<Change>& changes) const;

  // Every key so far, in no order. They live as long as the memstore.
  std::vector<std::string_view> keys() const;

  size_t memoryBytes() const { return bytes_.load(std::memory_order_relaxed); }

  // Says that nothing more will be added.
  void freeze() { frozen_ = true; }
  bool isFrozen() const { return frozen_; }

 private:
  struct Chunk;
  struct Node;
  struct Slot;
  struct Table;

  static Slot& findSlot(const Table& table, std::string_view key, uint64_t hash, Node*& node);
  Node& findOrInsert(std::string_view key, bool& isNew);
  void grow();
  void* allocate(size_t bytes);

  const uint64_t base_;
  std::atomic<const Table*> table_;
  std::atomic<size_t> bytes_ = 0;
  std::atomic<bool> frozen_ = false;

  // The writer's alone. Outgrown tables stay, since a reader may be in one.
  std::vector<std::unique_ptr<Table>> tables_;
  size_t keyCount_ = 0;
  std::vector<std::unique_ptr<std::byte[]>> arena_;
  std::span<std::byte> unused_;
};

}  // namespace lemon

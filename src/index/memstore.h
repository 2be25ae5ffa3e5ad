#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "index/keys.h"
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

  // A key's list.
  struct Node;

  // A key's positions never descend.
  void add(std::string_view key, Change change) { stage(copyBytes(roomFor(key.size()), key), change); }
  // For a key of numbers, which takes nothing else.
  void add(std::string_view key, const NumberChange& change) {
    add(key, Change(change));
    staged_.back().ordinal = change.ordinal;
    staged_.back().isNumber = true;
  }
  // Builds the key of a column's term in place, and returns it, valid until the next call.
  std::string_view add(std::string_view column, TermKind kind, std::string_view value, Change change) {
    char* key = roomFor(column.size() + kLongestTerm);
    const char* end = writeTerm(copyBytes(key, column), kind, value);
    stage(end, change);
    return {key, end};
  }

  // Makes what was added since the last call visible. Most keys are not in the processor's caches, and
  // this waits for many at once.
  void commit();

  // For a key that changes often: its list, which lives as long as the memstore, and whether that is new.
  std::pair<Node*, bool> listOf(std::string_view key);
  // Visible at once, so nothing uncommitted may be of the same key.
  void addTo(Node& list, Change change);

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
  struct Slot;
  struct Table;

  struct Staged {
    size_t keyEnd;
    Change change;
    Ordinal ordinal = 0;
    bool isNumber = false;
  };

  char* roomFor(size_t bytes) {
    if (stagedKeys_.size() < stagedBytes_ + bytes) stagedKeys_.resize(2 * (stagedBytes_ + bytes));
    return stagedKeys_.data() + stagedBytes_;
  }
  void stage(const char* keyEnd, Change change) {
    staged_.emplace_back(stagedBytes_ = keyEnd - stagedKeys_.data(), change);
  }

  static Slot& findSlot(const Table& table, std::string_view key, uint64_t hash, Node*& node);
  Node& findOrInsert(std::string_view key, uint64_t hash);
  void commitSome(size_t first, size_t count);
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
  size_t stagedBytes_ = 0;
};

}  // namespace lemon

#include "index/memstore.h"

#include <algorithm>

#include "base/hash.h"

namespace lemon {

// A piece of a key's list. Its changes follow it in memory.
struct Memstore::Chunk {
  const Chunk* older;
  uint32_t capacity;
  std::atomic<uint32_t> size;  // At least 1.

  Change* changes() { return reinterpret_cast<Change*>(this + 1); }
  std::span<const Change> filled() const {
    return {reinterpret_cast<const Change*>(this + 1), size.load(std::memory_order_acquire)};
  }
};

// The key's bytes follow it in memory.
struct Memstore::Node {
  std::atomic<Chunk*> newest;
  size_t keySize;

  std::string_view key() const { return {reinterpret_cast<const char*>(this + 1), keySize}; }
};

struct Memstore::Slot {
  std::atomic<Node*> node;
  uint64_t hash;  // Written before the node.
};

// Open addressing, at most half full.
struct Memstore::Table {
  explicit Table(size_t size) : mask(size - 1), slots(std::make_unique<Slot[]>(size)) {}

  const size_t mask;
  const std::unique_ptr<Slot[]> slots;
};

Memstore::Memstore(uint64_t base) : base_(base) {
  table_ = tables_.emplace_back(std::make_unique<Table>(16)).get();
}

Memstore::~Memstore() = default;

Memstore::Slot& Memstore::findSlot(const Table& table, std::string_view key, uint64_t hash, Node*& node) {
  for (size_t i = hash;; ++i) {
    Slot& slot = table.slots[i & table.mask];
    node = slot.node.load(std::memory_order_acquire);
    if (node == nullptr || (slot.hash == hash && node->key() == key)) return slot;
  }
}

Memstore::Node& Memstore::findOrInsert(std::string_view key, bool& isNew) {
  const uint64_t hash = hashBytes(key);
  Node* node = nullptr;
  Slot& slot = findSlot(*tables_.back(), key, hash, node);
  isNew = node == nullptr;
  if (!isNew) return *node;

  node = new (allocate(sizeof(Node) + key.size())) Node{nullptr, key.size()};
  copyBytes(reinterpret_cast<char*>(node + 1), key);
  slot.hash = hash;
  slot.node.store(node, std::memory_order_release);
  if (++keyCount_ * 2 > tables_.back()->mask) grow();
  return *node;
}

void Memstore::grow() {
  const Table& old = *tables_.back();
  auto table = std::make_unique<Table>(4 * (old.mask + 1));
  for (const Slot& slot : std::span(old.slots.get(), old.mask + 1)) {
    Node* node = slot.node.load(std::memory_order_relaxed);
    if (node == nullptr) continue;
    size_t i = slot.hash;
    while (table->slots[i & table->mask].node.load(std::memory_order_relaxed) != nullptr) ++i;
    table->slots[i & table->mask].hash = slot.hash;
    table->slots[i & table->mask].node.store(node, std::memory_order_relaxed);
  }
  bytes_ += (table->mask + 1) * sizeof(Slot);
  table_.store(tables_.emplace_back(std::move(table)).get(), std::memory_order_release);
}

void* Memstore::allocate(size_t bytes) {
  bytes = (bytes + alignof(Chunk) - 1) / alignof(Chunk) * alignof(Chunk);
  if (bytes > unused_.size()) {
    const size_t size = std::clamp<size_t>(std::bit_floor(memoryBytes() / 8), 8 << 10, 1 << 20);
    unused_ = {arena_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(size)).get(), size};
    bytes_ += size;
  }
  return std::exchange(unused_, unused_.subspan(bytes)).data();
}

bool Memstore::touch(std::string_view key) {
  bool isNew = false;
  findOrInsert(key, isNew);
  return isNew;
}

bool Memstore::add(std::string_view key, Change change) {
  constexpr uint32_t kLargestChunk = 254;
  bool isNew = false;
  Node& node = findOrInsert(key, isNew);
  Chunk* chunk = node.newest.load(std::memory_order_relaxed);
  const uint32_t size = chunk == nullptr ? 0 : chunk->size.load(std::memory_order_relaxed);
  if (chunk != nullptr && size < chunk->capacity) {
    chunk->changes()[size] = change;
    chunk->size.store(size + 1, std::memory_order_release);
  } else {
    const uint32_t capacity = std::min(2 * size + 2, kLargestChunk);
    chunk = new (allocate(sizeof(Chunk) + capacity * sizeof(Change))) Chunk{chunk, capacity, 1};
    chunk->changes()[0] = change;
    node.newest.store(chunk, std::memory_order_release);
  }
  return isNew;
}

void Memstore::read(std::string_view key, uint64_t first, uint64_t last, std::vector<Change>& changes) const {
  Node* node = nullptr;
  findSlot(*table_.load(std::memory_order_acquire), key, hashBytes(key), node);
  if (node == nullptr) return;
  const auto start = static_cast<ptrdiff_t>(changes.size());
  // The list is walked from its newest end, so a reader that is nearly up to date pays little.
  bool done = false;
  for (const Chunk* chunk = node->newest.load(std::memory_order_acquire); chunk != nullptr && !done;
       chunk = chunk->older) {
    const std::span<const Change> filled = chunk->filled();
    for (auto change = filled.rbegin(); change != filled.rend() && !done; ++change) {
      done = change->position() < first;
      if (!done && change->position() <= last) changes.push_back(*change);
    }
  }
  std::reverse(changes.begin() + start, changes.end());
}

std::vector<std::string_view> Memstore::keys() const {
  const Table& table = *table_.load(std::memory_order_acquire);
  std::vector<std::string_view> keys;
  for (const Slot& slot : std::span(table.slots.get(), table.mask + 1)) {
    if (const Node* node = slot.node.load(std::memory_order_acquire)) keys.push_back(node->key());
  }
  return keys;
}

}  // namespace lemon

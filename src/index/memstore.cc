#include "index/memstore.h"

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <ranges>

#include "base/hash.h"
#include "base/short_bytes.h"

namespace lemon {

namespace {

constexpr size_t kKeysAtOnce = 192;
// No budget counts the staging buffers, so they are kept only while they are small.
constexpr size_t kMostStagingBytes = 256 << 10;

// The key that heads a column's chain of values, or of unsliced values. No term has either.
std::string_view chainOf(std::string_view column, TermKind kind) {
  return kind == TermKind::kValue ? column : column.substr(kPostingPrefix.size());
}

}  // namespace

// A piece of a key's list. Its changes follow it in memory.
struct Memstore::Chunk {
  const Chunk* older;
  size_t first;  // The number of changes in the older chunks.
};

// The key's bytes follow it in memory. It holds all that an append reads.
struct Memstore::Node {
  std::atomic<const Chunk*> newest;
  std::byte* next;
  std::atomic<const Node*> sibling;  // Chains the values of a column, from the node of the column itself.
  std::atomic<uint32_t> count;       // Written after the change and its chunk.
  uint16_t room;                     // At `next`.
  uint16_t keySize;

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

inline Memstore::Slot& Memstore::findSlot(const Table& table, std::string_view key, uint64_t hash,
                                          Node*& node) {
  for (size_t i = hash;; ++i) {
    Slot& slot = table.slots[i & table.mask];
    node = slot.node.load(std::memory_order_acquire);
    if (node == nullptr || (slot.hash == hash && equalBytes(node->key(), key))) return slot;
  }
}

inline Memstore::Node& Memstore::findOrInsert(std::string_view key, uint64_t hash) {
  Node* node = nullptr;
  Slot& slot = findSlot(*tables_.back(), key, hash, node);
  if (node != nullptr) [[likely]] {
    return *node;
  }
  node =
      new (allocate(forNodes_, sizeof(Node) + key.size())) Node{.keySize = static_cast<uint16_t>(key.size())};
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

void* Memstore::allocate(std::span<std::byte>& unused, size_t bytes) {
  bytes = (bytes + alignof(Chunk) - 1) / alignof(Chunk) * alignof(Chunk);
  if (bytes > unused.size()) {
    const size_t size = std::clamp<size_t>(std::bit_floor(memoryBytes() / 16), 8 << 10, 2 << 20);
    unused = {arena_.emplace_back(std::make_unique_for_overwrite<std::byte[]>(size)).get(), size};
    bytes_ += size;
  }
  return std::exchange(unused, unused.subspan(bytes)).data();
}

template <typename Edit>
inline void Memstore::append(Node& node, Edit change) {
  constexpr uint32_t kLargestChunk = (4096 - sizeof(Chunk)) / sizeof(Edit);
  const uint32_t count = node.count.load(std::memory_order_relaxed);
  if (node.room == 0) [[unlikely]] {
    node.room = std::min(count + 2, kLargestChunk);
    auto* chunk = new (allocate(forChunks_, sizeof(Chunk) + node.room * sizeof(Edit)))
        Chunk{node.newest.load(std::memory_order_relaxed), count};
    node.next = reinterpret_cast<std::byte*>(chunk + 1);
    node.newest.store(chunk, std::memory_order_release);
  }
  new (node.next) Edit(change);
  node.next += sizeof(Edit);
  --node.room;
  node.count.store(count + 1, std::memory_order_release);
}

void Memstore::link(Node& node) {
  const std::optional<ParsedKey> key = ParsedKey::of(node.key());
  if (!key || (key->kind != TermKind::kValue && key->kind != TermKind::kUnsliced)) return;
  const std::string_view chain = chainOf(key->column, key->kind);
  Node& head = findOrInsert(chain, hashBytes(chain));
  node.sibling.store(head.sibling.load(std::memory_order_relaxed), std::memory_order_relaxed);
  head.sibling.store(&node, std::memory_order_release);
}

void Memstore::forEachValueKey(std::string_view prefix,
                               absl::FunctionRef<bool(std::string_view)> visit) const {
  const std::string_view chain =
      chainOf(prefix.substr(0, prefix.size() - 1), static_cast<TermKind>(prefix.back()));
  Node* head = nullptr;
  findSlot(*table_.load(std::memory_order_acquire), chain, hashBytes(chain), head);
  if (head == nullptr) return;
  const Node* node = head->sibling.load(std::memory_order_acquire);
  while (node != nullptr && visit(node->key())) node = node->sibling.load(std::memory_order_relaxed);
}

std::pair<Memstore::Node*, bool> Memstore::listOf(std::string_view key) {
  const size_t keysBefore = keyCount_;
  Node& node = findOrInsert(key, hashBytes(key));
  return {&node, keyCount_ != keysBefore};
}

void Memstore::addTo(Node& list, Change change) {
  constexpr size_t kCacheLine = 64;
  append(list, change);
  if (list.room * sizeof change > kCacheLine) __builtin_prefetch(list.next + kCacheLine, 1);
}

void Memstore::commit() {
  for (size_t first = 0; first < staged_.size(); first += kKeysAtOnce) {
    commitSome(first, std::min(kKeysAtOnce, staged_.size() - first));
  }
  staged_.clear();
  stagedBytes_ = 0;
  if (staged_.capacity() * sizeof(Staged) + stagedKeys_.capacity() > kMostStagingBytes) {
    staged_ = std::vector<Staged>();
    stagedKeys_ = std::vector<char>();
  }
}

// Each pass asks for the memory that the next one reads.
[[gnu::flatten]] void Memstore::commitSome(size_t first, size_t count) {
  const Staged* staged = staged_.data() + first;
  const size_t firstStart = first == 0 ? 0 : staged_[first - 1].keyEnd;
  const auto key = [&](size_t i) {
    return std::string_view(stagedKeys_.data() + (i == 0 ? firstStart : staged[i - 1].keyEnd),
                            stagedKeys_.data() + staged[i].keyEnd);
  };
  std::array<uint64_t, kKeysAtOnce> hashes;
  std::array<Node*, kKeysAtOnce> nodes;
  const Table& table = *tables_.back();
  for (size_t i = 0; i < count; ++i) {
    hashes[i] = hashBytes(key(i));
    __builtin_prefetch(&table.slots[hashes[i] & table.mask]);
  }
  for (size_t i = 0; i < count; ++i) {
    if (const Node* likely = table.slots[hashes[i] & table.mask].node.load(std::memory_order_relaxed)) {
      __builtin_prefetch(likely);
      __builtin_prefetch(reinterpret_cast<const char*>(likely + 1) + key(i).size());
    }
  }
  for (size_t i = 0; i < count; ++i) {
    const size_t keysBefore = keyCount_;
    nodes[i] = &findOrInsert(key(i), hashes[i]);
    __builtin_prefetch(nodes[i]->next, 1);
    if (keyCount_ != keysBefore) link(*nodes[i]);
  }
  for (size_t i = 0; i < count; ++i) {
    if (staged[i].isNumber) {
      append(*nodes[i], NumberChange{staged[i].change, staged[i].ordinal});
    } else {
      append(*nodes[i], staged[i].change);
    }
  }
}

template <typename Edit>
void Memstore::read(std::string_view key, uint64_t first, uint64_t last, std::vector<Edit>& changes) const {
  Node* node = nullptr;
  findSlot(*table_.load(std::memory_order_acquire), key, hashBytes(key), node);
  if (node == nullptr) return;
  // The list is walked from its newest end, so a reader that is nearly up to date pays little.
  absl::InlinedVector<std::span<const Edit>, 16> pieces;
  size_t end = node->count.load(std::memory_order_acquire);
  for (const Chunk* chunk = node->newest.load(std::memory_order_acquire); end > 0; chunk = chunk->older) {
    if (chunk->first >= end) continue;
    const std::span<const Edit> filled(reinterpret_cast<const Edit*>(chunk + 1), end - chunk->first);
    if (filled.back().position() < first) break;
    pieces.push_back(filled);
    end = chunk->first;
  }
  for (std::span<const Edit> piece : std::views::reverse(pieces)) {
    if (piece.front().position() < first)
      piece = {std::ranges::lower_bound(piece, first, {}, &Change::position), piece.end()};
    if (piece.back().position() > last)
      piece = {piece.begin(), std::ranges::upper_bound(piece, last, {}, &Change::position)};
    changes.insert(changes.end(), piece.begin(), piece.end());
  }
}

template void Memstore::read(std::string_view, uint64_t, uint64_t, std::vector<Change>&) const;
template void Memstore::read(std::string_view, uint64_t, uint64_t, std::vector<NumberChange>&) const;

// Each step reads what the one before has asked for: the key, its slot, and its changes.
void Memstore::readAhead(std::span<const std::string_view> keys, size_t next) const {
  constexpr size_t kStep = 4;
  if (next + 3 * kStep >= keys.size()) return;
  const std::string_view far = keys[next + 3 * kStep];
  __builtin_prefetch(far.data() - sizeof(Node));
  __builtin_prefetch(far.data() + far.size());
  const Table& table = *table_.load(std::memory_order_acquire);
  __builtin_prefetch(&table.slots[hashBytes(keys[next + 2 * kStep]) & table.mask]);
  Node* node = nullptr;
  findSlot(table, keys[next + kStep], hashBytes(keys[next + kStep]), node);
  if (node != nullptr) __builtin_prefetch(node->newest.load(std::memory_order_relaxed));
}

std::vector<std::string_view> Memstore::keys() const {
  const Table& table = *table_.load(std::memory_order_acquire);
  std::vector<std::string_view> keys;
  for (const Slot& slot : std::span(table.slots.get(), table.mask + 1)) {
    const Node* node = slot.node.load(std::memory_order_acquire);
    if (node != nullptr && node->count.load(std::memory_order_relaxed) > 0) keys.push_back(node->key());
  }
  return keys;
}

}  // namespace lemon

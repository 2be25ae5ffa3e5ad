#include <rocksdb/db.h>

#include "base/coding.h"
#include "metadata/listener.h"
#include "metadata/metadata_store.h"
#include "metadata/write_rules.h"
#include "region/rocks.h"
#include "region/store_options.h"

namespace lemon {
namespace {

// A record is stored under its path, as its version and then its value. This key, which is no path, has the
// last version given.
constexpr std::string_view kLastVersionKey = "version";

std::string encode(const Record& record) {
  std::string bytes;
  appendFixed<uint64_t>(bytes, record.version);
  return bytes + record.value;
}

// Reads come from memory.
class LocalStore : public MetadataStore {
 public:
  explicit LocalStore(rocksdb::DB* db) : db_(db) { synced_.sync = true; }

  absl::Status load() {
    const std::unique_ptr<rocksdb::Iterator> iterator(db_->NewIterator({}));
    for (iterator->SeekToFirst(); iterator->Valid(); iterator->Next()) {
      const std::string path = iterator->key().ToString();
      ByteReader reader(iterator->value().ToStringView());
      const auto version = static_cast<int64_t>(reader.fixed<uint64_t>());
      if (!reader.ok()) return dataLoss("the record {} is damaged", path);
      lastVersion_ = std::max(lastVersion_, version);
      if (path != kLastVersionKey) entries_[path].record = {std::string(reader.rest()), version};
    }
    return fromRocks(iterator->status());
  }

  absl::StatusOr<std::optional<Record>> get(const std::string& path) override {
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.find(path);
    if (entry == entries_.end()) return std::nullopt;
    return entry->second.record;
  }

  absl::StatusOr<std::map<std::string, Record>> list(const std::string& folder) override {
    const std::string prefix = folder + "/";
    std::map<std::string, Record> records;
    const std::lock_guard lock(mutex_);
    for (auto entry = entries_.lower_bound(prefix);
         entry != entries_.end() && entry->first.starts_with(prefix); ++entry) {
      records[entry->first.substr(prefix.size())] = entry->second.record;
    }
    return records;
  }

  absl::Status write(const std::string& path, const std::optional<Record>& expected,
                     const std::optional<std::string>& value) override {
    if (value) LEMON_RETURN_IF_ERROR(checkRecordSize(path, *value));
    std::unique_lock lock(mutex_);
    const auto entry = entries_.find(path);
    const bool exists = entry != entries_.end();
    LEMON_RETURN_IF_ERROR(
        checkUnchanged(path, expected, exists ? std::optional(entry->second.record.version) : std::nullopt));
    if (!exists && !value) return absl::OkStatus();

    const Record record{value.value_or(""), ++lastVersion_};
    if (!exists || !entry->second.isHeld) {
      rocksdb::WriteBatch batch;
      batch.Put(kLastVersionKey, encode({"", record.version}));
      LEMON_RETURN_IF_ERROR(fromRocks(value ? batch.Put(path, encode(record)) : batch.Delete(path)));
      LEMON_RETURN_IF_ERROR(fromRocks(db_->Write(synced_, &batch)));
    }
    if (value) {
      entries_[path].record = record;
    } else {
      entries_.erase(entry);
    }
    announce(lock);
    return absl::OkStatus();
  }

  absl::StatusOr<bool> hold(const std::string& path, const std::string& value, bool takeOver) override {
    LEMON_RETURN_IF_ERROR(checkRecordSize(path, value));
    std::unique_lock lock(mutex_);
    if (const auto entry = entries_.find(path); entry != entries_.end()) {
      if (!entry->second.isHeld) {
        if (!takeOver) return false;
        LEMON_RETURN_IF_ERROR(fromRocks(db_->Delete(synced_, path)));
      } else if (entry->second.record.value == value) {
        return true;
      }
    }
    entries_[path] = {.record = {value, ++lastVersion_}, .isHeld = true};
    announce(lock);
    return true;
  }

  absl::Status release(const std::string& path) override {
    std::unique_lock lock(mutex_);
    if (const auto entry = entries_.find(path); entry != entries_.end() && entry->second.isHeld) {
      entries_.erase(entry);
      announce(lock);
    }
    return absl::OkStatus();
  }

  void setListener(std::function<void()> listener) override { listener_.set(std::move(listener)); }

 private:
  struct Entry {
    Record record;
    bool isHeld = false;
  };

  void announce(std::unique_lock<std::mutex>& lock) {
    lock.unlock();
    listener_.notify();
  }

  const std::unique_ptr<rocksdb::DB> db_;
  rocksdb::WriteOptions synced_;
  Listener listener_;

  std::mutex mutex_;  // Guards the rest.
  std::map<std::string, Entry> entries_;
  int64_t lastVersion_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<MetadataStore>> openLocalMetadata(rocksdb::Env& env, const std::string& folder,
                                                                 bool create) {
  rocksdb::Options options(databaseOptions(&env), {});
  options.create_if_missing = create;
  options.write_buffer_size = 1 << 20;
  // The default would pass over damage in the middle, and forget the tables made since.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  rocksdb::DB* db = nullptr;
  LEMON_RETURN_IF_ERROR(withContext(fromRocks(rocksdb::DB::Open(options, folder, &db)), folder));
  auto store = std::make_unique<LocalStore>(db);
  LEMON_RETURN_IF_ERROR(withContext(store->load(), folder));
  return store;
}

}  // namespace lemon

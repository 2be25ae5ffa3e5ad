#include <rocksdb/db.h>

#include "metadata/metadata_store.h"
#include "region/rocks.h"
#include "region/store_options.h"

namespace lemon {
namespace {

class LocalStore : public MetadataStore {
 public:
  explicit LocalStore(rocksdb::DB* db) : db_(db) { synced_.sync = true; }

  absl::StatusOr<std::map<std::string, std::string>> list(const std::string& prefix) override {
    std::map<std::string, std::string> records;
    const std::unique_ptr<rocksdb::Iterator> iterator(db_->NewIterator({}));
    for (iterator->Seek(prefix); iterator->Valid() && iterator->key().starts_with(prefix); iterator->Next()) {
      records[iterator->key().ToString().substr(prefix.size())] = iterator->value().ToString();
    }
    LEMON_RETURN_IF_ERROR(fromRocks(iterator->status()));
    return records;
  }

  absl::Status put(const std::string& name, const std::string& value) override {
    return fromRocks(db_->Put(synced_, name, value));
  }

  absl::Status remove(const std::string& name) override { return fromRocks(db_->Delete(synced_, name)); }

 private:
  const std::unique_ptr<rocksdb::DB> db_;
  rocksdb::WriteOptions synced_;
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
  return std::make_unique<LocalStore>(db);
}

}  // namespace lemon

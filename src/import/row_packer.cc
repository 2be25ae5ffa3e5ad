#include "import/row_packer.h"

#include "base/coding.h"
#include "base/hash.h"
#include "base/random.h"
#include "base/text.h"
#include "model/layout.h"

namespace lemon {

RowPacker::RowPacker(const InputOptions& options, std::vector<std::string> families)
    : keyName_(options.keyName()),
      keyColumn_(options.keyColumn),
      keySeed_(options.keySeed),
      columns_(std::move(families)) {}

absl::StatusOr<bool> RowPacker::pack(const InputRow& row, std::string& batch) {
  const bool keyIsCell = keyName_ != kKeyName;
  const InputField* keyField = nullptr;
  bool hasValue = false;
  bool hasNull = false;
  columns_.beginRow();
  for (const InputField& field : row.fields) {
    const bool isKey = field.name == keyName_;
    const bool isCell = !isKey || keyIsCell;
    if (isCell ? !columns_.add(field) : keyField != nullptr) {
      return invalidArgument("the row has {} twice", quotedBriefly(field.name));
    }
    if (isKey) keyField = &field;
    hasValue |= isCell && !field.isNull;
    hasNull |= field.isNull;
  }

  if (!keyColumn_ && !keySeed_) LEMON_RETURN_IF_ERROR(chooseKeySource(row, keyField != nullptr));
  LEMON_ASSIGN_OR_RETURN(const std::string_view key, keyOf(keyField, row.line));
  // A row under a made-up key is new, so it has no cell to delete.
  if (!hasValue && (!hasNull || keySeed_)) return false;
  columns_.finishRow(builder_);
  LEMON_RETURN_IF_ERROR(builder_.finish(key, false, batch));
  return true;
}

absl::Status RowPacker::chooseKeySource(const InputRow& firstRow, bool hasKey) {
  if (hasKey) {
    keyColumn_ = keyName_;
    return absl::OkStatus();
  }
  for (const InputField& field : firstRow.fields) {
    // An object under _key, as in {"_key": {"$oid": "..."}}, arrives as dotted names.
    if (foldCase(field.name.substr(0, field.name.find('.'))) != kKeyName) continue;
    return invalidArgument("the row has {0}, not {1}: if that is its key, give --key {0}",
                           quotedBriefly(field.name), quotedBriefly(kKeyName));
  }
  keySeed_ = randomNumber();
  firstKeylessLine_ = firstRow.line;
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> RowPacker::keyOf(const InputField* field, uint64_t line) {
  if (keySeed_) {
    if (field == nullptr) return makeUpKey(line);
    if (firstKeylessLine_ == 0) {
      return invalidArgument("the row has {}, but --key-seed is for rows with no key",
                             quotedBriefly(keyName_));
    }
    return misreadSoFar("the row has {}, but line {} lacks it: all rows need a key, or none",
                        quotedBriefly(keyName_), firstKeylessLine_);
  }
  if (field == nullptr) return invalidArgument("the row lacks its key, {}", quotedBriefly(keyName_));
  if (field->isNull || field->value.empty()) {
    return invalidArgument("the row's key, {}, is {}", quotedBriefly(keyName_),
                           field->isNull ? "null" : "empty");
  }
  return field->value;
}

// 119 bits, in the letters and digits that a table's default split keys divide evenly.
std::string_view RowPacker::makeUpKey(uint64_t line) {
  std::array<char, 2 * sizeof(uint64_t)> source{};
  writeFixed(source.data(), *keySeed_);
  writeFixed(source.data() + sizeof(uint64_t), line);
  XXH128_hash_t hash = XXH3_128bits(source.data(), source.size());
  for (size_t i = 0; i < madeUpKey_.size(); ++i) {
    uint64_t& half = i % 2 == 0 ? hash.low64 : hash.high64;
    madeUpKey_[i] = kKeyAlphabet[half % kKeyAlphabet.size()];
    half /= kKeyAlphabet.size();
  }
  return {madeUpKey_.data(), madeUpKey_.size()};
}

}  // namespace lemon

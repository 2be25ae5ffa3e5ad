#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "import/column_order.h"
#include "import/row_reader.h"
#include "model/mutation.h"

namespace lemon {

// Gives each row of a file its key, and packs it as a mutation.
class RowPacker {
 public:
  RowPacker(const InputOptions& options, std::vector<std::string> families);

  // Appends the row to `batch`. False, with nothing appended, if the row has nothing to store.
  absl::StatusOr<bool> pack(const InputRow& row, std::string& batch);

  // At most one of these is set: by the options, or else by whether the first row has `_key`.
  const std::optional<std::string>& keyColumn() const { return keyColumn_; }
  std::optional<uint64_t> keySeed() const { return keySeed_; }

  const std::string& strayFamilyName() const { return columns_.strayFamilyName(); }

 private:
  absl::Status chooseKeySource(const InputRow& firstRow, bool hasKey);
  // `field` is the row's key field, or null.
  absl::StatusOr<std::string_view> keyOf(const InputField* field, uint64_t line);
  std::string_view makeUpKey(uint64_t line);

  const std::string keyName_;
  std::optional<std::string> keyColumn_;
  std::optional<uint64_t> keySeed_;
  uint64_t firstKeylessLine_ = 0;  // If that row is why keys are made up.
  std::array<char, 20> madeUpKey_{};
  ColumnOrder columns_;
  MutationBuilder builder_;
};

}  // namespace lemon

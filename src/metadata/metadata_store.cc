#include "metadata/metadata_store.h"

#include <thread>

namespace lemon {
namespace {

constexpr std::chrono::seconds kReadBackFor(4);
constexpr std::chrono::milliseconds kReadBackPause(100);

}  // namespace

absl::Status updateRecord(MetadataStore& store, const std::string& path,
                          absl::FunctionRef<absl::Status(std::optional<std::string>& value)> change) {
  std::optional<std::chrono::steady_clock::time_point> readBackUntil;
  while (true) {
    const absl::StatusOr<std::optional<Record>> record = store.get(path);
    absl::Status status = record.status();
    if (record.ok()) {
      std::optional<std::string> value;
      if (*record) value = (*record)->value;
      LEMON_RETURN_IF_ERROR(change(value));
      if (*record ? value == (*record)->value : !value) return absl::OkStatus();
      status = store.write(path, *record, value);
      if (absl::IsAborted(status)) continue;
      if (!readBackUntil) readBackUntil = std::chrono::steady_clock::now() + kReadBackFor;
    }
    if (!absl::IsUnavailable(status) || !readBackUntil || std::chrono::steady_clock::now() > *readBackUntil) {
      return status;
    }
    std::this_thread::sleep_for(kReadBackPause);
  }
}

}  // namespace lemon

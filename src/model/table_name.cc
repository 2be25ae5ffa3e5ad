#include "model/table_name.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/text.h"
#include "model/limits.h"

namespace lemon {
namespace {

bool isWordLetter(char letter) { return absl::ascii_isalnum(letter) || letter == '_'; }

std::string_view withoutNamespace(std::string_view table) { return table.substr(table.find(':') + 1); }

absl::Status checkLength(std::string_view kind, std::string_view name) {
  if (name.size() <= kMaxTableNameBytes) return absl::OkStatus();
  return limitExceeded("{} name {} is past the limit of {} bytes", kind, quotedBriefly(name),
                       kMaxTableNameBytes);
}

}  // namespace

std::string_view namespaceOf(std::string_view table) {
  const size_t colon = table.find(':');
  return colon == std::string_view::npos ? kDefaultNamespace : table.substr(0, colon);
}

std::string_view canonicalTableName(std::string_view name) {
  const std::string_view rest = withoutNamespace(name);
  return namespaceOf(name) == kDefaultNamespace && rest.find(':') == std::string_view::npos ? rest : name;
}

absl::Status checkTableName(std::string_view name) {
  LEMON_RETURN_IF_ERROR(checkLength("table", name));
  const std::string_view rest = withoutNamespace(name);
  const auto mayFollow = [](char letter) { return isWordLetter(letter) || letter == '-' || letter == '.'; };
  if (rest.empty() || !isWordLetter(rest[0]) || !std::ranges::all_of(rest, mayFollow)) {
    return invalidArgument(
        "{} is not a table name: use A-Z, a-z, 0-9 and _, and after the first also - and .",
        quotedBriefly(name));
  }
  return checkNamespaceName(namespaceOf(name));
}

absl::Status checkNamespaceName(std::string_view name) {
  LEMON_RETURN_IF_ERROR(checkLength("namespace", name));
  if (!name.empty() && std::ranges::all_of(name, isWordLetter)) return absl::OkStatus();
  return invalidArgument("{} is not a namespace's name: use A-Z, a-z, 0-9 and _", quotedBriefly(name));
}

absl::Status tableIsDisabled(std::string_view table) {
  return ErrorMaker{absl::StatusCode::kFailedPrecondition}("table {} is disabled", table);
}

}  // namespace lemon

#include "cli/family_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "cli/time_text.h"

namespace lemon {
namespace {

// As many as HBase's Thrift service can state.
constexpr uint32_t kAllVersions = INT32_MAX;

uint32_t parseVersions(const std::string& text) {
  uint32_t versions = kAllVersions;
  if (text == "all" || (absl::SimpleAtoi(text, &versions) && versions != 0)) return versions;
  throw UsageError("versions= takes a whole number from 1 up, or all, not {}", quotedBriefly(text));
}

uint32_t parseTimeToLive(const std::string& text) {
  if (text == "forever") return 0;
  const int64_t millis = parseDuration("ttl=", text).count();
  if (millis % 1000 == 0 && millis / 1000 <= UINT32_MAX) return millis / 1000;
  throw UsageError("a family's ttl= is whole seconds, up to {}, or forever, not {}", UINT32_MAX,
                   quotedBriefly(text));
}

}  // namespace

ColumnFamily parseFamily(std::string_view text, ColumnFamily base) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), ':');
  base.name = parts.front();
  for (const std::string& setting : std::span(parts).subspan(1)) {
    const size_t equals = setting.find('=');
    const std::string name = equals == std::string::npos ? "" : setting.substr(0, equals);
    const std::string value = setting.substr(equals + 1);
    if (name == "versions") {
      base.maxVersions = parseVersions(value);
    } else if (name == "ttl") {
      base.timeToLive = parseTimeToLive(value);
    } else if (name.empty() || absl::AsciiStrToUpper(name) != name || name == "VERSIONS" || name == "TTL") {
      throw UsageError(
          "family {}: a setting is versions=N, ttl=DURATION, or an attribute in capitals, not {}",
          quotedBriefly(base.name), quotedBriefly(setting));
    } else if (value.empty()) {
      base.attributes.erase(name);
    } else {
      base.attributes[name] = value;
    }
  }
  return base;
}

std::string formatFamily(const ColumnFamily& family) {
  std::string text = family.name;
  if (family.maxVersions != 1) {
    text += ":versions=" + (family.maxVersions == kAllVersions ? "all" : std::to_string(family.maxVersions));
  }
  if (family.timeToLive != 0) text += ":ttl=" + formatDuration(std::chrono::seconds(family.timeToLive));
  for (const auto& [name, value] : family.attributes) text += fmt::format(":{}={}", name, value);
  return text;
}

}  // namespace lemon

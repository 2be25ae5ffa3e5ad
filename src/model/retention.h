#pragma once

#include <lemon/schema.h>

#include <map>
#include <set>
#include <span>
#include <string>

#include "model/packed_row.h"

namespace lemon {

// Which cells a table keeps, and for how long. Immutable.
class Retention {
 public:
  struct Rule {
    uint32_t maxVersions = 1;
    int64_t timeToLive = 0;  // Milliseconds, or 0 for no limit.

    // The first time at which the cell is gone.
    int64_t expiryOf(const Cell& cell) const;
  };

  // Keeps one version of any column for ever.
  Retention() = default;
  // `markers` are the qualifiers that the marker family keeps.
  Retention(const TableSchema& schema, std::set<std::string, std::less<>> markers);

  // A column that the table does not have keeps no versions.
  Rule ruleOf(const Cell& cell) const;
  int64_t earliestExpiry(std::string_view row) const;

  bool hasTimeToLive() const { return hasTimeToLive_; }
  bool keepsOldVersions() const { return keepsOldVersions_; }
  // Whether rows that follow `older` follow this too, expiry times included.
  bool accepts(const Retention& older) const;

 private:
  std::map<std::string, Rule, std::less<>> families_;
  std::set<std::string, std::less<>> markers_;
  bool hasTimeToLive_ = false;
  bool keepsOldVersions_ = false;
};

// Looks a rule up once for each family of a row. It is valid only while the cells that it has seen are.
class RowRetention {
 public:
  explicit RowRetention(const Retention& retention) : retention_(retention) {}

  const Retention::Rule& of(const Cell& cell) {
    if (!isKnown_ || !isSameView(cell.family, family_)) [[unlikely]] {
      rule_ = retention_.ruleOf(cell);
      family_ = cell.family;
      isKnown_ = family_ != kMarkerFamily;
    }
    return rule_;
  }

  bool hasExpired(const Cell& cell, int64_t now) {
    return (of(cell).timeToLive != 0 || cell.timeToLive != 0) && rule_.expiryOf(cell) <= now;
  }

 private:
  const Retention& retention_;
  bool isKnown_ = false;
  std::string_view family_;
  Retention::Rule rule_;
};

}  // namespace lemon

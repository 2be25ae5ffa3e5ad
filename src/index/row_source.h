#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "index/dictionary.h"
#include "query/bounds.h"

// The conditions that no one posting answers.
namespace lemon {

// The rows whose ordinal in a typed column's slices is in a range.
struct NumberRange {
  std::string describe() const;

  IndexedColumn column;
  Closed<Ordinal> ordinals;
};

// Finds a condition's rows, a segment at a time. It serves one view.
class RowSource {
 public:
  virtual ~RowSource() = default;

  // Thread-safe, once finish() has been called. The rows may be foreign.
  virtual absl::StatusOr<PostingPointer> rowsIn(const IndexView& view, Segment segment) const = 0;
  virtual std::string describe() const = 0;

  // Sources with one subject are of one class, and their union costs one pass.
  virtual std::string subject() const = 0;
  // Takes in the rows of such a source. finish() has to follow.
  virtual void absorb(RowSource& other) = 0;
  virtual void finish() = 0;
};

// The rows with a value that is in any of some ranges, from a column's dictionary.
class ValueSource : public RowSource {
 public:
  // `kind` is kValue or kUnsliced.
  ValueSource(IndexedColumn column, TermKind kind, std::string description)
      : column_(std::move(column)), kind_(kind), description_(std::move(description)) {}

  void add(const Closed<Number>& numbers) { numbers_.push_back(numbers); }
  void add(const Closed<int64_t>& times) { times_.push_back(times); }
  void add(const Closed<Address>& addresses) { addresses_.push_back(addresses); }
  void add(const KeyRange& bytes) { bytes_.push_back(bytes); }

  // Whether any live row has such a value. It stops at the first.
  absl::StatusOr<bool> hasRows(const IndexView& view) const;

  absl::StatusOr<PostingPointer> rowsIn(const IndexView& view, Segment segment) const override;
  std::string describe() const override { return description_; }
  std::string subject() const override { return column_.key(0, kind_); }
  void absorb(RowSource& other) override;
  void finish() override;

 private:
  bool takes(std::string_view value) const;
  absl::StatusOr<bool> takes(const ValueTerm& term) const;
  // The visitor gets the rows of each value that is taken, some perhaps twice, and returns whether to go on.
  absl::Status forEachMatch(const IndexView& view, Segment segment,
                            absl::FunctionRef<bool(std::span<const Offset>)> visit) const;

  const IndexedColumn column_;
  const TermKind kind_;
  std::string description_;
  // After finish(), each is ascending and apart.
  std::vector<Closed<Number>> numbers_;
  std::vector<Closed<int64_t>> times_;
  std::vector<Closed<Address>> addresses_;
  std::vector<KeyRange> bytes_;
  std::vector<KeyRange> scanned_;   // The abridged values that may be taken. None means all.
  std::vector<std::string> heads_;  // What keys keep of the long bounds in bytes_, ascending.
};

// The rows with a key in any of some ranges.
class KeySource : public RowSource {
 public:
  KeySource(const KeyRange& range, std::string description)
      : description_(std::move(description)), ranges_{range} {}

  absl::StatusOr<PostingPointer> rowsIn(const IndexView& view, Segment segment) const override;
  std::string describe() const override { return description_; }
  std::string subject() const override { return {}; }
  void absorb(RowSource& other) override;
  void finish() override;

 private:
  // Few rows are found by their keys, once. For many it is cheaper to read the keys of a segment's IDs.
  struct Survey {
    enum class Rows : char { kFew, kMany, kAll };

    Rows rows = Rows::kFew;
    std::vector<RowId> few;  // Ascending.
  };

  absl::StatusOr<Survey> survey(const IndexView& view) const;

  std::string description_;
  std::vector<KeyRange> ranges_;
  mutable std::once_flag surveyed_;
  mutable absl::StatusOr<Survey> survey_;
};

}  // namespace lemon

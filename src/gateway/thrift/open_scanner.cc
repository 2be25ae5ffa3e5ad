#include "gateway/thrift/open_scanner.h"

#include <algorithm>

#include "gateway/thrift/limits.h"

namespace lemon::thrift {

OpenScanner::OpenScanner(Scanner scanner, Shape shape)
    : shape_(shape), afterPage_(std::make_shared<Scanner>(std::move(scanner))) {
  fetch(1);
}

void OpenScanner::read(size_t count, RowList& results) {
  // A client that takes few rows at a time gets them from pages that grow as it goes on.
  constexpr size_t kMostReadAhead = 1000;
  const std::shared_ptr<const Scanner> before = beforePage_;
  const Place givenBefore = given_;
  try {
    while (results.size() < count && results.bytes() < kRowListBytes) {
      if (next_ == page_.size()) {
        if (!fetch(std::max(count - results.size(), std::min(rowsGiven_, kMostReadAhead)))) break;
      } else if (givePiece(results)) {
        ++next_;
        ++rowsGiven_;
      }
    }
  } catch (...) {
    beforePage_ = before;
    given_ = givenBefore;
    dropRows();
    throw;
  }
  if (next_ == page_.size()) {
    beforePage_ = afterPage_;
    dropRows();
  }
}

bool OpenScanner::fetch(size_t count) {
  auto scanner = std::make_shared<Scanner>(*afterPage_);
  page_ = scanner->nextPage(count);
  beforePage_ = std::exchange(afterPage_, std::move(scanner));
  pageBytes_ = 0;
  for (const EntityEntry& row : page_) pageBytes_ += sizeof row + row.getByteSize();
  next_ =
      std::ranges::partition_point(page_, [this](const auto& row) { return isGiven(row); }) - page_.begin();
  return !page_.empty();
}

bool OpenScanner::isGiven(const EntityEntry& row) const {
  if (given_.key.empty()) return false;
  const int order = row.getRowView().compare(given_.key);
  if (order == 0) return !given_.column;
  return shape_.isReversed ? order > 0 : order < 0;
}

bool OpenScanner::givePiece(RowList& results) {
  const EntityEntry& row = page_[next_];
  if (columns_.empty()) {
    const bool isBegun = given_.column && row.getRowView() == given_.key;
    row.forEachColumn([&](const ColumnView& column) {
      if (!isBegun ||
          std::tie(column.family, column.qualifier) > std::tie(given_.column->first, given_.column->second)) {
        columns_.push_back(column);
      }
    });
    nextColumn_ = 0;
    given_.key = row.getRowView();
  }
  const auto piece = std::span(columns_).subspan(
      nextColumn_, std::min(shape_.cellsPerResult, columns_.size() - nextColumn_));
  if (!piece.empty()) results.add(row.getRowView(), piece, shape_.isSorted);
  nextColumn_ += piece.size();
  if (nextColumn_ < columns_.size()) {
    given_.column.emplace(piece.back().family, piece.back().qualifier);
    return false;
  }
  given_.column.reset();
  columns_.clear();
  return true;
}

size_t OpenScanner::heldBytes() const { return pageBytes_ + columns_.capacity() * sizeof(ColumnView); }

void OpenScanner::dropRows() {
  afterPage_ = beforePage_;
  page_ = std::vector<EntityEntry>();
  columns_ = std::vector<ColumnView>();
  pageBytes_ = next_ = 0;
}

}  // namespace lemon::thrift

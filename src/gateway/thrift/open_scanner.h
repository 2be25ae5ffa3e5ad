#pragma once

#include <lemon/read.h>

#include <memory>
#include <optional>

#include "gateway/thrift/call.h"

namespace lemon::thrift {

// A scan between the calls of a Thrift client. The rows that it has read ahead can be dropped at any time,
// and are then read again. For one thread at a time.
class OpenScanner {
 public:
  struct Shape {
    bool isReversed = false;
    bool isSorted = false;             // Fills sortedColumns.
    size_t cellsPerResult = SIZE_MAX;  // A wider row comes as several results.
  };

  // Reads the first row, so that a wrong table, family or filter fails here.
  OpenScanner(Scanner scanner, Shape shape);

  // Fills the list up to `count` results. After a failure the next call gives the same ones.
  void read(size_t count, RowList& results);

  size_t heldBytes() const;
  void dropRows();

 private:
  // What the client has been given: the rows up to `key` or, with a column, that row up to there.
  struct Place {
    std::string key;
    std::optional<std::pair<std::string, std::string>> column;
  };

  // False at the end.
  bool fetch(size_t count);
  bool isGiven(const EntityEntry& row) const;
  // Gives the next result of the row at next_, and says whether that was its last.
  bool givePiece(RowList& results);

  const Shape shape_;
  std::shared_ptr<const Scanner> beforePage_;
  std::shared_ptr<const Scanner> afterPage_;
  std::vector<EntityEntry> page_;
  size_t pageBytes_ = 0;
  size_t next_ = 0;
  std::vector<ColumnView> columns_;  // Of the row at next_, once a piece of it is given.
  size_t nextColumn_ = 0;
  Place given_;
  size_t rowsGiven_ = 0;
};

}  // namespace lemon::thrift

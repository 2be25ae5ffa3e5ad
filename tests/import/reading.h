#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "import/batch_reader.h"
#include "model/mutation.h"
#include "support/assertions.h"
#include "support/files.h"

namespace lemon {

// What an import into a table with the families d and Car would send.
struct Reading {
  std::vector<std::string> rows;  // As in "key d:a=1 d:b-", where "-" is a delete.
  std::string error;
  size_t batches = 0;
  InputPosition end;
  InputTraits traits;

  void take(const InputBatch& batch) {
    const TableSchema schema{.name = "t", .families = {"d", "Car"}};
    for (ByteReader mutations(batch.mutations); !mutations.empty();) {
      const PackedMutation mutation = PackedMutation::read(mutations);
      must(checkMutation(mutation, schema));
      std::string& text = rows.emplace_back(mutation.key);
      for (CellReader cells(mutation.cells); cells.next();) {
        const Cell& cell = cells.cell();
        text += fmt::format(" {}:{}{}{}", cell.family, cell.qualifier,
                            cell.kind == CellKind::kValue ? "=" : "-", cell.value);
      }
    }
    must(checkRequestSize(batch.mutations.size()));
    ++batches;
    end = batch.end;
    traits = batch.traits;
  }
};

inline Reading readPath(const InputOptions& options) {
  const std::atomic<bool> cancelled = false;
  BatchReader reader(options, {"d", "Car"}, cancelled);
  Reading reading;
  absl::Status status = reader.open();
  if (status.ok()) {
    status = reader.read({}, [&](const InputBatch& batch) {
      reading.take(batch);
      return true;
    });
  }
  reading.error = messageOf(status);
  return reading;
}

// `options.path` is only the file's name.
inline Reading readText(const std::string& text, InputOptions options = {}) {
  const TempDir folder;
  options.path = folder / (options.path.empty() ? "input" : options.path);
  writeFile(options.path, text);
  return readPath(options);
}

// The rows of a text that has to be read to its end.
inline std::vector<std::string> rowsOf(const std::string& text, const InputOptions& options = {}) {
  const Reading reading = readText(text, options);
  EXPECT_EQ(reading.error, "");
  return reading.rows;
}

}  // namespace lemon

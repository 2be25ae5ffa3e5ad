#include <lemon/lemon.h>

#include <algorithm>

#include "base/text.h"
#include "cli/column_names.h"
#include "cli/commands.h"
#include "cli/row_printer.h"
#include "import/counted.h"

namespace lemon {
namespace {

Parameter keyParameter() { return Parameter::positional("KEY", "The row's key"); }

void put(const Invocation& invocation) {
  const std::vector<std::string> cells = invocation.arguments().all("CELL");
  for (const std::string& cell : cells) {
    if (cell.find('=') == std::string::npos)
      throw UsageError("expected COLUMN=VALUE, not {}", quotedBriefly(cell));
  }
  const std::vector<std::string> families = invocation.families();
  Put row(*invocation.arguments().text("KEY"));
  for (const std::string_view cell : cells) {
    const size_t equals = cell.find('=');
    const auto [family, qualifier] = parseColumn(families, cell.substr(0, equals));
    row.addColumn(family, qualifier, cell.substr(equals + 1));
  }
  invocation.table().put(row);
}

void get(const Invocation& invocation) {
  RowPrinter printer(invocation, true);
  Get read(*invocation.arguments().text("KEY"));
  printer.select(read);
  const std::optional<EntityEntry> row = invocation.table().get(read);
  if (!row) {
    throw std::runtime_error(
        fmt::format("table {} has no row {}{}", invocation.tableName(), quotedBriefly(read.getRow()),
                    invocation.arguments().has("--columns") ? " with those columns" : ""));
  }
  printer.print(*row);
  printer.finish();
}

void remove(const Invocation& invocation) {
  const std::vector<std::string> families = invocation.families();
  Delete deletion(*invocation.arguments().text("KEY"));
  for (const std::string& name : invocation.arguments().all("COLUMN")) {
    const auto [family, qualifier] = parseColumn(families, name);
    if (qualifier == kWholeFamily && qualifier != name) {
      deletion.addFamily(family);
    } else {
      deletion.addColumn(family, qualifier);
    }
  }
  invocation.table().remove(deletion);
}

void scan(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments();
  const uint64_t limit = rowLimit(invocation);
  // One more row tells whether a first page is all there is.
  const bool isFirstPage = limit != UINT64_MAX && !arguments.has("--limit");
  const uint64_t wanted = isFirstPage ? limit + 1 : limit;
  RowPrinter printer(invocation);
  Scan read;
  read.withStartRow(arguments.text("--start").value_or(""))
      .withStopRow(arguments.text("--stop").value_or(""));
  read.setRowPrefix(arguments.text("--prefix").value_or("")).setLimit(wanted).setCaching(kStreamingRows);
  printer.select(read);

  Scanner scanner = invocation.table().scan(read);
  std::optional<EntityEntry> row;
  while ((row = scanner.next()) && printer.rowsPrinted() < limit) printer.print(*row);
  printer.finish();
  if (row) {
    tell("The first {}. Give --limit or --all for more.", counted(limit, "row"));
  } else if (invocation.format() == Format::kTable) {
    tell("{}.", counted(printer.rowsPrinted(), "row"));
  }
}

}  // namespace

Command putCommand() {
  return {"put",
          "Set columns of a row, and keep its others",
          {"lemon put people U1 City=Shenzhen Age=25 Car:Brand=Audi"},
          {Parameter::table(), keyParameter(),
           Parameter::positional("CELL", "[FAMILY:]COLUMN=VALUE. The default family is the table's first",
                                 Arity::kSome)},
          put};
}

Command getCommand() {
  return {"get",
          "Print one row",
          {"lemon get people U1"},
          std::vector{Parameter::table(), keyParameter()} + columnParameters(),
          get};
}

Command deleteCommand() {
  return {
      "delete",
      "Delete a row, or some of its columns",
      {"lemon delete people U1", "lemon delete people U1 Age 'Car:*'"},
      {Parameter::table(), keyParameter(),
       Parameter::positional("COLUMN", "[FAMILY:]COLUMN or FAMILY:*. By default the whole row", Arity::kAny)},
      remove};
}

Command scanCommand() {
  return {"scan",
          "Print rows in key order",
          {"lemon scan people --prefix U01 --columns City,Age", "lemon scan people > people.jsonl"},
          std::vector<Parameter>{Parameter::table(),
                                 {"--start", "KEY", "From this key"},
                                 {"--stop", "KEY", "Up to, but without, this key"},
                                 {"--prefix", "TEXT", "Only keys that begin with this"}} +
              limitParameters() + columnParameters(),
          scan};
}

}  // namespace lemon

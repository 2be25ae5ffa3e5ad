#include <lemon/lemon.h>

#include <algorithm>
#include <chrono>

#include "cli/commands.h"
#include "cli/query_file.h"
#include "cli/row_printer.h"
#include "import/counted.h"

namespace lemon {
namespace {

Parameter queryParameter(Arity arity = Arity::kOne) {
  return Parameter::positional("QUERY", "Such as 'City:SZ AND (Age:25 OR NOT Married)'. '*' is every row",
                               arity);
}

Parameter unknownFieldsParameter() {
  return Parameter::flag("--allow-unknown-fields", "A field that the table has never had matches nothing");
}

LemonQuery::Builder builderFor(const Invocation& invocation, std::string text) {
  LemonQuery::Builder builder;
  builder.setQuery(std::move(text))
      .setAllowUnknownFields(invocation.arguments().has("--allow-unknown-fields"));
  return builder;
}

void count(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments();
  arguments.refuseTogether("QUERY", "--file");
  const auto print = [&, table = invocation.table()](const std::string& text) {
    const ResultSet result = table.query(builderFor(invocation, text).setCountOnly().build());
    invocation.output().write(fmt::format("{}\n", result.getCount()));
    invocation.output().flush();
  };
  if (arguments.has("QUERY")) {
    print(*arguments.text("QUERY"));
  } else if (arguments.has("--file")) {
    forEachQuery(*arguments.text("--file"), print);
  } else {
    throw UsageError("give a QUERY or --file; the query '*' counts every row");
  }
}

std::string describePage(uint64_t offset, uint64_t rows, uint64_t matches) {
  if (offset == 0 && rows == matches) return counted(rows, "row");
  if (rows == 0) return "None of " + counted(matches, "row");
  return fmt::format("Rows {} to {} of {}", offset + 1, offset + rows, matches);
}

void query(const Invocation& invocation) {
  const Arguments& arguments = invocation.arguments();
  const uint64_t limit = rowLimit(invocation);
  const uint64_t offset = arguments.number("--offset").value_or(0);
  const bool showsCount = invocation.output().isTerminal() || invocation.format() == Format::kTable;
  RowPrinter printer(invocation);
  LemonQuery::Builder builder = builderFor(invocation, *arguments.text("QUERY"));
  builder.setOffset(offset).setLimit(limit).setCaching(std::clamp<uint64_t>(limit, 1, kStreamingRows));
  builder.setWithCount(showsCount).setSampling(arguments.has("--one-shard"));
  printer.select(builder);

  const auto start = std::chrono::steady_clock::now();
  const ResultSet result = invocation.table().query(builder.build());
  while (const std::optional<EntityEntry> row = result.next()) printer.print(*row);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  printer.finish();

  if (showsCount) {
    const uint64_t matches = result.getCount();
    const bool hasMore =
        !arguments.has("--limit") && printer.rowsPrinted() == limit && offset + limit < matches;
    tell("{}, in {:.1f} ms.{}", describePage(offset, printer.rowsPrinted(), matches), time.count(),
         hasMore ? " Give --offset, --limit or --all for more." : "");
  }
  if (arguments.has("--one-shard")) tell("This result is one shard's alone, chosen at random.");
}

void explain(const Invocation& invocation) {
  const LemonQuery question = builderFor(invocation, *invocation.arguments().text("QUERY")).build();
  const std::string plan = invocation.table().explain(question);
  invocation.output().write(plan.ends_with('\n') ? plan : plan + '\n');
}

}  // namespace

Command countCommand() {
  return {"count",
          "Print the number of rows that match a query",
          {"lemon count people 'City:SZ AND NOT Married'", "lemon count people --file queries.txt"},
          {Parameter::table(),
           queryParameter(Arity::kOptional),
           {"--file", "QUERIES", "Count each line of this file. - is standard input"},
           unknownFieldsParameter()},
          count};
}

Command queryCommand() {
  return {"query",
          "Print the rows that match a query",
          {"lemon query people 'City:SZ AND Age:(25 OR 26)' --columns Name,Age --limit 300",
           "lemon query people 'NOT Married' --all --format csv > single.csv"},
          std::vector{Parameter::table(), queryParameter()} + limitParameters() +
              std::vector<Parameter>{{"--offset", "N", "Leave out the first N matches"}} +
              columnParameters() +
              std::vector{Parameter::flag("--one-shard", "Ask only one shard, chosen at random"),
                          unknownFieldsParameter()},
          query};
}

Command explainCommand() {
  return {"explain",
          "Show how a query is read and planned",
          {"lemon explain people 'City:SZ City:GZ NOT Married'"},
          {Parameter::table(), queryParameter(), unknownFieldsParameter()},
          explain};
}

}  // namespace lemon

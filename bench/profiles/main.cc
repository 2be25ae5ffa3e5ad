#include <CLI/CLI.hpp>
#include <iostream>

#include "profiles/workload.h"

int main(int argc, char** argv) try {
  lemon::profiles::WorkloadOptions options;
  std::string folder;
  CLI::App app("Writes the profiles workload: rows, and queries with their answers.");
  app.option_defaults()->always_capture_default();
  app.add_option("folder", folder, "Where the files go")->required();
  app.add_option("--seed", options.seed);
  app.add_option("--rows", options.rows)->check(CLI::PositiveNumber);
  app.add_option("--queries", options.queries)->check(CLI::PositiveNumber);
  CLI11_PARSE(app, argc, argv);
  lemon::profiles::writeWorkload(options, folder);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "generate_profiles: " << error.what() << '\n';
  return 1;
}

#include <fmt/core.h>

#include <CLI/CLI.hpp>

#include "base/random.h"
#include "e2e/cluster/trial.h"

namespace lemon {
namespace {

constexpr size_t kMostShards = 12;
constexpr std::array kSteps = {&Trial::killPrimary,   &Trial::killBackup,     &Trial::killMaster,
                               &Trial::freezePrimary, &Trial::wipeDisk,       &Trial::stopZooKeeper,
                               &Trial::split,         &Trial::move,           &Trial::balance,
                               &Trial::drain,         &Trial::changeReplicas, &Trial::restartInTurn};

void soak(double minutes, uint64_t seed) {
  fmt::print("Soaking for {} minutes with seed {}\n", minutes, seed);
  const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(60 * minutes);
  std::mt19937_64 random(seed);
  Trial trial({"all", "all", "all", "region", "coordinator"}, {}, random());
  size_t steps = 0;
  while (std::chrono::steady_clock::now() < end) {
    const auto step = kSteps[random() % kSteps.size()];
    if (step == &Trial::split && trial.shards().size() >= kMostShards) continue;
    (trial.*step)();
    ++steps;
  }
  trial.finish();
  fmt::print("Every answer was right through {} faults and changes.\n", steps);
}

int run(int argc, char** argv) {
  CLI::App app("Puts a cluster under load through random faults and changes, and checks every answer.",
               "./dev soak");
  double minutes = 10;
  uint64_t seed = randomNumber();
  app.add_option("MINUTES", minutes)->check(CLI::PositiveNumber)->capture_default_str();
  app.add_option("SEED", seed, "Repeats a run's steps, though not their timing");
  CLI11_PARSE(app, argc, argv);
  soak(minutes, seed);
  return 0;
}

}  // namespace
}  // namespace lemon

int main(int argc, char** argv) {
  try {
    return lemon::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "soak: %s\n", error.what());
    return 1;
  }
}

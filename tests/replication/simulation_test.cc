// LEMON_SCHEDULES=N runs that many schedules. LEMON_SEED=N runs one, and prints what happens in it.
#include "replication/simulation.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace lemon {
namespace {

constexpr uint64_t kSchedules = 5000;

uint64_t setting(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return text != nullptr ? std::stoull(text) : otherwise;
}

// Whether some schedule ends in a violation of that kind.
bool finds(Sabotage sabotage, std::string_view kind) {
  for (uint64_t seed = 1; seed <= 10 * kSchedules; ++seed) {
    if (runSchedule(seed, sabotage).violation.starts_with(kind)) return true;
  }
  return false;
}

TEST(SimulationTest, TheProtocolKeepsItsPromisesUnderFaults) {
  if (const uint64_t seed = setting("LEMON_SEED", 0); seed != 0) {
    EXPECT_EQ(runSchedule(seed, Sabotage::kNone, true).violation, "");
    return;
  }
  const uint64_t schedules = setting("LEMON_SCHEDULES", kSchedules);
  ScheduleResult total;
  uint64_t lostShards = 0;
  for (uint64_t seed = 1, failures = 0; seed <= schedules; ++seed) {
    const ScheduleResult result = runSchedule(seed);
    EXPECT_EQ(result.violation, "") << "LEMON_SEED=" << seed;
    if (!result.violation.empty() && ++failures == 10) return;
    total.acknowledgements += result.acknowledgements;
    total.epochs += result.epochs;
    total.rebuilds += result.rebuilds;
    lostShards += result.lostAllCopies ? 1 : 0;
  }
  fmt::print("{} schedules: {} writes acknowledged, {} epochs, {} rebuilds, {} lost every in-sync copy\n",
             schedules, total.acknowledgements, total.epochs, total.rebuilds, lostShards);
  // Schedules in which little happens would prove little.
  EXPECT_GT(total.acknowledgements, 10 * schedules);
  EXPECT_GT(total.epochs, 4 * schedules);
  EXPECT_GT(total.rebuilds, schedules / 2);
  EXPECT_LE(lostShards, schedules / 20);
}

TEST(SimulationTest, ASeedAlwaysGivesTheSameSchedule) {
  for (uint64_t seed = 1; seed <= 20; ++seed)
    EXPECT_EQ(runSchedule(seed).acknowledgements, runSchedule(seed).acknowledgements);
}

TEST(SimulationTest, WithoutFencingWritesAreLost) { EXPECT_TRUE(finds(Sabotage::kNoFencing, "lost write")); }

TEST(SimulationTest, WithoutTheLeaseReadsAreStale) { EXPECT_TRUE(finds(Sabotage::kNoLease, "stale read")); }

TEST(SimulationTest, WithoutTheSuccessorsWaitReadsAreStale) {
  EXPECT_TRUE(finds(Sabotage::kNoSuccessorWait, "stale read"));
}

}  // namespace
}  // namespace lemon

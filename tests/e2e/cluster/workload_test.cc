#include "e2e/cluster/workload.h"

#include "support/assertions.h"
#include "support/client_helpers.h"

namespace lemon {
namespace {

using testing::ThrowsMessage;

// Runs the workload on a standalone server, and does the damage over and over until it is reported.
void runWithDamage(const std::function<void(const LemonTable&)>& damage) {
  const TestServer server({"--memory", "64M"});
  const Connection connection(server.address());
  Admin(connection).createTable({"t"});
  Workload workload({server.address()}, "t");
  workload.awaitProgress({server.address()});
  const std::jthread vandal([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) damage({connection, "t"});
  });
  for (int round = 0; round < 20; ++round) workload.awaitProgress({server.address()});
}

TEST(Workload, NoticesWhatABrokenClusterWouldDo) {
  const std::string key = Workload::keyOf("register", 0);
  const auto expectNoticed = [](const std::string& text,
                                const std::function<void(const LemonTable&)>& damage) {
    EXPECT_THAT([&] { runWithDamage(damage); },
                ThrowsMessage<std::logic_error>(testing::ContainsRegex(text)));
  };
  expectNoticed("went back", [&](const LemonTable& table) { table.put(rowOf(key, {{"value", "0"}})); });
  expectNoticed("twice|went back", [&](const LemonTable& table) {
    table.put(rowOf(key, {{"value", *table.get(Get(key))->getValue("d", "value")}}));
  });
  expectNoticed("flipper",
                [](const LemonTable& table) { table.remove(Delete(Workload::keyOf("flipper", 0))); });
  expectNoticed("entries",
                [](const LemonTable& table) { table.remove(Delete(Workload::keyOf("entry0", 0))); });
}

}  // namespace
}  // namespace lemon

// Runs the tests of other people's clients, with the Python that LEMON_CLIENTS_PYTHON names.

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

#include "e2e/cluster/test_cluster.h"

namespace lemon {
namespace {

// Starts the tests of a file in tests/clients against a gateway.
Process startPython(const std::string& file, const TestServer& server) {
  const char* python =
      std::getenv("LEMON_CLIENTS_PYTHON");  // NOLINT(concurrency-mt-unsafe): nothing sets any.
  if (python == nullptr) throw std::runtime_error("run this as ./dev test-clients");
  return Process({"env", "LEMON_THRIFT_PORT=" + std::to_string(server.thriftPort()), python, "-B",
                  sourceFile("tests/clients/" + file)});
}

void expectSuccess(Process&& python) {
  const ProcessResult result = python.wait();
  std::cout << result.out << result.err;
  EXPECT_EQ(result.exitCode, 0);
}

TEST(Happybase, PassesAgainstAStandaloneServer) {
  const TestServer server;
  expectSuccess(startPython("happybase_test.py", server));
}

TEST(Happybase, PassesAgainstACluster) {
  TestCluster cluster({"region", "region", "region", "coordinator"});
  await("three region servers", [&] { return cluster.admin().getStatus().servers.size() == 4; });
  expectSuccess(startPython("happybase_test.py", cluster.server(cluster.coordinators().at(0))));
}

TEST(Happybase, AConnectionAndAScannerWorkAfterTwoIdleMinutes) {
  const TestServer server;
  expectSuccess(startPython("happybase_idle_test.py", server));
}

}  // namespace
}  // namespace lemon

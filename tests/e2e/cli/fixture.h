#pragma once

#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include "support/assertions.h"
#include "support/process.h"

namespace lemon {

class CliFixture : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  // The output of a command that has to succeed.
  std::string run(const Words& words, const std::string& input = "") const {
    const ProcessResult result = server.lemon(words, input);
    EXPECT_EQ(result.exitCode, 0) << result.err;
    return result.out;
  }

  // The message of a command that has to end with this code, and print nothing else.
  std::string failure(int exitCode, const Words& words, const std::string& input = "") const {
    const ProcessResult result = server.lemon(words, input);
    EXPECT_EQ(result.exitCode, exitCode) << result.err;
    EXPECT_EQ(result.out, "");
    return result.err;
  }

  // Runs a script in which `lemon` is the built program, and finds the server through the environment.
  ProcessResult shell(const std::string& script, const std::string& input = "") const {
    const std::string setup =
        fmt::format("export LEMON_SERVER={} PATH='{}':\"$PATH\"; ", server.address(), builtProgram(""));
    return Process({"bash", "-o", "pipefail", "-c", setup + script}, input).wait();
  }

  static std::vector<std::string> linesOf(const std::string& text) {
    std::vector<std::string> lines;
    std::istringstream stream(text);
    for (std::string line; std::getline(stream, line);) lines.push_back(line);
    return lines;
  }

  TestServer server;
  TempDir folder;
};

}  // namespace lemon

#include <gmock/gmock.h>

#include "support/process.h"

namespace lemon {
namespace {

// Generates the language's code into the folder, and runs the example with it twice.
void expectExampleWorks(const std::string& language, const TempDir& folder,
                        std::vector<std::string> command) {
  const ProcessResult generated =
      Process({"thrift", "-r", "--gen", language, "-out", folder.path(), sourceFile("proto/lemon.thrift")})
          .wait();
  ASSERT_EQ(generated.exitCode, 0) << generated.out << generated.err;
  const TestServer server;
  command.push_back(std::to_string(server.thriftPort()));
  for (int run = 0; run < 2; ++run) {
    const ProcessResult result = Process(command).wait();
    EXPECT_EQ(result.exitCode, 0) << result.err;
    EXPECT_THAT(result.out, testing::MatchesRegex("2 in Shenzhen\nU1 is 28\nU3 is 33\n.*Ctiy.*City.*"));
  }
}

TEST(ThriftExamples, Python) {
  const TempDir folder;
  // Debian's own Python is the one that has its python3-thrift.
  expectExampleWorks("py", folder,
                     {"env", "PYTHONPATH=" + folder.path(), "/usr/bin/python3",
                      sourceFile("docs/examples/thrift/people.py")});
}

TEST(ThriftExamples, Perl) {
  const TempDir folder;
  expectExampleWorks("perl", folder,
                     {"perl", "-I", folder.path(), sourceFile("docs/examples/thrift/people.pl")});
}

}  // namespace
}  // namespace lemon

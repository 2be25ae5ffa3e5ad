#pragma once

#include <gmock/gmock.h>
#include <idl/Lemon.h>

#include <functional>
#include <string>
#include <vector>

#include "support/process.h"

namespace lemon {

using Texts = std::vector<std::string>;
using Rows = std::vector<hbase::TRowResult>;

struct Dialect {
  bool isFramed = false;
  bool isCompact = false;
  bool hasOldHeader = false;  // The binary protocol's, which states no version.
};
std::vector<Dialect> everyDialect();

std::shared_ptr<apache::thrift::protocol::TProtocol> connectThrift(uint16_t port, Dialect dialect = {});

hbase::ColumnDescriptor family(const std::string& name, int32_t maxVersions = 3);
hbase::Mutation putCell(const std::string& column, const std::string& value);
hbase::Mutation deleteCells(const std::string& column);
hbase::BatchMutation batchRow(const std::string& row, const std::vector<hbase::Mutation>& mutations);

// Each row as "key f:a=1 f:b=2".
Texts textOf(const Rows& rows);
// Each cell as "value@timestamp".
Texts textOf(const std::vector<hbase::TCell>& cells);

// The generated client returns through its first parameter: resultOf(client, &Client::getRow, "t", "r", {}).
template <typename Client, typename Service, typename Result, typename... Parameters>
Result resultOf(Client& client, void (Service::*method)(Result&, Parameters...),
                std::type_identity_t<Parameters>... arguments) {
  Result result;
  (client.*method)(result, arguments...);
  return result;
}

template <typename Exception>
testing::AssertionResult throwsDeclared(const std::function<void()>& call, const std::string& text) {
  try {
    call();
  } catch (const Exception& exception) {
    if (exception.message.find(text) != std::string::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message is " << exception.message;
  } catch (const std::exception& other) {
    return testing::AssertionFailure() << "it threw " << other.what();
  }
  return testing::AssertionFailure() << "there was no exception";
}
inline constexpr auto throwsIoError = throwsDeclared<hbase::IOError>;
inline constexpr auto throwsIllegalArgument = throwsDeclared<hbase::IllegalArgument>;

// A server with a table "t" of the families f and g, which keep three versions.
class ThriftTest : public testing::Test {
 protected:
  using Client = idl::LemonClient;

  ThriftTest() { client.createTable("t", {family("f:"), family("g")}); }

  template <typename Service, typename Result, typename... Parameters>
  Result call(void (Service::*method)(Result&, Parameters...),
              std::type_identity_t<Parameters>... arguments) {
    return resultOf(client, method, arguments...);
  }
  Texts row(const std::string& key) { return textOf(call(&Client::getRow, "t", key, {})); }
  // Reads a scanner to its end, and closes it.
  Texts drain(hbase::ScannerID id, int32_t step = 1000);

  TestServer server{{"--memory", "64M"}};
  Client client{connectThrift(server.thriftPort())};
};

}  // namespace lemon

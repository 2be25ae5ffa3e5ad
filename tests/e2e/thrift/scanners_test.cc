#include <fmt/core.h>

#include <random>

#include "e2e/thrift/client.h"

namespace lemon {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class ThriftScanners : public ThriftTest {
 protected:
  // Rows with f:a, and returns their text.
  Texts putRows(const Texts& keys, int64_t timestamp = 10) {
    std::vector<hbase::BatchMutation> batch;
    Texts texts;
    for (const std::string& key : keys) {
      batch.push_back(batchRow(key, {putCell("f:a", std::to_string(timestamp))}));
      texts.push_back(fmt::format("{} f:a={}", key, timestamp));
    }
    client.mutateRowsTs("t", batch, timestamp, {});
    return texts;
  }

  Texts scan(const hbase::TScan& asked) { return drain(client.scannerOpenWithScan("t", asked, {})); }
};

Texts numbered(int count) {
  Texts keys(count);
  for (int i = 0; i < count; ++i) keys[i] = fmt::format("{:04}", i);
  return keys;
}

TEST_F(ThriftScanners, EachWayOfOpeningOneHasItsBounds) {
  putRows({"a", "b", "ba", "c"}, 10);
  putRows({"b", "d"}, 20);
  EXPECT_THAT(drain(client.scannerOpen("t", "c", {}, {})), ElementsAre("c f:a=10", "d f:a=20"));
  EXPECT_THAT(drain(client.scannerOpen("t", "", {"g"}, {})), IsEmpty());
  EXPECT_THAT(drain(client.scannerOpenWithStop("t", "", "ba", {"f"}, {})),
              ElementsAre("a f:a=10", "b f:a=20"));
  EXPECT_THAT(drain(client.scannerOpenWithStop("t", "b", "b", {}, {})), IsEmpty());
  EXPECT_THAT(drain(client.scannerOpenWithStop("t", "c", "b", {}, {})), IsEmpty());
  EXPECT_THAT(drain(client.scannerOpenWithPrefix("t", "b", {}, {})), ElementsAre("b f:a=20", "ba f:a=10"));
  EXPECT_THAT(drain(client.scannerOpenTs("t", "c", {}, 20, {})), ElementsAre("c f:a=10"));
  EXPECT_THAT(drain(client.scannerOpenWithStopTs("t", "b", "ba", {}, 20, {})), ElementsAre("b f:a=10"));

  hbase::TScan reversed;
  reversed.__set_reversed(true);
  reversed.__set_stopRow("ba");
  EXPECT_THAT(scan(reversed), ElementsAre("d f:a=20", "c f:a=10"));
  reversed.__set_startRow("c");
  EXPECT_THAT(scan(reversed), ElementsAre("c f:a=10"));
}

TEST_F(ThriftScanners, AnIdWorksOnEveryConnectionUntilItIsClosed) {
  putRows({"a", "b"});
  const hbase::ScannerID id = client.scannerOpen("t", "", {}, {});
  EXPECT_THAT(call(&Client::scannerGetList, id, 0), IsEmpty());
  EXPECT_THAT(textOf(call(&Client::scannerGet, id)), ElementsAre("a f:a=10"));
  Client other(connectThrift(server.thriftPort(), {true, true}));
  EXPECT_THAT(textOf(resultOf(other, &Client::scannerGetList, id, INT32_MAX)), ElementsAre("b f:a=10"));
  for (int i = 0; i < 2; ++i) EXPECT_THAT(call(&Client::scannerGet, id), IsEmpty());
  EXPECT_TRUE(throwsIllegalArgument([&] { call(&Client::scannerGetList, id, -1); }, "negative"));
  client.scannerClose(id);
  EXPECT_TRUE(throwsIllegalArgument([&] { call(&Client::scannerGet, id); }, "is invalid"));
  EXPECT_TRUE(throwsIllegalArgument([&] { client.scannerClose(id); }, "is invalid"));
}

TEST_F(ThriftScanners, AWrongTableFamilyOrFilterFailsAtTheOpening) {
  EXPECT_TRUE(throwsIoError([&] { client.scannerOpen("none", "", {}, {}); }, "TableNotFoundException"));
  EXPECT_TRUE(throwsIoError([&] { client.scannerOpen("t", "", {"h"}, {}); }, "NoSuchColumnFamilyException"));
  hbase::TScan asked;
  asked.__set_filterString("PrefixFilter('a') AND KeyOnlyFilter(");
  EXPECT_TRUE(throwsIoError([&] { client.scannerOpenWithScan("t", asked, {}); }, "column 37"));
}

TEST_F(ThriftScanners, AFilterKeepsItsStateFromCallToCall) {
  const Texts rows = putRows(numbered(50));
  hbase::TScan asked;
  asked.__set_filterString("PageFilter(20)");
  EXPECT_EQ(drain(client.scannerOpenWithScan("t", asked, {}), 3), Texts(rows.begin(), rows.begin() + 20));
  asked.__set_filterString("PrefixFilter('0007') AND KeyOnlyFilter()");
  EXPECT_THAT(scan(asked), ElementsAre("0007 f:a="));
}

TEST_F(ThriftScanners, AFailedCallLosesNoRow) {
  const Texts rows = putRows(numbered(200));
  const hbase::ScannerID id = client.scannerOpen("t", "", {}, {});
  for (int i = 0; i < 40; ++i) ASSERT_EQ(textOf(call(&Client::scannerGet, id)), Texts{rows[i]});
  client.disableTable("t");
  EXPECT_TRUE(throwsIoError([&] { call(&Client::scannerGetList, id, 100); }, "TableNotEnabledException"));
  client.enableTable("t");
  EXPECT_EQ(drain(id), Texts(rows.begin() + 40, rows.end()));
}

// The rows outgrow the scanners' share of memory, so they keep taking each other's pages away.
TEST_F(ThriftScanners, ManyAtOnceGiveEachCellOnceInPiecesOfAnySize) {
  std::mt19937 random(4);
  std::map<std::string, std::vector<hbase::Mutation>> stored;
  for (const std::string& key : numbered(120)) {
    for (const std::string& column : numbered(1 + static_cast<int>(random() % 7))) {
      stored[key].push_back(
          putCell("f:" + column, std::string(random() % 8000, static_cast<char>('a' + random() % 26))));
    }
    client.mutateRow("t", key, stored[key], {});
  }

  struct Reader {
    hbase::ScannerID id;
    Texts expected;
    size_t position = 0;
  };
  std::vector<Reader> readers;
  for (int32_t batchSize = 0; batchSize < 16; ++batchSize) {
    hbase::TScan asked;
    asked.__set_batchSize(batchSize / 4);
    asked.__set_reversed(batchSize % 2 == 1);
    asked.__set_sortColumns(batchSize % 4 >= 2);
    Texts keys = numbered(120);
    if (asked.reversed) std::ranges::reverse(keys);
    Reader& reader = readers.emplace_back(client.scannerOpenWithScan("t", asked, {}));
    for (const std::string& key : keys) {
      for (size_t i = 0; i < stored[key].size(); ++i) {
        if (i == 0 || (asked.batchSize > 0 && i % asked.batchSize == 0)) reader.expected.push_back(key);
        reader.expected.back() += fmt::format(" {}={}", stored[key][i].column, stored[key][i].value);
      }
    }
  }
  while (!readers.empty()) {
    const auto reader = readers.begin() + static_cast<ptrdiff_t>(random() % readers.size());
    const size_t count = 1 + random() % 9;
    const Texts got = textOf(call(&Client::scannerGetList, reader->id, static_cast<int32_t>(count)));
    ASSERT_EQ(got.size(), std::min(count, reader->expected.size() - reader->position));
    for (const std::string& text : got) ASSERT_TRUE(text == reader->expected[reader->position++]);
    if (got.empty()) readers.erase(reader);
  }
}

TEST_F(ThriftScanners, OfTooManyTheLongestIdleIsClosed) {
  const Texts rows = putRows(numbered(10));
  const hbase::ScannerID abandoned = client.scannerOpen("t", "", {}, {});
  const hbase::ScannerID inUse = client.scannerOpen("t", "", {}, {});
  for (const std::string& expected : rows) {
    for (int i = 0; i < 10; ++i) client.scannerOpen("t", "", {"f:" + std::string(1 << 20, 'q')}, {});
    ASSERT_EQ(textOf(call(&Client::scannerGet, inUse)), Texts{expected});
  }
  EXPECT_TRUE(throwsIllegalArgument([&] { call(&Client::scannerGet, abandoned); }, "longest idle"));
}

}  // namespace
}  // namespace lemon

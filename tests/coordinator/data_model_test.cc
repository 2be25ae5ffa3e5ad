#include "coordinator/embedded_server.h"
#include "coordinator/filter_model.h"

// Every kind of write and read at random, across flushes, compactions, restarts, splits and the passing of
// time, against a model.
namespace lemon {
namespace {

using Name = TableModel::Name;
using ModelRows = std::vector<std::pair<std::string, ModelCells>>;

// All times are multiples of this, so that the second for which queries may lag makes no difference.
constexpr int64_t kTick = 10'000;
constexpr int64_t kStart = 100'000 * kTick;
constexpr unsigned kKeys = 2500;
constexpr unsigned kWideRows = 3;
constexpr unsigned kWideColumns = 1500;

TableSchema schemaWithEveryRule() {
  TableSchema schema = {"t", {"d", "t", "v"}};
  schema.families[1].maxVersions = 2;
  schema.families[1].timeToLive = 6 * kTick / 1000;
  schema.families[2].maxVersions = 3;
  const auto rule = [&](const char* qualifier) -> IndexRule& {
    return schema.rules.emplace_back(IndexRule::forColumn("", qualifier));
  };
  rule("fold").foldCase = true;
  rule("list").extractor = Extractor::kList;
  rule("name").extractor = Extractor::kName;
  rule("none").extractor = Extractor::kNone;
  rule("number").type = FieldType::kInt;
  rule("words").extractor = Extractor::kWords;
  return schema;
}

class DataModelTest : public testing::TestWithParam<unsigned> {
 protected:
  unsigned below(size_t bound) { return random() % bound; }

  // Keys that begin with others, and with the highest and lowest bytes, lie at the bounds of scans.
  std::string randomKey() {
    const unsigned number = below(kKeys);
    const std::string key = fmt::format("{}{}", "akz\xff"[number % 4], number / 8);
    return number % 8 < 4 ? key : key + "\0\xff"[number % 2];
  }
  std::string wideKey() { return fmt::format("{}7w", "akz"[below(kWideRows)]); }
  std::string anyKey() { return below(12) == 0 ? wideKey() : randomKey(); }
  std::string randomFamily() { return std::array{"d", "d", "t", "v", "v"}[below(5)]; }
  int64_t randomTime() { return model.now() + (static_cast<int64_t>(below(12)) - 9) * kTick; }
  static std::string wideQualifier(unsigned number) { return fmt::format("x{:04}", number); }

  Name randomName(const std::string& key = "") {
    if (key.ends_with('w') && below(3) != 0) return {randomFamily(), wideQualifier(below(kWideColumns))};
    return {randomFamily(),
            std::array{"a", "a", "b", "fold", "list", "name", "none", "number", "words"}[below(9)]};
  }

  std::string randomValue(const std::string& qualifier) {
    std::string word = fmt::format("{}{}", "pP"[below(2)], below(qualifier == "b" ? 2 : 20));
    if (qualifier == "number") return fmt::format("{}{}", below(4) == 0 ? "0" : "", below(30));
    switch (below(16)) {
      case 0:
        return fmt::format(R"(["{}","p{}"])", word, below(3));
      case 1:
        return fmt::format("{}, p{}", word, below(3));
      case 2:
        return std::array{"", "[]", "[p1", "it's", "false"}[below(5)];
      case 3:
        return std::string(70, 'p') + word;
      default:
        return word;
    }
  }

  ModelCell randomCell(const std::string& key = "") {
    const auto [family, qualifier] = randomName(key);
    return {family, qualifier, randomTime(), randomValue(qualifier)};
  }

  // These four also change the model.
  Put randomPut(const std::string& key) {
    Put put(key);
    ModelCells cells(1 + below(6));
    for (ModelCell& cell : cells) {
      cell = randomCell(key);
      const bool isStamped = below(2) == 0;
      if (!isStamped) cell.timestamp = model.now();
      put.addColumn(cell.family, cell.qualifier, cell.value, isStamped ? cell.timestamp : kServerTime);
    }
    const int64_t life = below(8) == 0 ? (1 + below(8)) * kTick : 0;
    if (life != 0) put.setTimeToLive(std::chrono::milliseconds(life));
    model.put(key, cells, life);
    return put;
  }

  Delete randomDelete(const std::string& key) {
    const Name name = randomName(key);
    const int64_t time = randomTime();
    const std::optional<ModelCell> newest = model.newest(key, name);
    const auto of = [&](Delete deletion, const std::function<bool(const Name&, int64_t)>& isDeleted) {
      model.remove(key, isDeleted);
      return deletion;
    };
    Delete d(key);
    // Wide rows seldom lose more than a column.
    switch (below(key.ends_with('w') && below(10) != 0 ? 5 : 10)) {
      case 0:
        return of(d.addColumn(name.first, name.second), [&](auto& n, auto) { return n == name; });
      case 1:
        return of(d.addColumn(name.first, name.second, time),
                  [&](auto& n, auto t) { return n == name && t <= time; });
      case 2:
        return of(d.addColumn(name.first, name.second, kServerTime),
                  [&](auto& n, auto t) { return n == name && t <= model.now(); });
      case 3:
        return of(d.addVersion(name.first, name.second, time),
                  [&](auto& n, auto t) { return n == name && t == time; });
      case 4:
        return of(d.addVersion(name.first, name.second),
                  [&](auto& n, auto t) { return n == name && t == newest->timestamp; });
      case 5:
        return of(d.addFamily(name.first), [&](auto& n, auto) { return n.first == name.first; });
      case 6:
        return of(d.addFamily(name.first, time),
                  [&](auto& n, auto t) { return n.first == name.first && t <= time; });
      case 7:
        return of(d.addFamilyVersion(name.first, time),
                  [&](auto& n, auto t) { return n.first == name.first && t == time; });
      case 8:
        return of(d.addAllFamilies(time), [&](auto&, auto t) { return t <= time; });
      default:
        return of(d, [](auto&, auto) { return true; });
    }
  }

  Mutation randomWrite(const std::string& key) {
    return below(4) == 0 ? Mutation(randomDelete(key)) : randomPut(key);
  }

  void widen() {
    const std::string key = wideKey();
    Put put(key);
    ModelCells cells(kWideColumns / 2);
    for (ModelCell& cell : cells) {
      cell = {randomFamily(), wideQualifier(below(kWideColumns)), randomTime(), std::string(below(200), 'p')};
      put.addColumn(cell.family, cell.qualifier, cell.value, cell.timestamp);
    }
    model.put(key, cells);
    table.put(put);
  }

  void writeBatch(unsigned size) {
    std::vector<Mutation> batch;
    std::string key = anyKey();
    while (batch.size() < size) batch.push_back(randomWrite(below(4) == 0 ? key : key = anyKey()));
    table.batch(batch);
  }

  // A put or delete, an increment and an append, as one change of a row.
  void updateRow() {
    const std::string key = below(2) == 0 ? anyKey() : "k1";
    const Name counter = {randomFamily(), "counter"};
    const Name log = {randomFamily(), "b"};
    const int64_t amount = below(8) == 0 ? INT64_MAX : static_cast<int64_t>(below(9)) - 4;
    std::vector<Mutation> mutations;
    if (below(2) == 0) mutations.push_back(randomWrite(key));
    mutations.push_back(Increment(key).addColumn(counter.first, counter.second, amount));
    mutations.push_back(Append(key).addColumn(log.first, log.second, "1"));
    ModelCells expected = {
        model.update(key, counter,
                     [&](const std::string* old) {
                       const auto before = static_cast<uint64_t>(old != nullptr ? decodeCounter(*old) : 0);
                       return encodeCounter(static_cast<int64_t>(before + amount));
                     }),
        model.update(key, log, [](const std::string* old) { return (old != nullptr ? *old : "") + "1"; })};
    if (log < counter) std::swap(expected[0], expected[1]);
    ASSERT_EQ(cellsOf(table.mutateRow(mutations)), expected) << escaped(key);
  }

  void checkAndPut() {
    using Kind = Condition::Test;
    const std::string key = anyKey();
    const Name name = {randomFamily(), "b"};
    const Condition condition = {name.first, name.second, static_cast<Kind>(below(8)), randomValue("b")};
    const std::optional<ModelCell> cell = model.newest(key, name);
    const int order = (cell ? cell->value : "").compare(condition.value);
    const std::map<Kind, bool> passes = {{Kind::kEqual, order == 0},
                                         {Kind::kNotEqual, order != 0},
                                         {Kind::kLess, cell && order < 0},
                                         {Kind::kLessOrEqual, cell && order <= 0},
                                         {Kind::kGreater, cell && order > 0},
                                         {Kind::kGreaterOrEqual, cell && order >= 0},
                                         {Kind::kMissing, !cell},
                                         {Kind::kExists, cell.has_value()}};
    ModelCell put = randomCell(key);
    put.timestamp = std::max(model.now(), cell ? cell->timestamp : 0);
    if (passes.at(condition.test)) model.put(key, {put});
    ASSERT_EQ(table.checkAndMutate(condition, {Put(key).addColumn(put.family, put.qualifier, put.value)}),
              passes.at(condition.test));
  }

  template <typename Read>
  void selectAtRandom(Read& read, const std::string& key = "") {
    if (below(6) == 0) read.addFamily(randomFamily());
    for (unsigned columns = below(5) == 0 ? 1 + below(8) : 0; columns > 0; --columns) {
      const auto [family, qualifier] = randomName(key);
      read.addColumn(family, qualifier);
    }
    if (below(2) == 0) read.readVersions(1 + below(4));
    const int64_t from = below(2) == 0 ? 0 : randomTime();
    if (below(4) == 0) read.setTimeRange(from, below(2) == 0 ? INT64_MAX : std::max(from, randomTime()));
  }

  static std::string describe(const ColumnSelection& s) {
    std::string text = fmt::format("versions {}, times {} to {}, filter {}, columns {}", s.maxVersions,
                                   s.minTime, s.maxTime, escaped(s.filter), fmt::join(s.families, " "));
    for (const auto& [family, qualifier] : s.columns) text += fmt::format(" {}:{}", family, qualifier);
    return text;
  }

  ModelCells expectedRow(const std::string& key, const ColumnSelection& selection,
                         ModelScanFilter& filter) const {
    return TableModel::newestVersions(filter.apply(key, model.select(key, selection)), selection.maxVersions);
  }

  void checkGets() {
    std::vector<Get> gets;
    std::vector<ModelCells> expected;
    while (gets.size() < 30) {
      Get& get = gets.emplace_back(anyKey());
      ModelScanFilter filter = below(2) == 0 ? filters.make(false) : ModelScanFilter();
      selectAtRandom(get.setFilter(filter.text()), get.getRow());
      expected.push_back(expectedRow(get.getRow(), get.getSelection(), filter));
    }
    const std::vector<std::optional<EntityEntry>> found = table.get(gets);
    for (size_t i = 0; i < gets.size(); ++i) {
      SCOPED_TRACE(escaped(gets[i].getRow()) + ", " + describe(gets[i].getSelection()));
      ASSERT_EQ(cellsOf(found[i]), expected[i]);
      ASSERT_EQ(found[i].has_value(), !expected[i].empty());
    }
  }

  void expectRows(const std::vector<EntityEntry>& found, const ModelRows& expected) {
    for (size_t i = 0; i < std::min(found.size(), expected.size()); ++i) {
      ASSERT_EQ(found[i].getRow(), expected[i].first);
      ASSERT_EQ(cellsOf(found[i]), expected[i].second) << escaped(expected[i].first);
    }
    ASSERT_EQ(found.size(), expected.size());
    rowsCompared += found.size();
  }

  void checkScan() {
    const bool reversed = below(2) == 0;
    const std::string start = below(4) == 0 ? randomKey() : "";
    const std::string stop = below(4) == 0 ? randomKey() : "";
    const std::string prefix = below(8) == 0 ? randomKey().substr(0, 1 + below(2)) : "";
    const bool withStart = below(4) != 0;
    const bool withStop = below(4) == 0;
    const uint64_t limit = below(4) == 0 ? 1 + below(100) : UINT64_MAX;
    ModelScanFilter filter = filters.make(reversed);
    Scan scan;
    scan.withStartRow(start, withStart)
        .withStopRow(stop, withStop)
        .setRowPrefix(prefix)
        .setReversed(reversed);
    scan.setFilter(filter.text())
        .setLimit(limit)
        .setCaching(filter.page || limit < 30 ? 1 + below(5) : 10 + below(300));
    selectAtRandom(scan);
    SCOPED_TRACE(fmt::format("reversed {}, from {} to {}, prefix {}, {}", reversed, escaped(start),
                             escaped(stop), escaped(prefix), describe(scan.getSelection())));

    Keys keys = model.keys();
    if (reversed) std::ranges::reverse(keys);
    const auto isBefore = [&](const std::string& a, const std::string& b) {
      return reversed ? a > b : a < b;
    };
    ModelRows expected;
    for (const std::string& key : keys) {
      if (!start.empty() && (key == start ? !withStart : isBefore(key, start))) continue;
      if (!stop.empty() && (key == stop ? !withStop : isBefore(stop, key))) continue;
      if (!key.starts_with(prefix) || expected.size() == limit) continue;
      if (ModelCells cells = expectedRow(key, scan.getSelection(), filter); !cells.empty())
        expected.emplace_back(key, std::move(cells));
    }
    expectRows(table.scanAsync(scan).get(), expected);
  }

  // The index has each column's newest version.
  void checkQuery() {
    const Name tested = {randomFamily(), below(2) == 0 ? "a" : "b"};
    const Name excluded = below(4) == 0 ? Name(randomFamily(), "counter") : randomName("w");
    if (excluded.second == "none") return;
    const std::string value = fmt::format("p{}", below(3));
    const std::string text = fmt::format("{}.{}:{} AND NOT {}.{}:*", tested.first, tested.second, value,
                                         excluded.first, excluded.second);
    LemonQuery::Builder query = asking(text).setAllowUnknownFields();
    selectAtRandom(query);
    SCOPED_TRACE(text + ", " + describe(query.getSelection()));
    ModelRows expected;
    for (const std::string& key : model.keys()) {
      const std::string stored = model.newest(key, tested).value_or(ModelCell()).value;
      const bool isElement = stored.ends_with(']') && stored.find('"' + value + '"') != std::string::npos;
      ModelScanFilter none;
      if ((stored == value || isElement) && !model.newest(key, excluded))
        expected.emplace_back(key, expectedRow(key, query.getSelection(), none));
    }
    const ResultSet result = table.query(query.build());
    std::vector<EntityEntry> found = result.listRows(UINT64_MAX);
    std::ranges::sort(found, {}, &EntityEntry::getRow);
    ASSERT_EQ(result.getCount(), expected.size());
    expectRows(found, expected);
  }

  void splitAnyShard() {
    const std::string key = randomKey();
    for (const ShardInfo& shard : admin.describeTable("t").shards) {
      if (key > shard.range.start && (shard.range.end.empty() || key < shard.range.end))
        admin.splitShard("t", shard.id, key);
    }
  }

  void passTime() {
    model.advance((1 + below(3)) * kTick);
    now = model.now();
  }

  void step(unsigned number) {
    writeBatch(number == 0 ? 4 * kKeys : 1 + below(number % 2 == 0 ? 1000 : 10));
    if (number % 4 == 0) widen();
    for (int i = 0; i < 6 && !HasFailure(); ++i) {
      updateRow();
      checkAndPut();
    }
    const unsigned event = below(10);
    if (event < 2) admin.flush("t");
    if (event == 2) admin.compact("t");
    if (event == 3 || event == 0) server.restart();
    if (number % 8 == 7) splitAnyShard();
    // The scans then race the sweep.
    if (below(3) == 0) passTime();
    for (int i = 0; i < 12 && !HasFailure(); ++i) checkScan();
    for (int i = 0; i < 3 && !HasFailure(); ++i) checkQuery();
    checkGets();
  }

  std::mt19937 random{GetParam()};
  std::atomic<int64_t> now = kStart;
  EmbeddedServer server{32 << 20, nullptr, [this] { return now.load(); }};
  const Admin admin = server.admin();
  const LemonTable table = server.createTable(schemaWithEveryRule(), {0, 2, {"k3"}});
  TableModel model{schemaWithEveryRule().families, kStart};
  FilterMaker filters{random, {[this] { return randomKey(); }, [this] { return randomCell(); }}};
  size_t rowsCompared = 0;
};

TEST_P(DataModelTest, EveryReadEqualsTheModel) {
  for (unsigned number = 0; number < 24 && !HasFailure(); ++number) {
    SCOPED_TRACE(fmt::format("step {}", number));
    step(number);
  }
  EXPECT_GT(rowsCompared, 10 * kKeys);
  EXPECT_EQ(table.count("*"), model.keys().size());
  EXPECT_EQ(admin.verify("t"), model.keys().size());
}

INSTANTIATE_TEST_SUITE_P(Seeds, DataModelTest, testing::Range(0U, 4U));

}  // namespace
}  // namespace lemon

#include <hwy/targets.h>

#include <map>
#include <random>
#include <set>

#include "coordinator/embedded_server.h"

// Random writes, flushes, compactions and restarts, with random queries, against a map of rows.
namespace lemon {
namespace {

using Row = std::map<std::pair<std::string, std::string>, std::string>;  // By family and qualifier.

struct Question {
  std::string text;
  std::function<bool(const Row&)> accepts;
};

// Each qualifier's number of values, from terms in most rows down to terms in a few.
const std::vector<std::pair<std::string, unsigned>> kQualifiers = {
    {"a", 2}, {"b", 3}, {"c", 12}, {"r", 400}, {"list", 6}};
const std::array<std::string, 2> kFamilies = {"d", "e"};

class ModelTest : public testing::TestWithParam<int64_t> {
 protected:
  ModelTest() { hwy::SetSupportedTargetsForTest(GetParam()); }
  ~ModelTest() override { hwy::SetSupportedTargetsForTest(0); }

  unsigned below(size_t bound) { return random() % bound; }
  std::string randomValue(unsigned values) {
    return values == 3 && below(4) == 0 ? "false" : std::to_string(below(values));
  }

  Mutation randomMutation() {
    const std::string key = fmt::format("{}{}", below(8) == 0 ? 'z' : 'k', below(4000));
    Row& row = model[key];
    const std::string& family = kFamilies[below(4) / 3];
    std::optional<Mutation> mutation;
    if (const unsigned kind = below(20); kind < 2) {
      row.clear();
      mutation = Delete(key);
    } else if (kind < 3) {
      std::erase_if(row, [&](const auto& cell) { return cell.first.first == family; });
      mutation = Delete(key).addFamily(family);
    } else if (kind < 5) {
      const std::string& qualifier = kQualifiers[below(kQualifiers.size())].first;
      row.erase({family, qualifier});
      mutation = Delete(key).addColumn(family, qualifier);
    } else {
      Put put(key);
      for (unsigned cells = 1 + below(6); cells > 0; --cells) {
        const auto& [qualifier, values] = kQualifiers[below(kQualifiers.size())];
        std::string value = randomValue(values);
        if (qualifier == "list") value = fmt::format("[{},{}]", value, randomValue(values));
        put.addColumn(family, qualifier, row[{family, qualifier}] = value);
      }
      mutation = put;
    }
    if (row.empty()) model.erase(key);
    return *mutation;
  }

  Question randomCondition() {
    const auto& field = kQualifiers[below(kQualifiers.size())];
    const std::string qualifier = field.first;
    const std::string family = below(3) == 0 ? kFamilies[below(2)] : "";
    const std::string value = randomValue(field.second);
    const unsigned kind = below(6);
    const auto accepts = [=](const Row& row) {
      return std::ranges::any_of(row, [&](const auto& cell) {
        if (cell.first.second != qualifier || (!family.empty() && cell.first.first != family)) return false;
        if (kind < 2) return kind == 0 || cell.second != "false";
        return qualifier == "list" ? cell.second.find(value) != std::string::npos : cell.second == value;
      });
    };
    return {(family.empty() ? "" : family + ".") + qualifier +
                (kind == 0   ? ":*"
                 : kind == 1 ? ""
                             : ":" + value),
            accepts};
  }

  Question randomQuestion(unsigned depth) {
    if (below(40) == 0) return {"*", [](const Row&) { return true; }};
    if (depth == 0 || below(5) == 0) return randomCondition();
    if (below(5) == 0) {
      const Question inner = randomQuestion(depth - 1);
      return {"(NOT " + inner.text + ")", [inner](const Row& row) { return !inner.accepts(row); }};
    }
    const bool isAnd = below(2) == 0;
    std::vector<Question> parts(2 + below(3));
    std::string text;
    for (Question& part : parts) {
      part = randomQuestion(depth - 1);
      text += (text.empty() ? "(" : isAnd ? " AND " : " OR ") + part.text;
    }
    return {text + ")", [parts, isAnd](const Row& row) {
              const auto holds = [&](const Question& part) { return part.accepts(row); };
              return isAnd ? std::ranges::all_of(parts, holds) : std::ranges::any_of(parts, holds);
            }};
  }

  static Row rowFrom(const EntityEntry& entry) {
    Row row;
    for (const Column& column : entry.getColumns()) row[{column.family, column.qualifier}] = column.value;
    return row;
  }

  void check(const Question& question) {
    SCOPED_TRACE(question.text);
    std::map<std::string, Row> expected;
    std::ranges::copy_if(model, std::inserter(expected, expected.end()),
                         [&](const auto& entry) { return question.accepts(entry.second); });
    const LemonQuery query =
        asking(question.text).setAllowUnknownFields().setWithCount().setCaching(1 + below(900)).build();
    const ResultSet result = table.query(query);
    ASSERT_EQ(result.getCount(), expected.size());
    std::map<std::string, Row> found;
    Keys order;
    while (const std::optional<EntityEntry> entry = result.next()) {
      found[order.emplace_back(entry->getRow())] = rowFrom(*entry);
    }
    ASSERT_EQ(order.size(), expected.size());
    ASSERT_TRUE(found == expected);
    const size_t offset = below(order.size() + 1);
    ASSERT_EQ(keysOf(table.query(query).listRows(offset, 20)),
              Keys(order.data() + offset, order.data() + std::min(order.size(), offset + 20)));
  }

  // Uses the first shard's IDs up to one that the next rows will run past.
  void skipIdsTo(uint64_t id) {
    BufferedWriter writer(server.connect(), "t");
    const Put put = rowOf("filler", {{"a", "0"}});
    const Delete deletion("filler");
    for (; usedIds < id; ++usedIds) {
      writer.put(put);
      writer.remove(deletion);
    }
    writer.flush();
  }

  void writeBatch(unsigned size) {
    std::vector<Mutation> batch;
    while (batch.size() < size) {
      const size_t rowsBefore = model.size();
      batch.push_back(randomMutation());
      if (model.size() > rowsBefore && batch.back().getRow() < "m") ++usedIds;
    }
    table.batch(batch);
  }

  std::mt19937 random{static_cast<unsigned>(std::countr_zero(static_cast<uint64_t>(GetParam())))};
  // So little memory that the caches overflow, and flushes come by themselves.
  EmbeddedServer server{16 << 20};
  const LemonTable table = server.createTable({"t", {"d", "e"}}, {0, 2, {"m"}});
  std::map<std::string, Row> model;
  uint64_t usedIds = 0;
};

TEST_P(ModelTest, EveryAnswerEqualsAPlainScan) {
  const Admin admin = server.admin();
  for (const uint64_t boundary : {uint64_t{1} << 16, uint64_t{1} << 20}) {
    skipIdsTo(boundary - (model.empty() ? 2000 : 300));
    for (int step = 0; step < 40; ++step) {
      writeBatch(1 + below(step % 2 == 0 ? 800 : 8));
      const unsigned event = below(12);
      if (event < 3) admin.flush("t");
      if (event == 3) admin.compact("t");
      if (event == 4 || event == 0) server.restart();
      for (int question = 0; question < 5; ++question) ASSERT_NO_FATAL_FAILURE(check(randomQuestion(3)));
    }
    ASSERT_GT(usedIds, boundary + 300);
    std::map<std::string, Row> scanned;
    for (const EntityEntry& entry : table.scanAsync({}).get()) scanned[entry.getRow()] = rowFrom(entry);
    ASSERT_TRUE(scanned == model);
    ASSERT_EQ(admin.verify("t"), model.size());
  }
}

INSTANTIATE_TEST_SUITE_P(Simd, ModelTest, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace lemon

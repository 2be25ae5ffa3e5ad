#include <future>
#include <map>
#include <random>
#include <set>

#include "coordinator/embedded_server.h"

namespace lemon {
namespace {

constexpr SegmentOptions kReplace = {.replace = true};

std::string keyOf(unsigned number) { return fmt::format("{}{}", "akz"[number % 3], number); }

class SegmentTest : public testing::Test {
 protected:
  SegmentTest() {
    table.put({rowOf("a", {{"city", "SZ"}}), rowOf("k", {{"city", "SZ"}, {"vip", "yes"}}),
               rowOf("z", {{"city", "GZ"}})});
  }

  void fill(unsigned rows) {
    BufferedWriter writer(server.connect(), "t");
    for (unsigned i = 0; i < rows; ++i) writer.put(rowOf(keyOf(i), {{"odd", i % 2 == 1 ? "true" : "false"}}));
    writer.flush();
  }

  Keys names() const {
    Keys all;
    for (const SegmentInfo& segment : segments.list())
      all.push_back(segment.name + (segment.isComplete ? "" : "?"));
    return all;
  }

  testing::AssertionResult isRefused(const std::string& query, const std::string& why) const {
    return throwsError([&] { table.count(query); }, ErrorCode::kInvalidArgument, why);
  }

  EmbeddedServer server;
  const Admin admin = server.admin();
  const LemonTable table = server.createTable({"t"}, {0, 2, {"m"}});
  const Segments segments = table.segments();
};

TEST_F(SegmentTest, ASavedQueryStaysLiveAndASnapshotDoesNot) {
  segments.saveQuery("live", "city:SZ");
  EXPECT_EQ(segments.saveSnapshot("then", "@live"), 2);
  segments.saveQuery("深 圳", "NOT @then");
  table.put({rowOf("a", {{"city", "GZ"}}), rowOf("z", {{"city", "SZ"}})});
  EXPECT_EQ(matches(table, "@live"), (Keys{"k", "z"}));
  EXPECT_EQ(matches(table, "@then"), (Keys{"a", "k"}));
  EXPECT_EQ(matches(table, R"(@live AND NOT @"深 圳")"), Keys{"k"});
  EXPECT_THAT(table.explain(asking("@live").build()), testing::HasSubstr("query: city:SZ"));

  const SegmentInfo info = segments.list().at(1);
  EXPECT_EQ(std::tuple(info.name, info.kind, info.query),
            std::tuple("then", SegmentKind::kSnapshot, "@live"));
  EXPECT_GT(info.createdAt, 0);
}

TEST_F(SegmentTest, AnExcludedKeyStaysExcludedWhateverHappensToItsRow) {
  EXPECT_EQ(segments.upload("optout", {"n", "a"}), 2);
  const auto expectExcluded = [&](uint64_t rowsInSegment) {
    EXPECT_EQ(matches(table, "NOT @optout"), (Keys{"k", "z"}));
    EXPECT_EQ(table.count("@optout"), rowsInSegment);
    EXPECT_EQ(table.scanAsync({}).get().size(), 2 + rowsInSegment);
    EXPECT_EQ(admin.verify("t"), 2 + rowsInSegment);
  };
  expectExcluded(1);
  EXPECT_FALSE(table.get(Get("n")));
  table.put(rowOf("n", {{"city", "SZ"}}));
  expectExcluded(2);
  EXPECT_EQ(table.get(Get("n"))->getColumns().size(), 1);
  EXPECT_EQ(table.query(asking("@optout").build()).listRows().at(0).getColumns().size(), 1);
  table.remove(Delete("n"));
  expectExcluded(1);
  admin.compact("t");
  server.restart();
  table.put(rowOf("n", {{"city", "GZ"}}));
  expectExcluded(2);
}

TEST_F(SegmentTest, NoQuerySeesAnUploadBeforeItIsFinished) {
  const std::string first = segments.beginUpload("list");
  segments.addKeys(first, {"a"});
  EXPECT_TRUE(isRefused("@list", "segment @list is not complete"));
  segments.finishUpload(first);
  segments.finishUpload(first);
  EXPECT_TRUE(
      throwsError([&] { segments.addKeys(first, {"k"}); }, ErrorCode::kInvalidArgument, "not being filled"));

  const std::string second = segments.beginUpload("list", kReplace);
  segments.addKeys(second, {"k"});
  server.restart();
  EXPECT_EQ(names(), (Keys{"list", "list?"}));
  EXPECT_EQ(matches(table, "@list"), Keys{"a"});
  const std::string third = segments.beginUpload("list", kReplace);
  EXPECT_TRUE(
      throwsError([&] { segments.finishUpload(second); }, ErrorCode::kNotFound, "another of its name"));
  segments.addKeys(third, {"z"});
  segments.finishUpload(third);
  EXPECT_EQ(matches(table, "@list"), Keys{"z"});
}

TEST_F(SegmentTest, AFailedUploadLeavesTheOldSegment) {
  segments.upload("list", {"a"});
  EXPECT_TRUE(
      throwsError([&] { segments.upload("list", {"k"}); }, ErrorCode::kAlreadyExists, "@list already"));
  EXPECT_TRUE(throwsError([&] { segments.upload("list", {"k", ""}, kReplace); }, ErrorCode::kInvalidArgument,
                          "key 2 of the upload"));
  EXPECT_EQ(names(), Keys{"list"});
  EXPECT_EQ(matches(table, "@list"), Keys{"a"});
}

TEST_F(SegmentTest, QueriesSeeTheOldOrTheNewWhileOneIsReplaced) {
  fill(3000);
  segments.saveSnapshot("half", "odd:true");
  segments.saveQuery("through", "@half");
  auto replacing = std::async(std::launch::async, [&] {
    for (int i = 0; i < 3; ++i) {
      segments.saveSnapshot("half", "odd:* AND NOT @half", kReplace);
      segments.saveQuery("half", i % 2 == 0 ? "odd:true" : "odd:false", kReplace);
    }
  });
  while (replacing.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
    const uint64_t odd = table.count("@half AND @through AND odd:true");
    ASSERT_TRUE(odd == 0 || odd == 1500) << odd;
    ASSERT_EQ(table.count("@half"), 1500);
  }
  replacing.get();
}

TEST_F(SegmentTest, RefusesWhatWouldLeaveAQueryWithoutAMeaning) {
  const auto refuses = [&](const std::string& name, const std::string& query, const std::string& why) {
    return throwsError([&] { segments.saveQuery(name, query, kReplace); }, ErrorCode::kInvalidArgument, why);
  };
  segments.saveQuery("first", "vip");
  segments.saveQuery("second", "@first OR city:GZ");
  EXPECT_TRUE(refuses("first", "NOT @second", "@first uses @second uses @first"));
  EXPECT_TRUE(refuses("third", "@Frist", "no segment @Frist; did you mean @first?"));
  EXPECT_TRUE(refuses("third", "NOT vips", "no field"));
  EXPECT_TRUE(refuses("third", "(vip", "column 1"));
  EXPECT_TRUE(refuses("a\nb", "vip", "cannot name a segment"));
  EXPECT_TRUE(
      throwsError([&] { segments.drop("first"); }, ErrorCode::kInvalidArgument, "is used by @second"));
  EXPECT_EQ(matches(table, "@second"), (Keys{"k", "z"}));
  segments.drop("second");
  segments.drop("first");
  EXPECT_TRUE(isRefused("NOT @first", "no segment @first"));
  EXPECT_TRUE(throwsError([&] { segments.drop("first"); }, ErrorCode::kNotFound, "no segment @first"));
}

TEST_F(SegmentTest, RefusesSavedQueriesThatMultiplyPastTheLimits) {
  const auto times = [](const std::string& term, int count) {
    std::string text = term;
    while (--count > 0) text += " OR " + term;
    return text;
  };
  segments.saveQuery("a", times("vip", 200));
  segments.saveQuery("b", times("@a", 200));
  EXPECT_EQ(table.count("@b"), 1);
  EXPECT_TRUE(throwsError([&] { table.count(times("@b", 200)); }, ErrorCode::kLimitExceeded, "written out"));
}

TEST_F(SegmentTest, ALongListOfValuesStillFitsBesideASegment) {
  table.put(rowOf("listed", {{"a_field_with_a_name_of_some_length_in_every_term_of_the_query", "7"}}));
  table.segments().saveQuery("none", "NOT *");
  std::string query = "NOT @none AND a_field_with_a_name_of_some_length_in_every_term_of_the_query:(";
  for (int i = 0; i < 90'000; ++i) query += std::to_string(i) + ' ';
  EXPECT_EQ(table.count(query + ')'), 1);
}

TEST_F(SegmentTest, TruncatingDropsTheSegments) {
  segments.upload("optout", {"a"});
  admin.truncateTable("t");
  table.put(rowOf("a", {{"city", "SZ"}}));
  EXPECT_TRUE(isRefused("NOT @optout", "no segment @optout"));
}

TEST_F(SegmentTest, DeletesAndTagsEveryMatchInManyBatches) {
  fill(45'000);
  EXPECT_EQ(table.tagByQuery("odd:true AND NOT seen", {{"d", "seen", "1"}, {"d", "odd", std::nullopt}}, true),
            22'500);
  EXPECT_EQ(table.count("seen:1 AND NOT odd:*"), 22'500);
  EXPECT_EQ(table.deleteByQuery("NOT (seen OR vip)"), 22'502);
  EXPECT_EQ(table.deleteByQuery("city:GZ"), 0);
  EXPECT_EQ(admin.verify("t"), 22'501);
}

TEST_F(SegmentTest, ChangesNothingForAQueryOrATagThatIsRefused) {
  EXPECT_TRUE(throwsError([&] { table.deleteByQuery("NOT vips"); }, ErrorCode::kInvalidArgument, "no field"));
  EXPECT_TRUE(throwsError([&] { table.deleteByQuery(""); }, ErrorCode::kInvalidArgument, "expected a term"));
  EXPECT_TRUE(
      throwsError([&] { table.tagByQuery("*", {{"e", "x", "1"}}); }, ErrorCode::kInvalidArgument, "family"));
  EXPECT_EQ(table.count("*"), 3);
}

// Whichever comes first, a row that is kept ends up with just the cells that kept it.
TEST_F(SegmentTest, NeverChangesARowThatHasStoppedMatching) {
  constexpr unsigned kRows = 600;
  for (const bool deletes : {true, false}) {
    std::atomic<bool> isDone = false;
    auto changing = std::async(std::launch::async, [&] {
      uint64_t rows = 0;
      while (!isDone) {
        rows += deletes ? table.deleteByQuery("state:doomed", true)
                        : table.tagByQuery("state:doomed", {{"d", "state", "hit"}}, true);
      }
      return rows;
    });
    std::vector<std::future<bool>> writers;
    writers.reserve(6);
    for (unsigned writer = 0; writer < 6; ++writer) {
      writers.push_back(std::async(std::launch::async, [&, writer] {
        bool isKept = true;
        for (unsigned i = writer; i < kRows; i += 6) {
          table.put(rowOf(keyOf(i), {{"state", "doomed"}}));
          table.put(rowOf(keyOf(i), {{"state", "kept"}}));
          isKept &= table.get(Get(keyOf(i))).has_value();
        }
        return isKept;
      }));
    }
    for (auto& writer : writers) writer.wait();
    isDone = true;
    for (auto& writer : writers) EXPECT_TRUE(writer.get());
    EXPECT_LE(changing.get(), kRows);
    EXPECT_EQ(table.count("state:kept"), kRows);
  }
}

// Random writes and changes of segments, across flushes, restarts and splits.
class SegmentModelTest : public SegmentTest {
 protected:
  struct Question {
    std::string text;
    std::function<bool(const std::string& key)> accepts;
  };

  unsigned below(size_t bound) { return random() % bound; }
  std::string randomKey() { return keyOf(below(600)); }

  // It uses only the segments below a number, so that none uses itself.
  Question question(unsigned segmentsBelow, unsigned depth = 2) {
    if (depth == 0 && segmentsBelow > 0 && below(3) != 0) {
      const unsigned number = below(segmentsBelow);
      return {fmt::format("@s{}", number),
              [this, number](const std::string& key) { return saved[number](key); }};
    }
    if (depth == 0) {
      const std::string value = std::to_string(below(3));
      return {"x:" + value, [this, value](const std::string& key) { return rows.at(key) == value; }};
    }
    const Question a = question(segmentsBelow, depth - 1);
    const Question b = question(segmentsBelow, below(depth));
    const unsigned kind = below(3);
    return {fmt::format("({} {} {})", a.text, std::array{"AND", "OR", "AND NOT"}[kind], b.text),
            [=](const std::string& key) {
              return kind == 1 ? a.accepts(key) || b.accepts(key)
                               : a.accepts(key) && b.accepts(key) == (kind == 0);
            }};
  }

  Keys expected(const Question& asked) const {
    Keys keys;
    for (const auto& row : rows) {
      if (asked.accepts(row.first)) keys.push_back(row.first);
    }
    return keys;
  }

  void define(unsigned number, unsigned defined) {
    const std::string name = fmt::format("s{}", number);
    const unsigned kind = below(3);
    const Question asked = question(kind == 0 ? number : defined);
    if (kind == 0) {
      segments.saveQuery(name, asked.text, kReplace);
      saved[number] = asked.accepts;
      return;
    }
    Keys keys(below(400));
    std::ranges::generate(keys, [&] { return randomKey(); });
    if (kind == 1) keys = expected(asked);
    EXPECT_EQ(
        kind == 1 ? segments.saveSnapshot(name, asked.text, kReplace) : segments.upload(name, keys, kReplace),
        keys.size());
    saved[number] = [set = std::set(keys.begin(), keys.end())](const std::string& key) {
      return set.contains(key);
    };
  }

  void write() {
    std::vector<Mutation> batch;
    while (batch.size() < 200) {
      const std::string key = randomKey();
      const bool deletes = below(4) == 0;
      batch.push_back(deletes ? Mutation(Delete(key))
                              : rowOf(key, {{"x", rows[key] = std::to_string(below(3))}}));
      if (deletes) rows.erase(key);
    }
    table.batch(batch);
  }

  void changeByQuery(bool deletes) {
    const Question asked = question(saved.size());
    const Keys keys = expected(asked);
    EXPECT_EQ(deletes ? table.deleteByQuery(asked.text) : table.tagByQuery(asked.text, {{"d", "x", "0"}}),
              keys.size());
    for (const std::string& key : keys) {
      rows[key] = "0";
      if (deletes) rows.erase(key);
    }
  }

  void split() {
    const std::string key = randomKey();
    for (const ShardInfo& shard : admin.describeTable("t").shards) {
      if (key > shard.range.start && (shard.range.end.empty() || key < shard.range.end))
        admin.splitShard("t", shard.id, key);
    }
  }

  std::mt19937 random{1};
  std::map<std::string, std::string> rows;  // By key, the value of x.
  std::array<std::function<bool(const std::string&)>, 4> saved;
};

TEST_F(SegmentModelTest, EveryAnswerEqualsTheModel) {
  ASSERT_EQ(table.deleteByQuery("*"), 3);
  write();
  for (unsigned number = 0; number < saved.size(); ++number) define(number, number);
  for (int step = 0; step < 50; ++step) {
    write();
    if (below(2) == 0) define(below(saved.size()), saved.size());
    if (below(3) == 0) changeByQuery(below(2) == 0);
    const unsigned event = below(10);
    if (event < 2) admin.flush("t");
    if (event == 1 || event == 2) server.restart();
    if (event == 3) split();
    for (int i = 0; i < 6; ++i) {
      const Question asked = question(saved.size());
      ASSERT_EQ(matches(table, asked.text), expected(asked)) << "step " << step << ": " << asked.text;
      ASSERT_EQ(table.count("NOT " + asked.text), rows.size() - expected(asked).size());
    }
  }
  EXPECT_EQ(admin.verify("t"), rows.size());
}

}  // namespace
}  // namespace lemon

#include <array>
#include <random>

#include "base/text.h"
#include "query/parser.h"
#include "support/assertions.h"

namespace lemon {
namespace {

using Kind = Query::Kind;

constexpr auto kPieces = std::to_array<std::string_view>(
    {"a", "b",  "Z9",     "AND", "or", "Not", " ",  " ",   "\n", ":",   "(",  ")",        "\"",      "\\",
     "*", ".",  "-",      "+",   "!",  "=",   "<",  "[",   "]",  "@",   "&",  "||",       ",",       "'",
     "“", "（", "\u00a0", "深",  "：", "\\x", "41", "\\u", "/8", "::1", "\t", "_exists_", "10.0.0.0"});

class RandomQueries {
 public:
  explicit RandomQueries(unsigned seed) : random_(seed) {}

  std::string text(size_t mostPieces) {
    std::string out;
    for (size_t pieces = below(mostPieces + 1); pieces > 0; --pieces) {
      out += below(8) == 0 ? std::string(1, static_cast<char>(below(256)))
                           : std::string(kPieces[below(kPieces.size())]);
    }
    return out;
  }

  // A tree with no NOT directly under a NOT, as the parser makes them.
  Query tree(int depth, bool mayBeNot = true) {
    Query query{static_cast<Kind>(below(depth == 0 ? 4 : mayBeNot ? 7 : 6))};
    if (query.kind == Kind::kEquals && below(2) == 0) {
      query.kind = std::array{Kind::kRange, Kind::kPrefix, Kind::kSegment}[below(3)];
    }
    if (query.kind == Kind::kSegment) {
      query.value = text(3);
    } else if (query.kind == Kind::kNot) {
      query.children.push_back(tree(depth - 1, false));
    } else if (query.kind == Kind::kAnd || query.kind == Kind::kOr) {
      for (size_t children = 2 + below(3); children > 0; --children)
        query.children.push_back(tree(depth - 1));
    } else if (query.kind != Kind::kAll) {
      query.field = {.name = text(3), .exactCase = below(2) == 0};
      if (below(4) == 0) query.field.family = text(2);
      if (query.kind == Kind::kEquals || query.kind == Kind::kPrefix) query.value = text(3);
      if (query.kind == Kind::kRange) addBounds(query);
    }
    return query;
  }

 private:
  size_t below(size_t bound) { return random_() % bound; }

  void addBounds(Query& range) {
    for (Bound* bound : {&range.lower, &range.upper}) {
      bound->kind = static_cast<Bound::Kind>(below(3));
      if (bound->kind == Bound::Kind::kOpen) continue;
      bound->text = text(3);
      range.comparesBytes = below(3) == 0;
    }
  }

  std::mt19937 random_;
};

// A name that can be written only in quotes comes back as exact. Nothing else may differ.
bool cameBack(const Query& written, const Query& read) {
  return read.kind == written.kind && read.field.family == written.field.family &&
         read.field.name == written.field.name && (read.field.exactCase || !written.field.exactCase) &&
         read.value == written.value && read.lower == written.lower && read.upper == written.upper &&
         read.comparesBytes == written.comparesBytes &&
         std::ranges::equal(written.children, read.children, cameBack);
}

TEST(RoundTrip, AnyTreeIsSpelledSoThatItParsesBack) {
  RandomQueries random(1);
  for (int i = 0; i < 30'000; ++i) {
    const Query tree = random.tree(3);
    const std::string text = toString(tree);
    const absl::StatusOr<Query> read = parseQuery(text);
    ASSERT_TRUE(read.ok()) << text << "\n" << read.status();
    ASSERT_TRUE(cameBack(tree, *read)) << text << "\n" << toString(*read);
    ASSERT_EQ(toString(*read), text);
  }
}

TEST(RoundTrip, AnyTextIsRefusedAtAPlaceOrKeepsItsTree) {
  RandomQueries random(2);
  int parsed = 0;
  for (int i = 0; i < 100'000; ++i) {
    const std::string text = random.text(8);
    const absl::StatusOr<Query> query = parseQuery(text);
    if (query.ok()) {
      ++parsed;
      ASSERT_TRUE(cameBack(*query, must(parseQuery(toString(*query))))) << escaped(text);
    } else {
      ASSERT_TRUE(messageOf(query.status()).ends_with('^')) << escaped(text);
    }
  }
  EXPECT_GT(parsed, 5'000);
}

TEST(RoundTrip, QuotesOnlyWhereNeeded) {
  for (const char* text :
       {"City:SZ",       "City:深圳",   "and:OR",         "Info.Age:25-30",     "@timestamp:22:00",
        R"("City":SZ)",  R"(a:"b c")",  R"(a:"")",        R"(a:"\xff")",        R"(Info."a b":*)",
        R"("Info".age)", "age:>=20",    "age:[20 TO 30}", R"(a:<b"1")",         "at:>now-30d",
        "geo:wx4g*",     R"(a:"b c"*)", "ip:::1/128",     R"(ip:"10.0.0.0/8")", "@vip",
        R"(@"a b")"}) {
    EXPECT_EQ(toString(must(parseQuery(text))), text);
  }
}

}  // namespace
}  // namespace lemon

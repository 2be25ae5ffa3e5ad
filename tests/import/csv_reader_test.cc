#include "import/reading.h"

namespace lemon {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Csv, EverydayFormsGiveTheSameRows) {
  for (const std::string text : {
           "_key,b,a\n1,x y,007\n2,,z\n",
           "\xef\xbb\xbf_key,b,a\r\n1,x y,007\r\n2,,z",
           "_key,b,a\r1,x y,007\r2,,z\r",
           "\n\n_key,b,a\n\n1,x y,007\n,,\n  \n2,,z\n\n",
           "_key,b,a,\n1,x y,007,\n2,,z,\n",
           "_key;b;a\n1;x y;007\n2;;z\n",
           "_key\tb\ta\n1\tx y\t007\n2\t\tz\n",
           "_key|b|a\n1|x y|007\n2||z\n",
           " _key ,b , a\n1,x y,007\n2,,z\n",
           "_key, b, a\n1, \"x y\", 007\n2, , z\n",
           "\"_key\",\" b \",\"a\"\n\"1\",\"x y\",\"007\"\n\"2\",\"\",\"z\"\n",
       }) {
    EXPECT_THAT(rowsOf(text), ElementsAre("1 d:a=007 d:b=x y", "2 d:a=z")) << text;
  }
}

TEST(Csv, ValuesStayAsWritten) {
  EXPECT_THAT(rowsOf("_key,a,b\n1, x ,5\" disk\n2,\"p,\"\"q\"\"\n\nr\",null\n"),
              ElementsAre("1 d:a= x  d:b=5\" disk", "2 d:a=p,\"q\"\n\nr d:b=null"));
}

TEST(Csv, LinesInsideQuotesAreCounted) {
  const Reading reading = readText("_key,a\n1,\"x\ny\"\n2,\"x\ny\",z\n");
  EXPECT_THAT(reading.error, HasSubstr("line 4: the row has 3 fields and the header has 2"));
  EXPECT_THAT(reading.rows, ElementsAre("1 d:a=x\ny"));
  EXPECT_EQ(reading.end.nextLine, 4);
}

TEST(Csv, TheDelimiterIsTheHeadersCommonestUnlessGiven) {
  EXPECT_THAT(rowsOf("_key;\"a,b,c\";d,e\n1;2;3,5\n"), ElementsAre("1 d:a,b,c=2 d:d,e=3,5"));
  EXPECT_THAT(readText("_key;a,b\n1;2,3\n").error, HasSubstr("say which with --delimiter"));
  EXPECT_THAT(rowsOf("_key;a,b\n1;2,3\n", {.delimiter = ';'}), ElementsAre("1 d:a,b=2,3"));
  EXPECT_THAT(rowsOf("id\na;b\n", {.delimiter = ',', .keyColumn = "id"}), ElementsAre("a;b d:id=a;b"));
}

TEST(Csv, WhatCouldBeMisreadIsRefused) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"Sales report\na,b\n1,2\n", "line 2: the header is the one column \"Sales report\""},
      {"Sales report\n\na;b\n1;2\n", "line 3: the header is the one column"},
      {"Sales report,,\na,b,c\n", "line 2: column 2 has no name in the header. If the first line is a title"},
      {"Sales, 2024\na,b,c\n",
       "line 2: the row has 3 fields and the header has 2. If the first line is a title"},
      {"a,,c\n1,2,3\n", "line 1: column 2 has no name"},
      {"a,b,\n1,2,\n1,2,3\n", "line 3: column 3 has no name"},
      {"a,b, a\n1,2,3\n", "line 1: the header has \"a\" twice"},
      {"a,b\n1,2\n3\n", "line 3: the row has 1 field and"},
      {"a,b\n1,2\na,b\n", "line 3: the row repeats the header"},
      {"a,b\n1,\"2\n3,4\n", "line 2: the quote that opens field 2 is never closed"},
      {"a,b\n\"1\"x,2\n", "line 2: text follows the closing quote of field 1"},
      {"a,b\n1,2\r3,4\n", "line 2: a carriage return"},
      {"a,b\n1,M\xfcnchen\n", "line 2: the text is not UTF-8"},
      {"_key,b\n1,2\n,3\n", "line 3: the row's key, \"_key\", is empty"},
      {"\xff\xfe_\0k\0"s, "is UTF-16"},
      {"a\0,\0b\0\n\0"s, "UTF-16 or binary"},
      {"\x1f\x8b\x08", "is compressed with gzip"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(readText(text).error, HasSubstr(message));
}

TEST(Csv, TheLinesOfALongTitleAreNoRows) {
  const Reading reading = readText("# Sales\n# Exported in 2024\na,b\n1,2\n");
  EXPECT_THAT(reading.error, HasSubstr("line 3: the header is the one column \"# Sales\""));
  EXPECT_EQ(reading.batches, 0);
}

TEST(Csv, AMissingKeyColumnIsRefusedAtTheHeader) {
  EXPECT_THAT(readText("ID,a\n1,2\n", {.keyColumn = "id"}).error,
              HasSubstr("line 1: the header has no key column \"id\"; it has \"ID, a\""));
}

TEST(Csv, GoingOnFromALineStillReadsTheHeader) {
  EXPECT_THAT(rowsOf("_key,a\n1,\"x\ny\"\n\"bad\"line\n3,z\n", {.fromLine = 5}), ElementsAre("3 d:a=z"));
}

}  // namespace
}  // namespace lemon

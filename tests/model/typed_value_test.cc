#include "model/typed_value.h"

#include <gtest/gtest.h>

#include <cmath>

namespace lemon {
namespace {

std::string canonical(FieldType type, std::string_view value) {
  const std::optional<Ordinal> ordinal = parseOrdinal(type, value);
  return ordinal ? formatOrdinal(type, *ordinal) : "none";
}

TEST(TypedValue, IntegersAreExactAndOtherNumbersAreDoubles) {
  EXPECT_EQ(parseNumber("18446744073709551615"), 18446744073709551615.0L);
  EXPECT_EQ(parseNumber("-9007199254740993"), -9007199254740993.0L);
  EXPECT_EQ(parseNumber("+.1"), 0.1);
  EXPECT_EQ(parseNumber("-1e999"), -INFINITY);
  EXPECT_EQ(parseNumber("1e-999"), 0);
  for (const char* text :
       {"", "-", "+-1", "--1", "++1", ".", "1e", "1 ", " 1", "1,000", "0x1p3", "nan", "info", "1_0"}) {
    EXPECT_EQ(parseNumber(text), std::nullopt) << text;
  }
}

TEST(TypedValue, AnIntIsWholeAndHas64Bits) {
  EXPECT_EQ(canonical(FieldType::kInt, "-9223372036854775808"), "-9223372036854775808");
  EXPECT_EQ(canonical(FieldType::kInt, "+0025.0"), "25");
  for (const char* text : {"-9223372036854775809", "9007199254740993.5", "2.5", "inf"}) {
    EXPECT_FALSE(fitsType(FieldType::kInt, text)) << text;
  }
  EXPECT_TRUE(fitsType(FieldType::kFloat, "NaN"));
  EXPECT_EQ(canonical(FieldType::kFloat, "NaN"), "none");
  EXPECT_EQ(canonical(FieldType::kFloat, "-0.0"), "0");
}

TEST(TypedValue, TimesAreReadInTheirZonesAndWrittenInUtc) {
  for (const auto& [text, utc] : std::initializer_list<std::pair<const char*, const char*>>{
           {"2020/02/29", "2020-02-29T00:00:00Z"},
           {"2019-07-05 22:00 -0330", "2019-07-06T01:30:00Z"},
           {"1969-12-31T23:59:59.5Z", "1969-12-31T23:59:59.500Z"},
           {"9999-12-31T23:59:59,123456789 UTC", "9999-12-31T23:59:59.123456Z"},
           {"2016-12-31T23:59:60Z", "2017-01-01T00:00:00Z"}}) {
    EXPECT_EQ(canonical(FieldType::kTime, text), utc);
  }
  for (const char* text :
       {"2019-02-29", "2019-7-5", "05/07/2019", "2019-07/05", "2019-07-05T", "2019-07-05T24:00",
        "2019-07-05T10", "2019-07-05T10:00+8", "2019-07-05T10:00 ", "2019-00-10", "1562284800"}) {
    EXPECT_FALSE(fitsType(FieldType::kTime, text)) << text;
  }
  EXPECT_EQ(canonical(FieldType::kTimeSeconds, "-0.25"), "1969-12-31T23:59:59.750Z");
  EXPECT_EQ(canonical(FieldType::kTimeMillis, "1e18"), "none");
}

}  // namespace
}  // namespace lemon

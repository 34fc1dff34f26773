#include "support/text.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "support/disk_cache.hpp"
#include "support/platform.hpp"
#include "tests/helpers/scratch.hpp"
#include "vktune/dtype.hpp"
#include "vktune/error.hpp"

namespace vktune::test {
namespace {

TEST(Text, ParsesDurations) {
  EXPECT_EQ(parse_duration("90"), 90);
  EXPECT_EQ(parse_duration("1.5m"), 90);
  EXPECT_EQ(parse_duration(" 2 MIN"), 120);
  EXPECT_EQ(parse_duration("500ms"), 0.5);
  for (const char* bad : {"", "s", "3 days", "0", "-1s", "nan", "inf", "1e99h"}) {
    EXPECT_THROW(parse_duration(bad), InputError) << bad;
  }
}

TEST(Text, QuotesWithoutControlCharactersOrBrokenOnes) {
  EXPECT_EQ(quote("a\x1b[2Jb\n"), "'a\\x1b[2Jb\\x0a'");
  EXPECT_EQ(quote(std::string(79, 'x') + "éé"), "'" + std::string(79, 'x') + "...'");
}

TEST(DType, EveryHalfSurvivesARoundTrip) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    for (std::uint32_t bits = 0; bits <= 0xffff; ++bits) {
      const float value = decode(dtype, bits);
      ASSERT_TRUE(std::isnan(value) ? std::isnan(decode(dtype, encode(dtype, value))) : encode(dtype, value) == bits)
          << bits;
    }
  }
}

TEST(DType, RoundsToNearestEven) {
  EXPECT_EQ(encode(DType::f16, 1), 0x3c00);
  EXPECT_EQ(decode(DType::f16, encode(DType::f16, 2049)), 2048);
  EXPECT_EQ(decode(DType::f16, encode(DType::f16, 2051)), 2052);
  EXPECT_EQ(decode(DType::f16, encode(DType::f16, 65519)), 65504);
  EXPECT_EQ(decode(DType::f16, encode(DType::f16, 65520)), INFINITY);
  EXPECT_EQ(encode(DType::f16, 0x1p-25F), 0);
  EXPECT_EQ(encode(DType::f16, 0x1.8p-24F), 2);
  EXPECT_EQ(decode(DType::bf16, encode(DType::bf16, 257)), 256);
  EXPECT_EQ(decode(DType::bf16, encode(DType::bf16, 259)), 260);
}

TEST(DiskCache, TakesADamagedEntryForAMissAndStaysBounded) {
  const Scratch scratch;
  const ScopedEnvironment folder("VKTUNE_CACHE", scratch.path());
  const DiskCache cache("kind");
  cache.store("key", "value");
  EXPECT_EQ(cache.load("key"), "value");
  const std::string entry = "kind/" + digest("key");
  scratch.write(entry, scratch.read(entry) + "x");
  EXPECT_EQ(cache.load("key"), std::nullopt);

  for (const char* key : {"a", "b", "c"}) cache.store(key, std::string(1000, 'x'));
  cache.trim(2500);
  EXPECT_EQ(cache.load("a").has_value() + cache.load("b").has_value() + cache.load("c").has_value(), 2);
}

}  // namespace
}  // namespace vktune::test

// What tools/fuzz has found, cut down to its cause.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "tests/fuzz/readers.hpp"
#include "tests/helpers/scratch.hpp"
#include "vktune/error.hpp"

namespace vktune::test {
namespace {

std::string stored(const std::string& name) {
  return read_file(source_folder() / "tests/stored/v1" / name, kMiB);
}

TEST(Fuzzing, ItsSeedsGetThroughTheirReaders) {
  EXPECT_NO_THROW(feed("workload", stored("workload.json")));
  EXPECT_NO_THROW(feed("manifest", stored("kernel/lookup.json")));
  EXPECT_NO_THROW(feed("export", stored("export.json")));
  EXPECT_NO_THROW(feed("problem", "gemm:m=64,n=48,k=32"));
}

TEST(Fuzzing, TheManifestsThatItFoundAreRefusedWithTheirCause) {
  constexpr std::int64_t kLargest = std::numeric_limits<std::int64_t>::max();
  const std::vector<std::tuple<std::string, Json, std::string>> findings = {
      {"/workspace/found", "72057594037927935 * places", "overflows"},
      {"/workspace", {{"found", kLargest}, {"spare", kLargest}}, "workspace"},
      {"/passes/0/groups", "blocks / SPARE", "divides by zero"},
      {"/passes/0/order", 1e308, "'order' is too large"},
      {"/passes/0/order", 0.5, "'order' must be a whole number"}};
  for (const auto& [place, value, cause] : findings) {
    Json manifest = parse_json(stored("kernel/lookup.json"));
    manifest[Json::json_pointer(place)] = value;
    EXPECT_TRUE(throws<InputError>([&] { feed("manifest", manifest.dump()); }, {cause})) << place;
  }
}

}  // namespace
}  // namespace vktune::test

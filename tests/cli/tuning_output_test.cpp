#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "generator/workload.hpp"
#include "support/text.hpp"
#include "tests/helpers/command.hpp"
#include "tests/helpers/sql.hpp"

namespace vktune::test {
namespace {

void expect_at_most_100_columns(const std::string& text) {
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with("Database:")) continue;  // a path cannot be wrapped
    EXPECT_LE(line.size(), 100) << line;
  }
}

TEST(TuningOutput, IsBriefUnlessWholeConfigsAreAskedFor) {
  const Scratch scratch;
  const std::string key =
      "conv:pass=backward_data,batch=2,in_channels=4,out_channels=4,input=[6,6],kernel=[3,3],padding=[1,1],groups=4,"
      "layout=channels_last,dtype=f32";
  const auto printed = [&](const std::string& flag) {
    return vktune({"--db", scratch / "a.db", "--problem", key, "--candidates=1", flag}).out;
  };
  const std::string brief = printed("--budget=1m");
  EXPECT_TRUE(
      has(brief, {"conv dx 2x4x6x6>4 k3 g4 nhwc f32", ", the default", "1 candidates verified", "winner: 1 of 1"}));
  expect_at_most_100_columns(brief);
  const std::string config = sql(scratch / "a.db", "SELECT config FROM best");
  EXPECT_FALSE(has(brief, {config}));
  EXPECT_TRUE(has(printed("--verbose"), {key, config}));
  EXPECT_EQ(Json::parse(printed("--json"))["devices"][0]["problems"][0]["config"], config);
  EXPECT_TRUE(exits(0, {"--help"}, {"Examples:\n  vktune --device 0  "}));
}

TEST(TuningOutput, ASurveyEndsWithItsModelsAndExplainShowsTheirPredictions) {
  const Scratch scratch;
  const Finished finished = vktune({"--db", scratch / "a.db", "--op", "reduce", "--dtype", "f32", "--budget", "12s"});
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_TRUE(has(finished.out, {"held out", "\nreduce f32 "}));
  expect_at_most_100_columns(finished.out);
  EXPECT_EQ(sql(scratch / "a.db", "SELECT DISTINCT outcome FROM measurements"), "ok");
  const std::string home = sql(scratch / "a.db", "SELECT home FROM portfolios LIMIT 1");
  const Json explained =
      Json::parse(vktune({"explain", "--db", scratch / "a.db", "--problem", home, "--json"}).out)["problems"][0];
  EXPECT_EQ(explained["source"], "nearest");
  EXPECT_EQ(explained["predictions"][0]["config"], explained["config"]);
  EXPECT_TRUE(exits(0, {"explain", "--db", scratch / "a.db", "--problem", home}, {"predicted:"}));
  EXPECT_TRUE(exits(0, {"report", "--db", scratch / "a.db"}, {"### Cost models", "| reduce | f32 |"}));
}

TEST(TuningOutput, NamesAreShort) {
  for (const auto& [key, title] :
       {std::pair("gemm:batch=3,m=8,n=16,k=32,trans_b=1,dtype=bf16", "gemm 3 of 8x16x32 NT bf16"),
        {"attention:pass=backward,heads=8,kv_heads=2,q_len=4,kv_len=99,head_dim=64",
         "attention grad 1x8/2x4/99x64 f32"},
        {"reduce:kind=softmax,shape=9x7", "reduce softmax 9x7 axes=1 f32"}})
    EXPECT_EQ(parse_problem(key)->title(), title);
}

}  // namespace
}  // namespace vktune::test

// Every command serves every family.

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "tests/helpers/command.hpp"
#include "tests/helpers/sql.hpp"

namespace vktune::test {
namespace {

struct Sample {
  std::string family;
  std::string spec;
};

class Families : public testing::TestWithParam<Sample> {};

TEST_P(Families, AreTunedVerifiedExplainedAndEmitted) {
  const Scratch scratch;
  const ScopedEnvironment database("VKTUNE_DB", scratch / "tuned.db");
  const auto output = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"--problem", GetParam().spec});
    const Finished finished = vktune(arguments);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished.out;
  };
  // First, so that the default is compiled before the budget starts.
  const Json untuned = Json::parse(output({"bench", "--json", "--budget", "0.05"}))["problems"][0];
  EXPECT_EQ(untuned["verified"], true);
  EXPECT_EQ(untuned["source"], "default");
  EXPECT_TRUE(has(output({"tune", "--budget", "4s"}), {GetParam().family + "/"}));
  EXPECT_EQ(sql(scratch / "tuned.db", "SELECT count(*) FROM best; SELECT DISTINCT outcome FROM measurements"), "1;ok");
  EXPECT_TRUE(has(output({"explain"}), {"source:  exact", "pass 1:"}));
  EXPECT_TRUE(has(output({"emit"}), {"#version 460", "void main"}));
}

INSTANTIATE_TEST_SUITE_P(
    Commands, Families,
    testing::Values(Sample{"conv", "conv:in_channels=8,out_channels=8,input=9x9,kernel=3"},
                    Sample{"attention", "attention:heads=2,q_len=1,kv_len=50,head_dim=16"},
                    Sample{"reduce", "reduce:kind=layer_norm,shape=16x40"},
                    Sample{"pointwise", "pointwise:kind=copy,shape=40x24,layout=transposed"},
                    Sample{"product", "product:batch=2,m=9,n=20,k=33,dtype=i8,dtype_b=u8,dtype_c=i32"},
                    Sample{"pairwise", "pairwise:m=40,n=90,formula=mul,operands=f32[0] f32[1] -> f32 -> f32"}),
    [](const auto& each) { return each.param.family; });

INSTANTIATE_TEST_SUITE_P(
    LongTail, Families,
    testing::Values(
        Sample{"compact", "compact:kind=runs,n=900"}, Sample{"search", "search:length=70,n=300"},
        Sample{"histogram", "histogram:n=900,bins=50"}, Sample{"sort", "sort:rows=5,length=37"},
        Sample{"select", "select:rows=5,length=37,k=3"}, Sample{"concat", "concat:tensors=3,rows=19,length=58"},
        Sample{"list_reduce", "list_reduce:tensors=3,length=2503"}, Sample{"random", "random:law=normal,elements=5003"},
        Sample{"scatter", "scatter:entries=300,places=9,columns=3"},
        Sample{"segment", "segment:entries=300,segments=7,columns=12,rows=19"},
        Sample{"recurrence", "recurrence:cell=gru,steps=3,batch=5,hidden=19,directions=2"},
        Sample{"sample", "sample:channels=5,input=6x7,output=5x9"}, Sample{"suppress", "suppress:boxes=300"},
        Sample{"permutation", "permutation:n=701"}, Sample{"categorical", "categorical:rows=3,categories=70,samples=5"},
        Sample{"ctc", "ctc:steps=20,batch=2,classes=5,labels=6"},
        Sample{"region", "region:channels=5,input=9x11,regions=7,bins=2x3"},
        Sample{"window", "window:kind=max,channels=8,input=9x9,output=4x4,kernel=3,stride=2"}),
    [](const auto& each) { return each.param.family; });

TEST(Commands, OpKeepsOneFamilyOfAWorkload) {
  const Json report = Json::parse(vktune({"explain", "--json", "--workload", "gpt2-decode", "--op", "attention"}).out);
  ASSERT_EQ(report["problems"].size(), 1U);
  EXPECT_EQ(report["problems"][0]["kv_len"], 513);
  const Finished none = vktune({"explain", "--workload", "gpt2-decode", "--op", "conv"});
  EXPECT_EQ(none.status, 2);
  EXPECT_TRUE(has(none.err, {"--op", "no conv problem"}));
}

}  // namespace
}  // namespace vktune::test

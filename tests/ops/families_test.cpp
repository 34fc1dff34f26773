// Random configs against the references, which are checked against float64, and defaults on other devices.

#include "generator/search_space.hpp"
#include "generator/workload.hpp"
#include "runtime/verification/fixture.hpp"
#include "tests/helpers/api_test.hpp"
#include "tests/helpers/devices.hpp"

namespace vktune::test {
namespace {

struct Specs {
  std::string family;
  std::vector<std::string> keys;
};

class ProblemsOf : public TensorTest, public testing::WithParamInterface<Specs> {
 protected:
  static ProblemPtr problem(const std::string& keys) { return parse_problem(GetParam().family + ":" + keys); }
};

TEST_P(ProblemsOf, AgreeWithTheReference) {
  Dice dice(1);
  for (const std::string& keys : GetParam().keys) {
    const SearchSpace space(library(), engine()->info(), problem(keys)->dense_call());
    Fixture fixture(engine(), library(), *space.call().problem, {.is_timed = false});
    for (std::uint64_t round = 0; round < rounds(); ++round) {
      const Config config = random_config(dice, space.call());
      const Trial trial = fixture.verify(*engine()->prepare(space, config));
      EXPECT_EQ(trial.outcome, Outcome::ok) << keys << " with " << config.text() << ": " << trial.message;
    }
  }
}

TEST_P(ProblemsOf, HaveADefaultOnEveryRecordedDevice) {
  std::vector<DeviceInfo> devices = recorded_devices();
  devices.push_back(minimal_device());
  for (const std::string& keys : GetParam().keys) {
    const Call call = problem(keys)->dense_call();
    for (const DeviceInfo& device : devices) {
      if (std::ranges::any_of(call.operands, [&](const Operand& each) { return device.lacks(each.dtype).has_value(); }))
        continue;
      if (GetParam().family == "categorical" && device.lacks(DType::i64)) continue;  // it counts its tickets in those
      const SearchSpace space(library(), device, call);
      EXPECT_EQ(space.objection(space.default_config()), std::nullopt) << keys << " on " << device.identity.name;
    }
  }
}

std::vector<Specs> long_tail_specs() {
  return {
      Specs{
          "sample",
          {"batch=2,channels=12,input=5x7,output=9x9,interpolation=cubic,padding=reflection,channels_last=1,dtype=f16",
           "channels=3,input=4x5x6,output=3x7x5,interpolation=nearest,padding=border,aligned=1,dtype=bf16",
           "batch=2,channels=14,input=9x8,output=4x7,kernel=3x2,groups=2,mask=1",
           "pass=backward_points,channels=21,input=5x7,output=9x11,interpolation=cubic,padding=border",
           "pass=backward_points,batch=2,channels=24,input=9x8,output=4x7,kernel=2x3,groups=2,mask=1,channels_last=1",
           "pass=backward_image,batch=2,channels=21,input=5x7,output=39x41,interpolation=cubic,padding=border",
           "pass=backward_image,channels=12,input=6x5,output=9x11,interpolation=cubic,padding=reflection,dtype=f64",
           "pass=backward_image,channels=3,input=4x5x6,output=3x7x5,interpolation=nearest,aligned=1,dtype=bf16",
           "pass=backward_image,batch=2,channels=24,input=9x8,output=4x7,kernel=2x3,groups=2,mask=1,channels_last=1"}},
      Specs{"region",
            {"batch=2,channels=12,input=13x17,regions=9,bins=2x3,samples=3,aligned=1,channels_last=1,dtype=f16",
             "pooling=average,channels=5,input=13x17,regions=9,bins=2x3,sensitive=1",
             "channels=5,input=13x17,regions=3,bins=2x1,samples=95",
             "pass=backward,batch=2,channels=6,input=13x17,regions=40,bins=9x2,samples=2,dtype=bf16",
             "pass=backward,channels=5,input=9x17,regions=40,bins=2x3,aligned=1,sensitive=1",
             "pass=backward,pooling=maximum,channels=5,input=5x6,regions=1100,bins=2x2,dtype=f16",
             "pass=backward,pooling=maximum,batch=3,channels=2,input=90x701,regions=50,bins=7x5,channels_last=1"}},
      Specs{"suppress", {"boxes=1", "boxes=700,dtype=bf16", "boxes=4500", "boxes=1025,dtype=f64"}},
      Specs{"permutation", {"n=1", "n=5", "n=2049,dtype=i64", "n=70001,dtype=f16"}},
      Specs{"categorical",
            {"rows=300,categories=1", "rows=9,categories=2049,samples=70,dtype=f64",
             "categories=300001,samples=5,dtype=bf16", "rows=3,categories=77,races=1,dtype=f16"}},
      Specs{"ctc",
            {"steps=1,classes=1,labels=0", "steps=301,batch=6,classes=29,labels=140,dtype=f64",
             "pass=backward,steps=90,batch=8,classes=3,labels=70", "pass=backward,steps=7,classes=600,labels=2"}},
  };
}

INSTANTIATE_TEST_SUITE_P(LongTail, ProblemsOf, testing::ValuesIn(long_tail_specs()),
                         [](const auto& each) { return each.param.family; });

}  // namespace
}  // namespace vktune::test

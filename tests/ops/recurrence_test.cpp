#include "vktune/recurrence.hpp"

#include <fmt/format.h>

#include "generator/workload.hpp"
#include "runtime/verification/fixture.hpp"
#include "tests/helpers/devices.hpp"
#include "tests/helpers/tensors.hpp"

namespace vktune::test {
namespace {

using Recurrences = TensorTest;

TEST_F(Recurrences, RandomConfigsMatchTheReference) {
  Dice dice(1);
  constexpr std::array kCells = {"lstm", "gru", "tanh", "relu"};
  constexpr std::array kKernels = {"recurrence/stepped", "recurrence/resident", "recurrence/matrix"};
  for (std::uint64_t round = 0; round < 8 * rounds(); ++round) {
    const Template& kernel = library().find(kKernels.at(round % 3));
    const ProblemPtr problem = parse_problem(
        fmt::format("recurrence:cell={},pass={},steps={},batch={},hidden={},directions={},saves=1,dtype={}",
                    kCells.at(round / 2 % 4), round % 2 == 0 ? "forward" : "backward", dice.between(1, 3),
                    dice.between(1, 19), dice.between(1, 40), dice.between(1, 2), round % 3 == 0 ? "f32" : "f16"));
    const SearchSpace space(library(), engine()->info(), problem->dense_call());
    if (std::ranges::count(space.templates(), &kernel) == 0) continue;
    const auto is_small = [&](const Config& config) {
      const Scope scope = space.plan(config).dispatches.back().scope;
      return scope.find(Symbol("ITEMS")) <= 2 && scope.find(Symbol("TM")) <= 4 && scope.find(Symbol("HELD")) <= 2;
    };
    const Config config = space.find_random(kernel, Admit::worthwhile, dice.random(), is_small).value();
    Fixture fixture(engine(), library(), *problem, {.is_timed = false});
    const Trial trial = fixture.verify(*engine()->prepare(space, config));
    EXPECT_EQ(trial.outcome, Outcome::ok) << problem->key() << " " << config.text() << ": " << trial.message;
  }
}

/// With a weight of 1 and positive inputs, a ReLU cell adds its inputs up.
TEST_F(Recurrences, PackedSequencesKeepTheirStateAndLongOnesTakeSeveralLaunches) {
  constexpr std::int64_t kSteps = 3000;
  Values starts = {0, 2};
  while (std::ssize(starts) <= kSteps) starts.push_back(starts.back() + 1);
  const TestTensor first_rows = make(DType::i32, {kSteps + 1}, starts);
  const TestTensor gates = make(DType::f32, {2, kSteps + 1, 1}, Values(2 * (kSteps + 1), 1));
  const TestTensor weights = make(DType::f32, {1, 1}, {1});
  const TestTensor initial = make(DType::f32, {2, 2, 1}, {10, 20, 30, 40});
  const TestTensor output = make(DType::f32, {kSteps + 1, 2});
  const TestTensor final_hidden = make(DType::f32, {2, 2, 1});
  run(Recurrence{.cell = Cell::relu,
                 .gates = gates,
                 .weights = weights,
                 .reverse_weights = weights.tensor(),
                 .initial_hidden = initial.tensor(),
                 .starts = first_rows.tensor(),
                 .output = output,
                 .final_hidden = final_hidden},
      "recurrence/resident:TM=2");
  EXPECT_EQ(final_hidden.read(), (Values{10 + kSteps, 21, 30 + kSteps, 41}));
  const Values rows = output.read();
  EXPECT_EQ(Values(rows.begin(), rows.begin() + 6), (Values{11, 30 + kSteps, 21, 41, 12, 29 + kSteps}));
}

TEST_F(Recurrences, RefuseTensorsThatDoNotFit) {
  const Recurrence right{.cell = Cell::gru,
                         .gates = {.shape = {1, 6, 12}},
                         .weights = {.shape = {12, 4}},
                         .output = {.shape = {6, 4}},
                         .final_hidden = {.shape = {1, 2, 4}}};
  EXPECT_EQ(call_of(right).problem->key(), "recurrence:cell=gru,steps=3,batch=2,hidden=4,dtype=f32");
  std::array wrong = {right, right, right, right};
  wrong[0].cell = Cell::lstm;
  wrong[1].final_hidden.shape = {1, 4, 4};
  wrong[2].final_cell = right.final_hidden;
  wrong[3].reverse_bias = Tensor{.shape = {12}};
  for (const Recurrence& each : wrong) EXPECT_THROW(call_of(each), InputError);
}

TEST_F(Recurrences, HaveADefaultOnEveryDevice) {
  std::vector devices = recorded_devices();
  devices.insert(devices.end(), {minimal_device(), hopper_device()});
  for (const char* sizes : {"batch=1,hidden=1,dtype=f32", "batch=20,hidden=650,dtype=f16",
                            "batch=4096,hidden=96,dtype=f32", "batch=3,hidden=16384,pass=backward,dtype=f32"}) {
    const Call call = parse_problem(fmt::format("recurrence:steps=9,{}", sizes))->dense_call();
    const std::uint64_t largest = std::ranges::max(call.operands, {}, &Operand::bytes).bytes;
    for (DeviceInfo device : devices) {
      if (largest >= device.max_buffer_bytes) device.max_buffer_bytes = 2 * largest;  // or the weights would not fit
      const SearchSpace space(library(), device, call);
      EXPECT_EQ(space.plan(space.default_config()).dispatches.size(), 2U) << device.identity.name << " " << sizes;
    }
  }
}

}  // namespace
}  // namespace vktune::test

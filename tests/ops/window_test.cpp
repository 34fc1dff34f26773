// Every kind of window on random sizes, layouts and configs, against the reference kernel and float64.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "generator/workload.hpp"
#include "ops/window/geometry.hpp"
#include "runtime/verification/fixture.hpp"
#include "tests/helpers/api_test.hpp"
#include "vktune/windows.hpp"

namespace vktune::test {
namespace {

WindowAxis random_window_axis(Dice& dice, const Windows& windows, std::int64_t longest) {
  WindowAxis axis{.inputs = dice.between(2, longest), .outputs = dice.between(1, longest)};
  if (windows.slides() || windows.kind == WindowKind::fractional_max) axis.kernel = dice.between(1, axis.inputs);
  if (windows.slides()) {
    axis.stride = dice.between(1, 3);
    axis.padding = dice.between(0, axis.kernel / 2);
    axis.dilation = windows.kind == WindowKind::average ? 1 : dice.between(1, 3);
    axis.outputs = dice.between(1, ((axis.inputs + axis.padding - 1) / axis.stride) + 1);
  } else if (windows.kind == WindowKind::fractional_max) {
    axis.outputs = dice.between(1, axis.inputs - axis.kernel + 1);
  } else if (windows.pads()) {
    axis.padding = dice.between(-1, axis.inputs - 1);
    axis.outputs = axis.inputs + axis.padding + dice.between(0, axis.inputs - 1);
  }
  return axis;
}

std::string random_window_key(Dice& dice, const Windows& windows) {
  const std::int64_t rank = dice.between(1, 3);
  std::map<std::string, Sizes> lists;
  for (std::int64_t i = 0; i < rank; ++i) {
    const WindowAxis axis = random_window_axis(dice, windows, rank == 1 ? 70 : 24 / rank);
    lists["input"].push_back(axis.inputs);
    lists["output"].push_back(axis.outputs);
    if (windows.slides() || windows.kind == WindowKind::fractional_max) lists["kernel"].push_back(axis.kernel);
    if (windows.slides() || windows.pads()) lists["padding"].push_back(axis.padding);
    if (windows.slides()) lists["stride"].push_back(axis.stride);
    if (windows.slides() && windows.kind != WindowKind::average) lists["dilation"].push_back(axis.dilation);
  }
  std::string key = fmt::format(
      "window:kind={},pass={},batch={},channels={},layout={},antialias={},counts_padding={},dtype={}",
      kWindowKindNames.at(static_cast<std::size_t>(windows.kind)), windows.is_backward ? "backward" : "forward",
      dice.between(1, 2), dice.pick({3, 8, 12}), dice.pick({"contiguous", "channels_last"}), dice.one_in(3),
      dice.one_in(2), dice.pick({"f32", "f32", "f16", "bf16"}));
  for (const auto& [name, values] : lists) key += fmt::format(",{}={}", name, describe(values));
  return key;
}

class RandomWindows : public TensorTest {
 protected:
  /// The fixture first checks the reference against float64.
  void verify(Dice& dice, const std::string& key, const std::string& given = {}) const {
    const ProblemPtr problem = parse_problem(key);
    const Call call = problem->dense_call();
    const Config config = given.empty() ? random_config(dice, call) : library().parse_config(given);
    SCOPED_TRACE(config.text() + " on " + key);
    EXPECT_EQ(parse_problem(problem->key())->key(), problem->key());
    Fixture fixture(engine(), library(), *problem, {.is_timed = false});
    const Trial trial = fixture.verify(*engine()->prepare(SearchSpace(library(), engine()->info(), call), config));
    EXPECT_EQ(trial.outcome, Outcome::ok) << trial.message;
  }
};

TEST_F(RandomWindows, MatchFloat64) {
  Dice dice(1);
  for (std::uint64_t round = 0; round < kWindowKindNames.size() * rounds(); ++round) {
    const Windows windows{.kind = static_cast<WindowKind>(round % kWindowKindNames.size()),
                          .is_backward = dice.one_in(2)};
    EXPECT_NO_THROW(verify(dice, random_window_key(dice, windows)));
  }
}

TEST_F(RandomWindows, TeamsAndWorkgroupsShareALargeWindow) {
  Dice dice(2);
  verify(dice, "window:kind=adaptive_max,channels=6,input=45x37,output=2x1,layout=channels_last,dtype=f16",
         "window/gather:LANES=8,SPLIT=4,VECTOR=2,ITEMS=2");
  verify(dice, "window:kind=replicate,pass=backward,channels=3,input=3x4,output=30x50,padding=20",
         "window/gather:LANES=16,SPLIT=2");
}

class WindowStructs : public ApiTest {};

TEST_F(WindowStructs, PaddingWrapsAndItsGradientSumsTheCopies) {
  Pad pad{.input = floats({3}, {1, 2, 3}), .mode = PadMode::circular, .before = {2}, .output = floats({6})};
  device().run(pad);
  EXPECT_EQ(read(pad.output), Values({2, 3, 1, 2, 3, 1}));
  pad.is_backward = true;
  device().run(pad);
  EXPECT_EQ(read(pad.input), Values({2, 4, 6}));
  pad.before = {4};
  EXPECT_TRUE(throws<InputError>([&] { device().run(pad); }, {"at most 3 on each side"}));
}

TEST_F(WindowStructs, FoldingSumsTheWindowsThatOverlap) {
  Unfold unfold{.input = floats({1, 1, 3}, {1, 2, 3}), .padding = {1}, .output = floats({1, 1, 2, 3})};
  device().run(unfold);
  EXPECT_EQ(read(unfold.output), Values({0, 1, 2, 1, 2, 3}));
  unfold.is_backward = true;
  device().run(unfold);
  EXPECT_EQ(read(unfold.input), Values({2, 4, 3}));
}

}  // namespace
}  // namespace vktune::test

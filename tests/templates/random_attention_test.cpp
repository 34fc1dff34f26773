// Each attention template on seeded random geometry, strides, masks, dropout, mods and legal configs, against float64.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "tests/helpers/flex_case.hpp"
#include "tests/helpers/template_names.hpp"

namespace vktune::test {
namespace {

struct Subject {
  std::string kernel;
  bool is_backward = false;
  std::uint64_t cases = 0;
  bool splits_keys = false;   // a few queries against many keys
  bool shares_width = false;  // among a workgroup's subgroups
};

std::int64_t random_head_size(Dice& dice, const Subject& subject, bool is_cpu) {
  // Wide heads take a CPU driver long to compile.
  if (subject.kernel == "split") return dice.between(1, is_cpu ? 16 : 128);
  if (is_cpu && (subject.splits_keys || subject.shares_width)) return dice.between(1, 32);
  if (subject.shares_width) return dice.between(129, 512);
  if (is_cpu && subject.is_backward && subject.kernel == "matrix" && rounds() == 1) return dice.between(1, 24);
  const std::int64_t most = is_cpu ? 256 : 512;
  if (dice.one_in(is_cpu ? 12 : 3)) return dice.one_in(2) ? dice.pick({most / 2, most}) : dice.between(65, most);
  return dice.one_in(2) ? dice.pick<std::int64_t>({8, 16, 32, 64}) : dice.between(1, 48);
}

AttentionSetup random_setup(Dice& dice, const Subject& subject, bool is_cpu) {
  const auto head_size = [&] { return random_head_size(dice, subject, is_cpu); };
  const auto length = [&](std::int64_t most) {
    return dice.one_in(4) ? 16 * dice.between(1, 4) : dice.between(1, dice.one_in(4) ? 9 : most);
  };
  const bool is_decode = subject.kernel == "decode";
  AttentionShape shape{.batch = dice.between(1, 2),
                       .kv_heads = dice.between(1, 2),
                       .q_len = is_decode ? dice.pick({1, 1, 2, 5, 19}) : length(is_cpu ? 90 : 200),
                       .kv_len = length(is_decode ? 700 : 150),
                       .head_dim = head_size(),
                       .causal = dice.one_in(is_decode ? 4 : 2),
                       .dtype = dice.pick({DType::f32, DType::f16, DType::bf16})};
  if (subject.kernel == "split") shape.dtype = DType::f32;
  if (subject.splits_keys) {
    shape.q_len = dice.pick({1, 2, 5, 11});
    shape.kv_len = dice.between(300, 600);
    shape.causal = false;
  }
  shape.heads = shape.kv_heads * dice.pick({1, 1, 2, 3});
  shape.value_dim = dice.one_in(4) ? head_size() : shape.head_dim;
  AttentionSetup setup{.shape = shape, .query_radius = dice.pick({1.0, 4.0, 16.0}), .is_strided = !dice.one_in(3)};
  if (dice.one_in(3)) setup.scale = dice.uniform(-1, 1) * shape.usual_scale();
  if (dice.one_in(3)) setup.dropout = {.probability = dice.uniform(0, 0.7), .seed = dice.random()(), .offset = 4};
  if (dice.one_in(2)) return setup;
  setup.mask_dtype = dice.pick({DType::boolean, DType::boolean, DType::f32, DType::f16, DType::bf16});
  setup.mask_shape = AttentionLayout{.shape = shape}.shape_of(AttentionLayout::mask);
  for (std::int64_t& size : setup.mask_shape) size = dice.one_in(4) ? 1 : size;
  setup.mask_shape.erase(setup.mask_shape.begin(), setup.mask_shape.begin() + dice.pick({0, 0, 1, 2, 3}));
  return setup;
}

class RandomAttention : public TensorTest, public testing::WithParamInterface<Subject> {
 protected:
  void SetUp() override {
    if (!can_run({.dtype = GetParam().kernel == "split" ? DType::f32 : DType::f16}))
      GTEST_SKIP() << "the device lacks the cooperative matrices";
  }

  static std::uint64_t seed() {
    return (2 * static_cast<std::uint64_t>(GetParam().kernel.front())) + (GetParam().is_backward ? 1 : 0);
  }

  bool is_cpu() const { return engine()->info().kind == DeviceKind::cpu; }
  const Template& kernel() const { return library().find("attention/" + GetParam().kernel); }

  bool can_run(const AttentionShape& shape) const {
    const SearchSpace space(library(), engine()->info(), attention_problem(shape)->dense_call());
    return std::ranges::count(space.templates(), &kernel()) > 0;
  }

  AttentionSetup runnable_setup(Dice& dice) const {
    AttentionSetup setup = random_setup(dice, GetParam(), is_cpu());
    const bool lacks_dtype = setup.shape.dtype == DType::bf16 && !engine()->info().features.bfloat16_matrix;
    if (!can_run(setup.shape) || (lacks_dtype && GetParam().kernel == "matrix")) setup.shape.dtype = DType::f16;
    return setup;
  }

  /// A preset that splits the keys as far as it may, or shares the width.
  Config forced_config(Dice& dice, const Call& call) const {
    SearchSpace space(library(), engine()->info(), call);
    Variables forced = {{"FILL", GetParam().splits_keys ? 8 : 0}};
    if (GetParam().shares_width && is_cpu())
      forced.insert(forced.end(), {{"SHARES", dice.pick({2, 4})}, {"SLICES", dice.pick({1, 2})}});
    if (is_cpu()) forced.insert(forced.end(), {{"STEPS", dice.pick({1, 2})}, {"PEEL", dice.one_in(4) ? 1 : 0}});
    const std::vector<Config> presets = space.presets();
    space.fix(forced);
    for (const Config& each : presets) {
      if (each.kernel == &kernel() && !space.objection(space.with_fixed(each))) return space.with_fixed(each);
    }
    ADD_FAILURE() << "no preset of the template is legal";
    return presets.front();
  }

  /// A preset, or any legal config that does not take long to compile.
  Config choose_config(Dice& dice, const Call& call) const {
    if (GetParam().splits_keys || GetParam().shares_width) return forced_config(dice, call);
    const SearchSpace space(library(), engine()->info(), call);
    std::vector<Config> presets = space.presets();
    std::erase_if(presets, [&](const Config& each) { return each.kernel != &kernel(); });
    std::ranges::shuffle(presets, dice.random());
    if (!presets.empty() && dice.one_in(4)) return presets.front();
    const auto is_quick = [&](const Config& each) {
      const Plan plan = space.plan(each);
      const std::string shader = GetParam().kernel == "split" ? "attention/matrix.comp" : kernel().name + ".comp";
      const auto tuned = std::ranges::find(plan.dispatches, shader,
                                           [](const Dispatch& dispatch) { return dispatch.shader.source->path(); });
      const auto value = [&](const char* name) { return tuned->scope.find(Symbol(name)).value_or(1); };
      const std::int64_t work = value("TM") * value("TN") * value("ROWS") * value("ITEMS") * value("thread_width");
      const std::int64_t fragments = value("FRAGMENTS_M") * value("FRAGMENTS_N");
      if (!is_cpu()) return value("registers") <= 400;
      const bool has_many_barriers = value("SHUFFLE") == 0 && work > 4 * value("thread_width");
      // Each emulated multiply is a function's worth of code.
      if (value("TERMS") > 1 && fragments > 1) return false;
      return work <= 128 && fragments <= 4 && fragments * value("WIDTH") <= 128 && value("THREADS") <= 256 &&
             value("fetch_registers") <= 32 && !has_many_barriers;
    };
    // The search is depth-first, so it is cut short rather than left to exhaust a slow branch.
    for (int attempt = 0; attempt < 300; ++attempt) {
      const auto config = space.find_random(kernel(), Admit::legal, dice.random(), [](const Config&) { return true; });
      if (config && is_quick(*config)) return *config;
    }
    return presets.empty() ? space.default_config() : presets.front();
  }

  template <typename Operation>
  void expect_right(Dice& dice, const AttentionCase& test, const Operation& operation) const {
    const Call call = call_of(operation);
    const std::string config = choose_config(dice, call).text();
    SCOPED_TRACE(config + " on " + test.describe());
    run(operation, call, config);
    test.check(GetParam().is_backward);
    const Values first = test.results(GetParam().is_backward);
    run(operation, call, config);
    EXPECT_TRUE(are_close(test.results(GetParam().is_backward), first)) << "a second run gave other bits";
  }

  /// `operations` has those of both passes.
  template <typename Case>
  void expect_pass_right(Dice& dice, AttentionCase& test, const Case& operations) const {
    if (GetParam().is_backward) {
      test.fake_forward();
      expect_right(dice, test, operations.backward());
    } else {
      expect_right(dice, test, operations.forward());
    }
  }
};

TEST_P(RandomAttention, MatchesFloat64) {
  Dice dice(seed());
  for (std::uint64_t round = 0; round < GetParam().cases * rounds(); ++round) {
    AttentionCase test(engine(), dice, runnable_setup(dice));
    expect_pass_right(dice, test, test);
  }
}

class SharedWidth : public TensorTest {};

// Two shares of each score cancel, so the order of adding them matters. Whatever the weights, a mean of ones is 1.
TEST_F(SharedWidth, AllSharesWeighASplitOfTheKeysAlike) {
  const DeviceInfo& device = engine()->info();
  const auto unit = std::ranges::find(device.matrices, DType::f16, &MatrixShape::dtype);
  if (unit == device.matrices.end()) GTEST_SKIP() << "the device lacks the cooperative matrices";
  const std::int64_t width = 4 * unit->k;
  const AttentionShape shape{.q_len = 1, .kv_len = 300, .head_dim = width, .value_dim = width, .dtype = DType::f16};
  Dice dice(1);
  AttentionCase test(engine(), dice, {.shape = shape, .scale = 1});
  const auto share_of = [&](std::size_t i) { return i / static_cast<std::size_t>(unit->k) % 4; };
  test.tensor(AttentionLayout::query).fill([&](std::size_t i) { return share_of(i) < 2 ? 4096.0 : 1.0; });
  test.tensor(AttentionLayout::key).fill([&](std::size_t i) {
    if (share_of(i) >= 2) return dice.uniform(0, 0.5);
    return share_of(i) == 0 ? 4096.0 : -4096.0;
  });
  test.tensor(AttentionLayout::value).fill([](std::size_t) { return 1.0; });
  run(test.forward(),
      fmt::format("attention/matrix:SUBGROUP={},FM={},FN={},FK={},FRAGMENTS_N={},SHARES=4,FILL=8,DIRECT={:d}",
                  device.subgroup_size, unit->m, unit->n, unit->k, unit->k / unit->n,
                  device.features.cooperative_matrix2));
  EXPECT_TRUE(are_close(test.tensor(AttentionLayout::output).read(), Values(static_cast<std::size_t>(width), 1),
                        {.absolute = 4e-3}));
}

class RandomFlexAttention : public RandomAttention {};

TEST_P(RandomFlexAttention, MatchesFloat64) {
  Dice dice(seed() + 1000);
  for (std::uint64_t round = 0; round < GetParam().cases * rounds(); ++round) {
    AttentionSetup setup = runnable_setup(dice);
    // Mods do not meet the width, which takes a CPU driver long to compile.
    if (is_cpu()) setup.shape.head_dim = setup.shape.value_dim = std::min<std::int64_t>(setup.shape.head_dim, 8);
    FlexCase test(engine(), dice, setup);
    expect_pass_right(dice, test.plain(), test);
  }
}

std::string subject_name(const testing::TestParamInfo<Subject>& each) {
  return each.param.kernel + (each.param.is_backward ? "_backward" : "") +
         (each.param.splits_keys ? "_split_keys" : "") + (each.param.shares_width ? "_shared_width" : "");
}

std::vector<Subject> attention_subjects() {
  return {{"tiled", false, 3}, {"tiled", true, 2}, {"matrix", false, 3}, {"matrix", true, 2},
          {"split", false, 1}, {"split", true, 1}, {"decode", false, 4}};
}

INSTANTIATE_TEST_SUITE_P(Templates, RandomAttention, testing::ValuesIn(attention_subjects()), subject_name);

INSTANTIATE_TEST_SUITE_P(
    LongAndWide, RandomAttention,
    testing::Values(Subject{.kernel = "tiled", .is_backward = true, .cases = 1, .splits_keys = true},
                    Subject{.kernel = "matrix", .cases = 1, .splits_keys = true, .shares_width = true},
                    Subject{.kernel = "matrix", .is_backward = true, .cases = 1, .shares_width = true}),
    subject_name);

// tests/python/test_flex_attention.py has more of attention/tiled.
INSTANTIATE_TEST_SUITE_P(Templates, RandomFlexAttention,
                         testing::Values(Subject{"tiled", true, 1}, Subject{"matrix", false, 1},
                                         Subject{"matrix", true, 1}, Subject{"split", false, 1},
                                         Subject{"decode", false, 1}),
                         subject_name);

INSTANTIATE_TEST_SUITE_P(LongAndWide, RandomFlexAttention,
                         testing::Values(Subject{.kernel = "matrix", .cases = 1, .shares_width = true}), subject_name);

TEST(Templates, OfAttentionAllHaveRandomCases) {
  std::set<std::string> tested;
  for (const Subject& subject : attention_subjects()) tested.insert(subject.kernel);
  EXPECT_EQ(tested, template_names("attention"));
}

}  // namespace
}  // namespace vktune::test

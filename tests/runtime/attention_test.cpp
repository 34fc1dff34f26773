// Attention as a user of the public API meets it.

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "ops/attention/attention_call.hpp"
#include "tests/helpers/api_test.hpp"
#include "tests/helpers/devices.hpp"

namespace vktune::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

class AttentionApi : public ApiTest {
 protected:
  /// Equal scores and the identity as values, so that the output is the weights.
  Attention showing_weights(std::int64_t queries, std::int64_t keys) {
    std::vector<float> identity(static_cast<std::size_t>(keys * keys));
    for (std::int64_t i = 0; i < keys; ++i) identity[static_cast<std::size_t>(i * (keys + 1))] = 1;
    return {.query = floats({1, 1, queries, 4}),
            .key = random({1, 1, keys, 4}),
            .value = floats({1, 1, keys, keys}, identity),
            .output = random({1, 1, queries, keys}),
            .logsumexp = floats({1, 1, queries})};
  }

  AttentionBackward backward_of(const Attention& forward) {
    return {.forward = forward,
            .grad_output = random(forward.output.shape),
            .grad_query = random(forward.query.shape),
            .grad_key = random(forward.key.shape),
            .grad_value = random(forward.value.shape)};
  }

  Values run(const Attention& operation) const {
    device().attention(operation);
    return read(operation.output);
  }
};

TEST_F(AttentionApi, ACausalMaskIsAlignedTopLeft) {
  Attention operation = showing_weights(2, 4);
  operation.causal = true;
  EXPECT_TRUE(are_close(run(operation), {1, 0, 0, 0, 0.5, 0.5, 0, 0}, {.absolute = 1e-6}));
  EXPECT_TRUE(are_close(read(*operation.logsumexp), {0, std::log(2.0)}, {.absolute = 1e-6}));
}

TEST_F(AttentionApi, AFullyMaskedRowGivesZerosAndTheLowestFloatDoesNot) {
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  Attention operation = showing_weights(3, 2);
  operation.mask = floats({3, 2}, {-kInfinity, -kInfinity, kLowest, 0, kLowest, kLowest});
  EXPECT_TRUE(are_close(run(operation), {0, 0, 0, 1, 0.5, 0.5}, {.absolute = 1e-6}));

  const AttentionBackward backward = backward_of(operation);
  device().attention_backward(backward);
  for (const Tensor* gradient : {&backward.grad_query, &backward.grad_key, &backward.grad_value})
    EXPECT_TRUE(std::isfinite(dot(*gradient, *gradient)));
  const Values of_queries = read(backward.grad_query);
  EXPECT_TRUE(are_close({of_queries.begin(), of_queries.begin() + 4}, Values(4)));
}

TEST_F(AttentionApi, ANanInAQuerySpoilsOnlyItsRow) {
  for (const std::int64_t queries : {2, 40}) {
    Attention operation = showing_weights(queries, 2);
    operation.query = floats(operation.query.shape, {std::numeric_limits<float>::quiet_NaN()});
    Values expected(static_cast<std::size_t>(2 * queries), 0.5);
    expected[0] = expected[1] = std::nan("");
    EXPECT_TRUE(are_close(run(operation), expected, {.absolute = 1e-6}));
  }
}

TEST_F(AttentionApi, DropoutHasItsRateAndFollowsItsSeed) {
  Attention operation = showing_weights(256, 32);
  operation.dropout = {.probability = 0.25, .seed = 7};
  const Values first = run(operation);
  const auto count = static_cast<double>(first.size());
  for (const double weight : first) ASSERT_TRUE(weight == 0 || std::abs(weight - (1 / 24.0)) < 1e-7) << weight;
  EXPECT_NEAR(static_cast<double>(std::ranges::count(first, 0.0)) / count, 0.25, 0.02);
  EXPECT_EQ(run(operation), first);

  // Independent draws drop the same weight one time in 16.
  const auto dropped_in_both = [&](const Values& other, std::size_t shift) {
    double both = 0;
    for (std::size_t i = 0; i < first.size(); ++i) both += first[i] + other[(i + shift) % first.size()] == 0 ? 1 : 0;
    return both / count;
  };
  EXPECT_NEAR(dropped_in_both(first, 1), 1 / 16.0, 0.012);
  EXPECT_NEAR(dropped_in_both(first, 32), 1 / 16.0, 0.012);
  for (const Dropout other : {Dropout{0.25, 8, 0}, Dropout{0.25, 7, 1}}) {
    operation.dropout = other;
    EXPECT_NEAR(dropped_in_both(run(operation), 0), 1 / 16.0, 0.012);
  }
  operation.dropout.probability = 1;
  EXPECT_TRUE(are_close(run(operation), Values(first.size())));
}

TEST_F(AttentionApi, GradientsMatchFiniteDifferences) {
  const Attention forward{.query = random({2, 4, 9, 6}),
                          .key = random({2, 2, 11, 6}),
                          .value = random({2, 2, 11, 5}),
                          .mask = random({9, 11}),
                          .causal = true,
                          .scale = 0.9,
                          .dropout = {.probability = 0.3, .seed = 1},
                          .output = floats({2, 4, 9, 5}),
                          .logsumexp = floats({2, 4, 9})};
  const AttentionBackward backward = backward_of(forward);
  device().attention(forward);
  device().attention_backward(backward);
  for (const auto& each : {std::pair(&Attention::query, backward.grad_query),
                           {&Attention::key, backward.grad_key},
                           {&Attention::value, backward.grad_value}}) {
    const Tensor direction = random(each.second.shape);
    const auto loss = [&](double step) {
      Attention moved = forward;
      moved.*each.first = floats(direction.shape);
      device().pointwise({.formula = "add",
                          .inputs = {forward.*each.first, direction},
                          .outputs = {moved.*each.first},
                          .scalars = {step}});
      device().attention(moved);
      return dot(moved.output, backward.grad_output);
    };
    EXPECT_NEAR(dot(each.second, direction), (loss(0.01) - loss(-0.01)) / 0.02, 2e-3);
  }
}

TEST_F(AttentionApi, NoKeysGiveZerosAndTheOutputMayLieOverTheQuery) {
  Attention operation = showing_weights(2, 4);
  operation.output = operation.query;
  EXPECT_TRUE(are_close(run(operation), Values(8, 0.25), {.absolute = 1e-6}));
  operation.key = operation.value = view(operation.key, {1, 1, 0, 4});
  EXPECT_TRUE(are_close(run(operation), Values(8)));
  EXPECT_TRUE(are_close(read(*operation.logsumexp), {-kInfinity, -kInfinity}));
}

TEST_F(AttentionApi, BadInputNamesItsCauseAndChangesNothing) {
  const Tensor memory = floats({4096});
  const Attention good{.query = view(memory, {1, 4, 3, 8}),
                       .key = view(memory, {1, 2, 5, 8}),
                       .value = view(memory, {1, 2, 5, 8}),
                       .output = random({1, 4, 3, 8})};
  const Values before = read(good.output);
  const auto refused = [&](auto member, const auto& value, const std::vector<std::string>& words) {
    Attention operation = good;
    operation.*member = value;
    EXPECT_TRUE(throws<InputError>([&] { device().attention(operation); }, words));
  };
  refused(&Attention::query, view(memory, {4, 3, 8}), {"attention", "query", "[4, 3, 8]"});
  refused(&Attention::query, view(memory, {1, 3, 3, 8}), {"3 heads", "the 2 of the keys"});
  refused(&Attention::query, view(memory, {1, 4, 1, 513}), {"513", "512"});
  refused(&Attention::key, view(memory, {1, 2, 5, 7}), {"key", "[1, 2, 5, 7]", "[1, 2, 5, 8]"});
  refused(&Attention::value, view(memory, {1, 2, 6, 8}), {"value", "[1, 2, 6, 8]", "[1, 2, 5, 8]"});
  refused(&Attention::value, Tensor{.data = memory.data, .dtype = DType::f16, .shape = {1, 2, 5, 8}}, {"f16", "f32"});
  refused(&Attention::value, view(memory, {1, 2, 5, 8}, {}, 4090), {"value", "bytes"});
  refused(&Attention::mask, view(memory, {3, 4}), {"mask", "[3, 4]", "[1, 4, 3, 5]"});
  refused(&Attention::mask, Tensor{.data = memory.data, .dtype = DType::i32, .shape = {5}}, {"mask", "i32"});
  refused(&Attention::dropout, Dropout{.probability = 1.5}, {"dropout", "1.5"});
  refused(&Attention::logsumexp, view(good.output, {1, 4, 3}), {"logsumexp overlaps output"});
  EXPECT_TRUE(throws<InputError>([&] { device().attention_backward(backward_of(good)); }, {"logsumexp"}));
  EXPECT_EQ(read(good.output), before);
}

TEST_F(AttentionApi, TheIntegersOfAModStayExact) {
  const Attention plain = showing_weights(2, 4);
  // In f32 or in i32, the product would lose the key.
  device().run(FlexAttention{.query = plain.query,
                             .key = plain.key,
                             .value = plain.value,
                             .score_mod = {"(s, b, h, q, k, bias) s + bias", {floats({4}, {0, 0, 0, std::log(3.0F)})}},
                             .mask_mod = {"(b, h, q, k) div_floor((k + 1) * 2000000000 + q, 2000000000) - 1 > q + 1"},
                             .output = plain.output,
                             .logsumexp = plain.logsumexp});
  EXPECT_TRUE(are_close(read(plain.output), {0, 0, 0.25, 0.75, 0, 0, 0, 1}, {.absolute = 1e-6}));
  EXPECT_TRUE(are_close(read(*plain.logsumexp), {2, std::log2(3.0)}, {.absolute = 1e-6}));
}

TEST_F(AttentionApi, ABadModOrBlockMaskNamesItsCause) {
  const AttentionBackward plain = backward_of(showing_weights(3, 5));
  const FlexAttentionBackward good{.forward = {.query = plain.forward.query,
                                               .key = plain.forward.key,
                                               .value = plain.forward.value,
                                               .output = plain.forward.output,
                                               .logsumexp = plain.forward.logsumexp},
                                   .grad_output = plain.grad_output,
                                   .grad_query = plain.grad_query,
                                   .grad_key = plain.grad_key,
                                   .grad_value = plain.grad_value};
  const auto refused = [&](auto member, const auto& value, const std::vector<std::string>& words) {
    FlexAttentionBackward operation = good;
    operation.forward.*member = value;
    EXPECT_TRUE(throws<InputError>([&] { device().run(operation); }, words));
  };
  refused(&FlexAttention::score_mod, AttentionMod{"(s, b, h, q, k) 2 * s"}, {"score_mod", "derivative"});
  refused(&FlexAttention::mask_mod, AttentionMod{"(q, k) q >= k"}, {"q >= k", "4 parameters"});
  refused(&FlexAttention::mask_mod, AttentionMod{"(b, h, q, k) bitwise_not(q * 0.5)"}, {"bitwise_not", "integers"});
  refused(&FlexAttention::mask_mod, AttentionMod{"(b, h, q, k, x) x", {floats({4})}}, {"mask_mod", "input 0", "[4]"});
  refused(&FlexAttention::block_mask, BlockMask{.key_block = 0}, {"size of a block is 0"});
  const Tensor counts{.data = plain.grad_key.data, .dtype = DType::i32, .shape = {1, 1, 1}};
  refused(&FlexAttention::block_mask, BlockMask{.query_block = 2, .partial = {.counts = counts}},
          {"counts of partial blocks", "[1, 1, 1]", "[1, 1, 2]"});
}

TEST(AttentionPlan, AGrowingCacheCompilesAHandfulOfKernels) {
  const TemplateLibrary library;
  for (const DeviceInfo& device : {hopper_device(), minimal_device()}) {
    AttentionShape shape{.heads = 12, .kv_heads = 12, .kv_len = 513, .head_dim = 64, .value_dim = 64};
    const Winner tuned{.device = device.identity,
                       .problem = attention_problem(shape)->key(),
                       .config = "attention/decode:SHUFFLE=0,LANES=16,SPLIT=11"};
    const Selector selector(library, device, {.winners = {tuned}});
    std::set<std::string> kernels;
    for (shape.kv_len = 1; shape.kv_len < 100000; shape.kv_len += 1 + (shape.kv_len / 64)) {
      const SearchSpace space(library, device, attention_problem(shape)->dense_call());
      for (const Dispatch& each : space.plan(selector.choose(space).config).dispatches)
        kernels.insert(each.shader.key());
    }
    EXPECT_LE(kernels.size(), 5U);
  }
}

TEST(AttentionPlan, MemoryIsLinearInTheLength) {
  const TemplateLibrary library;
  const DeviceInfo device = hopper_device();
  for (const bool is_backward : {false, true}) {
    const AttentionShape shape{.q_len = 1 << 20,
                               .kv_len = 1 << 20,
                               .head_dim = 64,
                               .value_dim = 64,
                               .is_backward = is_backward,
                               .dtype = DType::f16};
    const SearchSpace space(library, device, attention_problem(shape)->dense_call());
    ASSERT_FALSE(space.presets().empty());
    for (const Config& config : space.presets()) EXPECT_LE(space.plan(config).workspace_bytes, 8 * shape.q_len);
  }
}

}  // namespace
}  // namespace vktune::test

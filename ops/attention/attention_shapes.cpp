#include "ops/attention/attention_shapes.hpp"

#include <fmt/format.h>

#include "generator/dice.hpp"

namespace vktune {
namespace {

enum class Queries : std::uint8_t { own_keys, causal, other_keys, few };

std::string draw_attention(Dice& form, Dice& sizes, DType /*dtype*/) {
  using enum Queries;
  const bool is_backward = form.chance(0.3);
  const auto queries = form.pick<Queries>({{own_keys, 2}, {causal, 3}, {other_keys, 2.5}, {few, is_backward ? 0 : 3}});
  const int about = form.pick<int>({{32, 1}, {64, 2}, {128, 2}});
  const int head = about * form.pick<int>({{4, 6}, {5, 1}, {6, 1}, {8, about == 128 ? 1 : 0}}) / 4;
  const int group = form.pick<int>({{1, 5}, {4, 2}, {8, 1}});

  const auto few_queries = [&] { return sizes.chance(0.5) ? 1 : sizes.size(2, 64); };
  const std::int64_t q_len = queries == few ? few_queries() : sizes.size(16, 8192, sizes.step(0.6));
  const std::int64_t kv_len =
      queries < other_keys ? q_len : sizes.size(48, queries == few ? 32768 : 8192, sizes.step(0.5));
  const std::int64_t kv_heads = sizes.size(1, group > 1 ? 64 / group : 32);
  return fmt::format("pass={},batch={},heads={},kv_heads={},q_len={},kv_len={},head_dim={},causal={}",
                     is_backward ? "backward" : "forward", sizes.chance(0.25) ? 1 : sizes.size(1, 32), group * kv_heads,
                     kv_heads, q_len, kv_len, head, queries == causal);
}

}  // namespace

ShapeSpace attention_shapes() {
  return {.draw = draw_attention, .dtypes = {DType::f32, DType::f16, DType::bf16}, .weight = 3};
}

}  // namespace vktune

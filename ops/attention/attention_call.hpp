#pragma once

#include <array>
#include <cstdint>

#include "generator/family.hpp"
#include "generator/view.hpp"
#include "ops/attention/flex_call.hpp"
#include "runtime/dispatch/operation.hpp"
#include "vktune/attention.hpp"

namespace vktune {

/// The tuning key of attention. A mask, dropout and mods, like a GEMM's epilogue, only choose a variant.
struct AttentionShape {
  std::int64_t batch = 1;
  std::int64_t heads = 1;
  std::int64_t kv_heads = 1;
  std::int64_t q_len = 1;
  std::int64_t kv_len = 1;
  std::int64_t head_dim = 1;
  std::int64_t value_dim = 1;
  bool causal = false;
  bool is_backward = false;
  DType dtype = DType::f32;

  /// The query heads that share a head of keys and values.
  std::int64_t group() const { return kv_heads == 0 ? 1 : heads / kv_heads; }

  double usual_scale() const;

  /// Throws InputError.
  void check() const;
};

/// Throws InputError.
ProblemPtr attention_problem(const AttentionShape& shape);

Family attention_family();

/// All that decides the plan of an attention.
struct AttentionLayout {
  /// The operands, in their order. A forward pass writes `output` and `logsumexp`, and has none after them.
  enum Slot : std::uint8_t { query, key, value, mask, output, logsumexp, grad_output, dq, dk, dv, slots };

  static constexpr std::array<const char*, slots> kOperands = {"q",   "k",      "v",  "mask", "o",
                                                               "lse", "grad_o", "dq", "dk",   "dv"};

  AttentionShape shape;
  bool has_dropout = false;

  /// Rows are contiguous, the logsumexp is dense, and the mask has all four axes.
  std::array<std::optional<View>, slots> views{};

  std::optional<FlexLayout> flex{};

  /// Row-major and aligned, with no mask.
  static AttentionLayout dense(const AttentionShape& shape);

  Sizes shape_of(std::size_t slot) const;
  bool writes(std::size_t slot) const { return shape.is_backward ? slot >= dq : slot == output || slot == logsumexp; }
};

Call attention_call(const AttentionLayout& layout);

/// The call's scalars. Throws InputError.
void add_attention_scalars(Scalars& scalars, double scale, const Dropout& dropout);

}  // namespace vktune

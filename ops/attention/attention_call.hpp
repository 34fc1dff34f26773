#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "generator/view.hpp"
#include "ops/attention/attention_problem.hpp"
#include "vktune/attention.hpp"

namespace vktune {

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

  /// Row-major and aligned, with no mask.
  static AttentionLayout dense(const AttentionShape& shape);

  Sizes shape_of(std::size_t slot) const;
  bool writes(std::size_t slot) const { return shape.is_backward ? slot >= dq : slot == output || slot == logsumexp; }
};

Call attention_call(const AttentionLayout& layout);

/// The call's scalars. Throws InputError.
std::array<std::pair<const char*, Scalar>, 5> attention_scalars(double scale, const Dropout& dropout);

}  // namespace vktune

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "generator/family.hpp"
#include "generator/formula/formula.hpp"
#include "generator/view.hpp"

namespace vktune {

/// Shaders have it as KIND. Those from argmin on are ranked.
enum class PairwiseKind : std::uint8_t {
  sum,
  mean,
  min,
  max,
  logsumexp,
  argmin,
  argmax,
  smallest,
  largest,
  largest_total
};

const std::vector<std::string>& pairwise_kind_names();

constexpr bool is_ranked(PairwiseKind kind) {
  return kind >= PairwiseKind::argmin;
}

/// A thread keeps a row's inputs and its results or ranks in registers.
constexpr std::size_t kMostPairwiseInputs = 256;
constexpr std::int64_t kMostPairwiseResults = 64;
constexpr std::int64_t kMostPairwiseColumns = (std::int64_t{1} << 30) - 1;

/// A formula over [batch..., m, n], reduced over n. All that decides its plan.
struct PairwiseLayout {
  PairwiseKind kind = PairwiseKind::sum;
  Formula formula;
  DType compute = DType::f32;

  /// Each has that shape, and a stride of 0 along m or along n.
  std::vector<View> inputs{};

  /// [batch..., m, 1] for each result of the formula. A ranked kind has columns and then values, both [batch..., m, k].
  std::vector<View> outputs{};
};

inline bool follows_columns(const View& input) {
  return input.strides.back() != 0;
}

/// The instructions of one pair, roughly.
double pair_flops(const PairwiseLayout& layout);

/// The operands are the inputs, then the outputs. It has no problem yet. Throws InputError.
Call pairwise_call(const PairwiseLayout& layout);

/// Its key has the kind, the sizes and the hash of the expression.
ProblemPtr pairwise_problem(const PairwiseLayout& layout);

Family pairwise_family();

}  // namespace vktune

#pragma once

#include <cstdint>

#include "generator/family.hpp"

namespace vktune {

/// The tuning key of attention. A mask and dropout, like a GEMM's epilogue, only choose a variant.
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

}  // namespace vktune

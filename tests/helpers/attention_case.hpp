#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "ops/attention/attention_call.hpp"
#include "tests/helpers/tensors.hpp"

namespace vktune::test {

/// A logit, and its derivative by the score.
struct ModifiedScore {
  double logit = 0;
  double slope = 1;
};

struct AttentionSetup {
  AttentionShape shape;  // its pass is ignored
  std::optional<DType> mask_dtype{};
  Sizes mask_shape{};
  std::optional<double> scale{};
  Dropout dropout{};
  double query_radius = 4;
  bool is_strided = false;
  /// What FlexAttention's mods do, before the mask. With it the logsumexp is to base 2.
  std::function<ModifiedScore(double score, std::int64_t row, std::int64_t key)> modify{};
};

/// Random tensors for both passes of an attention, and what float64 makes of them.
class AttentionCase {
 public:
  using Slot = AttentionLayout::Slot;

  AttentionCase(const std::shared_ptr<Engine>& engine, Dice& dice, AttentionSetup setup);

  TestTensor& tensor(Slot slot) { return tensors_.at(slot); }
  Attention forward() const;
  AttentionBackward backward() const;
  std::string describe() const;

  /// Writes the output and the logsumexp from the host, so that a backward pass is tested alone.
  void fake_forward();

  /// Expects the results of the pass to match float64.
  void check(bool is_backward) const;

  /// The root mean square of the finite results' errors, each as a share of the sum of its terms' magnitudes.
  double error(bool is_backward) const;

  /// All that the pass writes.
  Values results(bool is_backward) const;

 private:
  /// Each result, and the sum of its terms' magnitudes.
  struct Sums {
    Values values;
    Values magnitudes;
  };
  using Inputs = std::map<Slot, Values>;

  std::map<Slot, Sums> expected(bool is_backward) const;
  std::vector<ModifiedScore> logits(const Inputs& inputs, std::int64_t row) const;
  void add_row(const Inputs& inputs, std::int64_t row, bool is_backward, std::map<Slot, Sums>& sums) const;

  AttentionSetup setup_;
  std::map<Slot, TestTensor> tensors_;
};

/// Whether dropout keeps a weight. `row` counts through batch, heads and queries.
bool survives(const Dropout& dropout, std::int64_t q_len, std::int64_t row, std::int64_t column);

}  // namespace vktune::test

#pragma once

#include "tests/helpers/attention_case.hpp"
#include "vktune/flex_attention.hpp"

namespace vktune::test {

/// An attention with random mods and a random block mask. The score mod adds the setup's mask, if that is of floats.
class FlexCase {
 public:
  FlexCase(const std::shared_ptr<Engine>& engine, Dice& dice, AttentionSetup setup);
  FlexCase(const FlexCase&) = delete;
  FlexCase& operator=(const FlexCase&) = delete;

  AttentionCase& plain() { return *plain_; }
  FlexAttention forward() const;
  FlexAttentionBackward backward() const;

 private:
  enum class Kind : std::uint8_t { hidden, partial, full };

  BlockList add_list(const std::shared_ptr<Engine>& engine, Dice& dice, Kind kind);
  ModifiedScore modify(double score, std::int64_t row, std::int64_t key) const;

  AttentionShape shape_;
  bool has_score_mod_ = false;
  bool has_mask_mod_ = false;
  std::optional<BlockMask> block_mask_;
  Sizes blocks_;  // the shape of `kinds_`
  std::vector<Kind> kinds_;
  std::vector<TestTensor> lists_;
  std::optional<AttentionCase> plain_;
};

}  // namespace vktune::test

#pragma once

#include <array>
#include <optional>
#include <vector>

#include "generator/formula/formula.hpp"
#include "generator/view.hpp"

namespace vktune {

struct AttentionShape;

/// The operands that a mod reads. Each has its own name, as a part of a call finds them by it.
using ModOperands = std::array<const char*, 12>;
inline constexpr ModOperands kScoreOperands = {"score0", "score1", "score2", "score3", "score4",  "score5",
                                               "score6", "score7", "score8", "score9", "score10", "score11"};
inline constexpr ModOperands kMaskOperands = {"mask0", "mask1", "mask2", "mask3", "mask4",  "mask5",
                                              "mask6", "mask7", "mask8", "mask9", "mask10", "mask11"};

struct ModLayout {
  Formula formula;
  std::vector<View> inputs;  // with the shape of the scores
};

/// Both are row-major.
struct BlockListLayout {
  View counts;
  View indices;
};

struct BlockMaskLayout {
  std::int64_t query_block = 1;
  std::int64_t key_block = 1;
  BlockListLayout partial;
  std::optional<BlockListLayout> full;
};

/// What FlexAttention adds to the layout of an attention.
struct FlexLayout {
  std::optional<ModLayout> score_mod{};
  std::optional<ModLayout> mask_mod{};
  std::optional<BlockMaskLayout> block_mask{};
  std::optional<View> grad_logsumexp{};
};

/// Adds the operands, variables and code for templates/attention/mods.glsl and block_mask.glsl. Plain attention gets
/// the variables too. Throws InputError.
void declare_flex(Call& call, const AttentionShape& shape, const std::optional<FlexLayout>& flex);

}  // namespace vktune

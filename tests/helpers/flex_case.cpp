#include "tests/helpers/flex_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "support/arithmetic.hpp"

namespace vktune::test {

FlexCase::FlexCase(const std::shared_ptr<Engine>& engine, Dice& dice, AttentionSetup setup)
    : shape_(setup.shape), has_score_mod_(!dice.one_in(3)), has_mask_mod_(!dice.one_in(4)) {
  if (!dice.one_in(5)) {
    const auto size = [&] { return dice.pick<std::int64_t>({7, 16, 32, 32, 64, 128}); };
    BlockMask& mask = block_mask_.emplace(BlockMask{.query_block = size(), .key_block = size()});
    blocks_ = {dice.pick<std::int64_t>({1, shape_.batch}), dice.pick<std::int64_t>({1, shape_.heads}),
               ceil_div(shape_.q_len, mask.query_block), ceil_div(shape_.kv_len, mask.key_block)};
    const Kind most = dice.one_in(4) ? Kind::partial : Kind::full;
    kinds_.resize(static_cast<std::size_t>(count_elements(blocks_)));
    std::ranges::generate(kinds_, [&] { return dice.pick({Kind::hidden, Kind::partial, most, most}); });
    mask.partial = add_list(engine, dice, Kind::partial);
    if (most == Kind::full) mask.full = add_list(engine, dice, Kind::full);
  }
  setup.shape.causal = false;
  setup.dropout = {};
  if (!has_score_mod_ || setup.mask_dtype == DType::boolean) setup.mask_dtype.reset();
  setup.modify = [this](double score, std::int64_t row, std::int64_t key) { return modify(score, row, key); };
  plain_.emplace(engine, dice, std::move(setup));
}

/// Each row is shuffled, and the blocks of the other kinds follow those that it lists.
BlockList FlexCase::add_list(const std::shared_ptr<Engine>& engine, Dice& dice, Kind kind) {
  Sizes counts;
  Sizes indices;
  for (auto row = kinds_.begin(); row != kinds_.end(); row += blocks_.back()) {
    Sizes order;
    while (std::ssize(order) < blocks_.back()) order.push_back(std::ssize(order));
    std::ranges::shuffle(order, dice.random());
    const auto others = std::ranges::partition(order, [&](std::int64_t block) { return row[block] == kind; });
    counts.push_back(others.begin() - order.begin());
    indices.insert(indices.end(), order.begin(), order.end());
  }
  const auto add = [&](const Sizes& shape, const Sizes& values) {
    TestTensor& made = lists_.emplace_back(engine, random_view(dice, DType::i32, shape));
    made.fill([&](std::size_t i) { return values[i]; });
    return made.tensor();
  };
  return {.counts = add({blocks_.begin(), blocks_.end() - 1}, counts), .indices = add(blocks_, indices)};
}

ModifiedScore FlexCase::modify(double score, std::int64_t row, std::int64_t key) const {
  const std::int64_t query = row % shape_.q_len;
  const std::int64_t head = row / shape_.q_len % shape_.heads;
  const std::int64_t batch = row / shape_.q_len / shape_.heads;
  Kind kind = Kind::partial;
  if (block_mask_) {
    const std::int64_t mask = (batch % blocks_[0] * blocks_[1]) + (head % blocks_[1]);
    const std::int64_t block_row = (mask * blocks_[2]) + (query / block_mask_->query_block);
    kind = kinds_.at(static_cast<std::size_t>((block_row * blocks_[3]) + (key / block_mask_->key_block)));
  }
  const bool is_kept = !has_mask_mod_ || (query + (2 * key) + head + batch) % 5 != 0;
  if (kind < (is_kept ? Kind::partial : Kind::full)) return {.logit = -std::numeric_limits<double>::infinity()};
  if (!has_score_mod_) return {.logit = score};
  const double capped = std::tanh(score / 8);
  return {.logit = (8 * capped) - (static_cast<double>(std::abs(query - key)) / 64), .slope = 1 - (capped * capped)};
}

FlexAttention FlexCase::forward() const {
  const Attention plain = plain_->forward();
  FlexAttention flex{.query = plain.query,
                     .key = plain.key,
                     .value = plain.value,
                     .block_mask = block_mask_,
                     .scale = plain.scale,
                     .output = plain.output,
                     .logsumexp = plain.logsumexp};
  if (has_score_mod_) {
    flex.score_mod.formula =
        fmt::format("(s, b, h, q, k{}) t = tanh(s * 0.125); 8 * t - abs(q - k) * 0.015625{}, 1 - t * t",
                    plain.mask ? ", bias" : "", plain.mask ? " + bias" : "");
  }
  if (plain.mask) flex.score_mod.inputs = {*plain.mask};
  if (has_mask_mod_) flex.mask_mod.formula = "(b, h, q, k) remainder(q + 2 * k + h + b, 5)";
  return flex;
}

FlexAttentionBackward FlexCase::backward() const {
  const AttentionBackward plain = plain_->backward();
  return {.forward = forward(),
          .grad_output = plain.grad_output,
          .grad_query = plain.grad_query,
          .grad_key = plain.grad_key,
          .grad_value = plain.grad_value};
}

}  // namespace vktune::test

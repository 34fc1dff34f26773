#include "tests/helpers/attention_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace vktune::test {
namespace {

using enum AttentionLayout::Slot;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::uint32_t scramble(std::uint32_t bits) {
  bits = (bits ^ (bits >> 16U)) * 0x85ebca6bU;
  bits = (bits ^ (bits >> 13U)) * 0xc2b2ae35U;
  return bits ^ (bits >> 16U);
}

std::size_t index_of(std::int64_t row, std::int64_t width, std::int64_t column) {
  return static_cast<std::size_t>((row * width) + column);
}

/// Contiguous rows with the other axes in any order, as PyTorch's views have; now and then any view at all.
View random_rows(Dice& dice, DType dtype, const Sizes& shape, std::int64_t padding) {
  if (shape.size() < 4 || dice.one_in(30)) return random_view(dice, dtype, shape);
  View view = View::dense(dtype, shape);
  std::array<std::size_t, 3> order = {0, 1, 2};
  std::ranges::shuffle(order, dice.random());
  std::int64_t stride = shape.back();
  for (const std::size_t axis : order) {
    stride += dice.one_in(3) ? padding : 0;
    view.strides[axis] = dice.one_in(10) ? -stride : stride;
    stride *= shape[axis];
  }
  return view;
}

}  // namespace

bool survives(const Dropout& dropout, std::int64_t q_len, std::int64_t row, std::int64_t column) {
  Scalars scalars{};
  add_attention_scalars(scalars, 1, dropout);
  const auto word = [](std::int64_t value) { return static_cast<std::uint32_t>(value); };
  const auto scalar = [&](std::size_t i) { return word(std::get<std::int64_t>(scalars.named.at(i).second)); };
  const std::uint32_t of_query = scramble(word(row) ^ scalar(1));
  const std::uint32_t of_key = scramble(word(column) + scramble(scalar(2) + word(row / q_len)));
  return scramble(of_query + of_key) >= scalar(3);
}

AttentionCase::AttentionCase(const std::shared_ptr<Engine>& engine, Dice& dice, AttentionSetup setup)
    : setup_(std::move(setup)) {
  const AttentionLayout layout{.shape = setup_.shape};
  const std::int64_t padding = dice.pick({8, 8, 1, 2, 4});
  for (const Slot slot : {query, key, value, output, logsumexp, grad_output, dq, dk, dv}) {
    const DType dtype = slot == logsumexp ? DType::f32 : setup_.shape.dtype;
    const Sizes shape = layout.shape_of(slot);
    const View view = setup_.is_strided ? random_rows(dice, dtype, shape, padding) : View::dense(dtype, shape);
    tensors_.try_emplace(slot, engine, view, setup_.is_strided && dice.one_in(4) ? padding : 0);
    const double radius = slot == query ? setup_.query_radius : 1;
    if (slot <= value || slot == grad_output)
      tensor(slot).fill([&](std::size_t) { return dice.uniform(-radius, radius); });
  }
  if (!setup_.mask_dtype) return;
  tensors_.try_emplace(mask, engine, random_view(dice, *setup_.mask_dtype, setup_.mask_shape), dice.between(0, 1));
  // Runs of hidden keys, some as long as a row.
  const auto run = dice.pick<std::int64_t>({1, 10, setup_.shape.kv_len});
  bool is_hidden = false;
  tensor(mask).fill([&](std::size_t) {
    if (dice.one_in(run)) is_hidden = dice.one_in(3);
    if (setup_.mask_dtype == DType::boolean) return is_hidden ? 0.0 : 1.0;
    return is_hidden ? -kInfinity : dice.uniform(-6, 6);
  });
}

Attention AttentionCase::forward() const {
  return {.query = tensors_.at(query),
          .key = tensors_.at(key),
          .value = tensors_.at(value),
          .mask = tensors_.contains(mask) ? std::optional(tensors_.at(mask).tensor()) : std::nullopt,
          .causal = setup_.shape.causal,
          .scale = setup_.scale,
          .dropout = setup_.dropout,
          .output = tensors_.at(output),
          .logsumexp = tensors_.at(logsumexp).tensor()};
}

AttentionBackward AttentionCase::backward() const {
  return {.forward = forward(),
          .grad_output = tensors_.at(grad_output),
          .grad_query = tensors_.at(dq),
          .grad_key = tensors_.at(dk),
          .grad_value = tensors_.at(dv)};
}

std::string AttentionCase::describe() const {
  return fmt::format("{}{}, mask {} {}, scale {}, dropout {}", attention_problem(setup_.shape)->key(),
                     setup_.is_strided ? ", strided" : "", setup_.mask_dtype ? to_string(*setup_.mask_dtype) : "none",
                     vktune::describe(setup_.mask_shape), setup_.scale.value_or(setup_.shape.usual_scale()),
                     setup_.dropout.probability);
}

std::vector<ModifiedScore> AttentionCase::logits(const Inputs& inputs, std::int64_t row) const {
  const AttentionShape& shape = setup_.shape;
  const std::int64_t first_key = row / shape.q_len / shape.group() * shape.kv_len;
  const Sizes scores = AttentionLayout{.shape = shape}.shape_of(mask);
  const double* own = &inputs.at(query)[index_of(row, shape.head_dim, 0)];
  std::vector<ModifiedScore> result;
  for (std::int64_t j = 0; j < shape.kv_len; ++j) {
    const double* other = &inputs.at(key)[index_of(first_key + j, shape.head_dim, 0)];
    double logit = 0;
    for (std::int64_t i = 0; i < shape.head_dim; ++i) logit += own[i] * other[i];
    logit *= setup_.scale.value_or(1 / std::sqrt(shape.head_dim));
    const ModifiedScore modified = setup_.modify ? setup_.modify(logit, row, j) : ModifiedScore{.logit = logit};
    logit = modified.logit;
    if (setup_.mask_dtype) {
      const double entry = inputs.at(mask)[broadcast_index(index_of(row, shape.kv_len, j), scores, setup_.mask_shape)];
      logit += setup_.mask_dtype == DType::boolean ? std::log(entry) : entry;
    }
    result.push_back({.logit = shape.causal && j > row % shape.q_len ? -kInfinity : logit, .slope = modified.slope});
  }
  return result;
}

void AttentionCase::add_row(const Inputs& inputs, std::int64_t row, bool is_backward,
                            std::map<Slot, Sums>& sums) const {
  const AttentionShape& shape = setup_.shape;
  // Row `to` of a result gains a multiple of row `from` of an input.
  const auto add = [&](Slot result, std::int64_t to, Slot input, std::int64_t from, double factor, double bound) {
    const std::int64_t width = input == query || input == key ? shape.head_dim : shape.value_dim;
    const double* terms = &inputs.at(input)[index_of(from, width, 0)];
    double* values = &sums.at(result).values[index_of(to, width, 0)];
    double* magnitudes = &sums.at(result).magnitudes[index_of(to, width, 0)];
    for (std::int64_t i = 0; i < width; ++i) {
      values[i] += factor * terms[i];
      magnitudes[i] += std::abs(bound * terms[i]);
    }
  };
  const auto dot_gradient = [&](Slot input, std::int64_t from) {
    const double* one = &inputs.at(grad_output)[index_of(row, shape.value_dim, 0)];
    return std::inner_product(one, one + shape.value_dim, &inputs.at(input)[index_of(from, shape.value_dim, 0)], 0.0);
  };
  const std::vector<ModifiedScore> all = logits(inputs, row);
  const double peak = std::ranges::max(all, {}, &ModifiedScore::logit).logit;
  double total = 0;
  for (const ModifiedScore& each : all) total += std::exp(each.logit - peak);
  if (!is_backward) {
    const double unit = setup_.modify ? std::numbers::ln2 : 1;
    sums.at(logsumexp).values[index_of(row, 1, 0)] = peak == -kInfinity ? peak : (peak + std::log(total)) / unit;
  }
  const double scale = setup_.scale.value_or(1 / std::sqrt(shape.head_dim));
  const double delta = is_backward ? dot_gradient(output, row) : 0;
  for (std::int64_t j = 0; j < shape.kv_len && peak != -kInfinity; ++j) {
    const std::int64_t other = (row / shape.q_len / shape.group() * shape.kv_len) + j;
    const auto [logit, slope] = all[index_of(j, 1, 0)];
    const double weight = std::exp(logit - peak) / total;
    const bool is_kept = setup_.dropout.probability == 0 || survives(setup_.dropout, shape.q_len, row, j);
    const double kept = is_kept ? weight / (1 - setup_.dropout.probability) : 0;
    if (!is_backward) {
      add(output, row, value, other, kept, kept);
      continue;
    }
    const double gradient = scale * slope * ((kept * dot_gradient(value, other)) - (weight * delta));
    // The two terms may cancel, and leave their own roundings.
    const double bound = std::abs(gradient) + (std::abs(scale) * (kept + weight) * std::sqrt(shape.value_dim) / 16);
    add(dq, row, key, other, gradient, bound);
    add(dk, other, query, row, gradient, bound);
    add(dv, other, grad_output, row, kept, kept);
  }
}

std::map<AttentionCase::Slot, AttentionCase::Sums> AttentionCase::expected(bool is_backward) const {
  Inputs inputs;
  std::map<Slot, Sums> sums;
  const AttentionLayout pass{.shape = {.is_backward = is_backward}};
  for (const auto& [slot, each] : tensors_) {
    inputs[slot] = each.read();
    if (pass.writes(slot))
      sums[slot] = {.values = Values(inputs[slot].size()), .magnitudes = Values(inputs[slot].size())};
  }
  for (std::int64_t row = 0; row < std::ssize(inputs.at(logsumexp)); ++row) add_row(inputs, row, is_backward, sums);
  return sums;
}

void AttentionCase::fake_forward() {
  for (const auto& entry : expected(false))
    tensor(entry.first).fill([&](std::size_t i) { return entry.second.values[i]; });
}

void AttentionCase::check(bool is_backward) const {
  constexpr double kArithmetic = 0x1p-15;  // of f32, through exponentials of up to about 40
  const DType dtype = setup_.shape.dtype;
  for (const auto& [slot, wanted] : expected(is_backward)) {
    const Values actual = tensors_.at(slot).read();
    for (std::size_t i = 0; i < actual.size(); ++i) {
      // Weights may be rounded to the dtype, and then the result is. In f16 either may underflow.
      const double underflow = dtype == DType::f16 ? 0x1p-18 : 0x1p-100;
      const double allowed = ((kArithmetic + (3 * storage_roundoff(dtype))) * wanted.magnitudes[i]) + underflow;
      const Tolerance tolerance =
          slot == logsumexp ? Tolerance{.absolute = kArithmetic, .relative = 0x1p-20} : Tolerance{.absolute = allowed};
      if (std::abs(actual[i] - wanted.values[i]) <= tolerance.absolute) continue;
      ASSERT_TRUE(are_close({actual[i]}, {wanted.values[i]}, tolerance))
          << "at " << i << " of operand " << static_cast<int>(slot);
    }
  }
}

double AttentionCase::error(bool is_backward) const {
  double squares = 0;
  double count = 0;
  for (const auto& [slot, wanted] : expected(is_backward)) {
    const Values actual = tensors_.at(slot).read();
    for (std::size_t i = 0; i < actual.size(); ++i) {
      if (wanted.magnitudes[i] == 0 || !std::isfinite(wanted.values[i]) || !std::isfinite(actual[i])) continue;
      squares += std::pow((actual[i] - wanted.values[i]) / wanted.magnitudes[i], 2);
      ++count;
    }
  }
  return std::sqrt(squares / count);
}

Values AttentionCase::results(bool is_backward) const {
  Values all;
  for (const auto& [slot, each] : tensors_) {
    if (AttentionLayout{.shape = {.is_backward = is_backward}}.writes(slot))
      std::ranges::copy(each.read(), std::back_inserter(all));
  }
  return all;
}

}  // namespace vktune::test

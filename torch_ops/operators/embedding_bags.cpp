// Sums, means and maxima of bags of an embedding's rows, and the limit on the rows' norms.

#include <ATen/TensorUtils.h>

#include "torch_ops/operators/layers.hpp"
#include "torch_ops/operators/scattering.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

constexpr const char* kBagLabel = "embedding_bag";
constexpr std::int64_t kSumOfBag = 0;
constexpr std::int64_t kMeanOfBag = 1;
constexpr std::int64_t kMaximumOfBag = 2;

Reducing reducing_of_bag(std::int64_t mode) {
  if (mode == kMaximumOfBag) return Reducing::first_maximum;
  return mode == kMeanOfBag ? Reducing::mean : Reducing::sum;
}

Tensor flat_indices(const Tensor& indices) {
  return indices.dim() == 1 ? indices : indices.flatten();
}

void check_bag_arguments(const Tensor& table, const Tensor& indices, const Tensor& offsets, std::int64_t mode,
                         const Tensor& sample_weights) {
  TORCH_CHECK(indices.dim() == 1 || indices.dim() == 2,
              "input has to be a 1D or 2D Tensor, but got Tensor of dimension ", indices.dim());
  TORCH_CHECK(offsets.dim() == 1, "offsets has to be a 1D Tensor, but got Tensor of dimension ", offsets.dim());
  TORCH_CHECK(table.dim() == 2, "weight has to be a 2D Tensor, but got Tensor of dimension ", table.dim());
  at::checkScalarTypes(kBagLabel, {indices, "indices", 1}, {at::kLong, at::kInt});
  at::checkScalarTypes(kBagLabel, {offsets, "offsets", 1}, {at::kLong, at::kInt});
  at::checkScalarTypes(kBagLabel, {table, "weight", 1}, {at::kHalf, at::kBFloat16, at::kFloat, at::kDouble});
  TORCH_CHECK(mode >= kSumOfBag && mode <= kMaximumOfBag, "embedding_bag: unknown mode ", mode);
  if (!sample_weights.defined()) return;
  TORCH_CHECK(mode == kSumOfBag, "embedding_bag: per_sample_weights only supported with mode='sum'");
  const at::TensorArg argument(sample_weights, "per_sample_weights", 1);
  at::checkSameType(kBagLabel, {table, "weight", 1}, argument);
  at::checkSize(kBagLabel, argument, {indices.numel()});
}

/// Also gives each index's bag, each bag's size, and the rows of the maxima, in the shapes that they have for CUDA.
std::tuple<Tensor, Tensor, Tensor, Tensor> reduce_bags(const Tensor& table, const Tensor& indices,
                                                       const Tensor& offsets, bool /*divides_by_count*/,
                                                       std::int64_t mode, bool /*is_sparse*/,
                                                       const Tensor& sample_weights, bool has_last_offset,
                                                       std::int64_t padding_row) {
  check_bag_arguments(table, indices, offsets, mode, sample_weights);
  const std::int64_t bags = offsets.size(0) - (has_last_offset ? 1 : 0);
  TORCH_CHECK(bags >= 0, "include_last_offset: number of offset should be at least 1");
  const at::ScalarType index_type = c10::promoteTypes(indices.scalar_type(), offsets.scalar_type());
  const bool has_winners = mode == kMaximumOfBag;
  const Tensor rows = flat_indices(indices);
  const Tensor output = fresh({bags, table.size(1)}, table.scalar_type());
  const Tensor bag_of_each = fresh(rows.sizes(), index_type);
  const Tensor sizes = fresh(offsets.sizes(), index_type);
  const Tensor winners = fresh(has_winners ? output.sizes() : IntArrayRef({0}), index_type);
  if (has_last_offset) sizes.zero_();
  vktune::Tensor counts = view(sizes);
  counts.shape = {bags};
  gpu().device.run(vktune::SegmentOwners{.offsets = view(offsets), .output = view(bag_of_each)});
  gpu().device.run(vktune::SegmentReduction{.input = view(table),
                                            .offsets = view(offsets),
                                            .rows = view(rows),
                                            .weights = optional_view(sample_weights),
                                            .padding = padding_row,
                                            .kind = reducing_of_bag(mode),
                                            .output = view(output),
                                            .counts = std::move(counts),
                                            .winners = has_winners ? optional_view(winners) : std::nullopt,
                                            .label = kBagLabel});
  return {output, bag_of_each, sizes, winners};
}

Tensor dense_bag_gradient(const Tensor& grad, const Tensor& indices, const Tensor& bag_of_each, const Tensor& bag_sizes,
                          const Tensor& winners, std::int64_t rows, bool divides_by_count, std::int64_t mode,
                          const Tensor& sample_weights, std::int64_t padding_row) {
  at::checkDim(kBagLabel, at::TensorArg(grad, "grad", 1), 2);
  require_floats(kBagLabel, grad, sample_weights);
  const auto sizes = [&] { return bag_sizes.narrow(0, 0, grad.size(0)).unsqueeze(1); };
  Tensor output = fresh({rows, grad.size(1)}, grad.scalar_type());
  if (mode == kMaximumOfBag) {
    const Tensor terms = computed("(grad, size) size > 0 ? grad : 0", {grad, sizes()});
    if (rows > 0)
      gpu().device.run(vktune::ScatterReduction{.lookup = lookup_along(kBagLabel, output, 0, winners, terms)});
    return output;
  }
  const Tensor shares =
      mode == kMeanOfBag ? computed("(grad, size) grad / size", {grad, sizes()}, working_type(grad)) : grad;
  const Tensor flat = flat_indices(indices);
  gpu().device.run(vktune::BagGradient{.grad_output = view(shares),
                                       .rows = view(flat),
                                       .owners = view(bag_of_each),
                                       .weights = optional_view(sample_weights),
                                       .padding = padding_row,
                                       .divides_by_count = divides_by_count,
                                       .grad_input = view(output),
                                       .label = kBagLabel});
  return output;
}

Tensor bag_gradient(const Tensor& grad, const Tensor& indices, const Tensor& /*offsets*/, const Tensor& bag_of_each,
                    const Tensor& bag_sizes, const Tensor& winners, std::int64_t rows, bool divides_by_count,
                    std::int64_t mode, bool is_sparse, const Tensor& sample_weights, std::int64_t padding_row) {
  if (is_sparse) {
    TORCH_WARN_ONCE("embedding_bag: \"vk\" has no sparse tensors, so sparse=True gives a dense gradient");
  }
  return dense_bag_gradient(grad, indices, bag_of_each, bag_sizes, winners, rows, divides_by_count, mode,
                            sample_weights, padding_row);
}

Tensor sample_weights_gradient(const Tensor& grad, const Tensor& table, const Tensor& indices,
                               const Tensor& /*offsets*/, const Tensor& bag_of_each, std::int64_t mode,
                               std::int64_t padding_row) {
  TORCH_CHECK(mode == kSumOfBag, "embedding_bag_backward: per_sample_weights only supported for mode='sum'");
  at::checkDim(kBagLabel, at::TensorArg(table, "weight", 2), 2);
  at::checkSize(kBagLabel, at::TensorArg(grad, "grad", 1), {grad.size(0), table.size(1)});
  require_floats(kBagLabel, grad, table);
  const Tensor flat = flat_indices(indices);
  Tensor output = fresh(flat.sizes(), grad.scalar_type());
  gpu().device.run(vktune::BagWeightGradient{.grad_output = view(grad),
                                             .input = view(table),
                                             .rows = view(flat),
                                             .owners = view(bag_of_each),
                                             .padding = padding_row,
                                             .grad_weights = view(output)});
  return output;
}

/// Every norm is taken before any row changes, so a row that is named twice is written twice with the same values.
void limit_row_norms(const Tensor& table, const Tensor& indices, double limit, double order) {
  constexpr const char* kLabel = "embedding_renorm_";
  at::checkDim(kLabel, at::TensorArg(table, "self", 1), 2);
  at::checkScalarTypes(kLabel, {indices, "indices", 2}, {at::kLong, at::kInt});
  require_floats(kLabel, table);
  const Tensor rows = computed("(row, count) row < 0 && row >= -count ? row + count : row",
                               {indices.reshape({indices.numel(), 1}), table.size(0)});
  const Tensor norms = fresh(rows.sizes(), working_type(table));
  for_each_chunk(rows.size(0), table.size(1), [&](std::int64_t start, std::int64_t length) {
    const Tensor values = gathered_along(kLabel, table, 0, rows.narrow(0, start, length), {length, table.size(1)});
    norms.narrow(0, start, length).copy_(values.norm(order, {1}, /*keepdim=*/true, norms.scalar_type()));
  });
  for_each_chunk(table.size(1), rows.size(0), [&](std::int64_t start, std::int64_t length) {
    const Tensor columns = table.narrow(1, start, length);
    const Tensor values = gathered_along(kLabel, columns, 0, rows, {rows.size(0), length});
    compute("(value, norm, limit) norm > limit ? value * (limit / (norm + 1e-7)) : value", {values, norms, limit},
            values);
    gpu().device.scatter(lookup_along(kLabel, columns, 0, rows, values));
  });
}

const AtStart kEmbeddingBags([] {
  add("_embedding_bag", reduce_bags);
  add("_embedding_bag_forward_only", reduce_bags);
  add("_embedding_bag_backward", bag_gradient);
  add("_embedding_bag_dense_backward", dense_bag_gradient);
  add("_embedding_bag_per_sample_weights_backward", sample_weights_gradient);
  add("embedding_renorm_", limit_row_norms);
});

}  // namespace
}  // namespace vk_torch

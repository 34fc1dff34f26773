// Sums, means and maxima of bags of an embedding's rows, and the limit on the rows' norms.

#include <ATen/TensorUtils.h>

#include <limits>

#include "torch_ops/operators/layers.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

constexpr const char* kBagLabel = "embedding_bag";
constexpr std::int64_t kSumOfBag = 0;
constexpr std::int64_t kMeanOfBag = 1;
constexpr std::int64_t kMaximumOfBag = 2;

/// Some columns of the rows that a column of indices names.
Tensor embedded_columns(const Tensor& table, const Tensor& rows, std::int64_t start, std::int64_t length) {
  return gathered_along(kBagLabel, table.narrow(1, start, length), 0, rows, {rows.size(0), length});
}

/// Columns with an element for each index. One is not kept if it is the padding, or follows the last bag.
struct BagEntries {
  BagEntries(const Tensor& indices, const Tensor& bag_of_each, std::int64_t bag_count, std::int64_t padding_row)
      : rows(indices.unsqueeze(1)), bags(fresh(rows.sizes(), at::kLong)), is_kept(fresh(rows.sizes(), at::kBool)) {
    compute("(row, bag, count, padding) minimum(bag, count - 1), bag < count && (padding < 0 || row != padding)",
            {rows, bag_of_each.unsqueeze(1), bag_count, padding_row}, {bags, is_kept});
    if (bag_count > 0) return;
    for (Tensor* column : {&rows, &bags, &is_kept}) *column = column->narrow(0, 0, 0);
  }

  std::int64_t count() const { return rows.size(0); }

  /// How many are kept for each of so many places.
  Tensor count_by(const Tensor& places, std::int64_t size) const {
    Tensor counts = fresh({size, 1}, at::kLong).zero_();
    gpu().device.scatter_add(lookup_along(kBagLabel, counts, 0, places, is_kept.to(at::kLong)));
    return counts;
  }

  /// Adds the source's row at `from`, times the factor if there is one, to the row of the sums at `to`.
  void add_rows(const Tensor& source, const Tensor& from, const Tensor& factors, const Tensor& sums,
                const Tensor& to) const {
    for_each_chunk(source.size(1), count(), [&](std::int64_t start, std::int64_t length) {
      const Tensor terms =
          computed("(value, factor, is_kept) is_kept ? value * factor : 0",
                   {embedded_columns(source, from, start, length), or_number(factors, 1), is_kept}, sums.scalar_type());
      gpu().device.scatter_add(lookup_along(kBagLabel, sums.narrow(1, start, length), 0, to, terms));
    });
  }

  /// A value for each entry as a column, if there are any.
  Tensor column_of(const Tensor& values) const {
    return values.defined() ? values.narrow(0, 0, count()).unsqueeze(1) : values;
  }

  /// For each bag and column, the first entry that is marked, or else `count()`.
  Tensor first_marked(const Tensor& is_marked, std::int64_t bag_count) const {
    const Tensor entries = fresh(is_marked.sizes(), at::kLong);
    compute("(entry, is_marked, none) is_marked ? entry : none", {positions(count()).unsqueeze(1), is_marked, count()},
            entries);
    return fresh({bag_count, entries.size(1)}, at::kLong)
        .fill_(count())
        .scatter_reduce_(0, bags.expand_as(entries), entries, "amin");
  }

  Tensor rows;
  Tensor bags;
  Tensor is_kept;
};

/// Of equal values the first wins. A NaN wins only as a bag's first, as on the CPU. Empty bags are left as they are.
void find_bag_maxima(const Tensor& table, const BagEntries& entries, const Tensor& maxima, const Tensor& winners) {
  if (entries.count() == 0) return;
  const std::int64_t bags = maxima.size(0);
  const Tensor is_first = embedded_columns(entries.first_marked(entries.is_kept, bags), entries.bags, 0, 1)
                              .eq(positions(entries.count()).unsqueeze(1));
  for_each_chunk(table.size(1), entries.count(), [&](std::int64_t start, std::int64_t length) {
    const Tensor values = embedded_columns(table, entries.rows, start, length);
    const Tensor keys = computed("(value, is_first, is_kept) is_kept && !isnan(value) ? value : is_first ? inf : -inf",
                                 {values, is_first, entries.is_kept});
    const Tensor best = fresh({bags, length}, keys.scalar_type())
                            .fill_(-std::numeric_limits<double>::infinity())
                            .scatter_reduce_(0, entries.bags.expand_as(keys), keys, "amax");
    const Tensor first = entries.first_marked(
        computed("(key, best, is_kept) is_kept && key == best",
                 {keys, embedded_columns(best, entries.bags, 0, length), entries.is_kept}, at::kBool),
        bags);
    const Tensor is_found = first.lt(entries.count());
    first.mul_(is_found);
    for (const auto& [source, output] : {std::pair(values, maxima), {entries.rows.expand_as(values), winners}}) {
      compute("(value, is_found) is_found ? value : 0",
              {gathered_along(kBagLabel, source, 0, first, first.sizes()), is_found}, output.narrow(1, start, length));
    }
  });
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
  // If the first offset is not 0, the first index is in bag -1, which the lookups report.
  const Tensor bag_of_each =
      computed("(passed) passed - 1",
               {count_boundaries("embedding_bag's offsets", offsets.unsqueeze(0), indices.numel())[0]}, index_type);
  const BagEntries entries(indices.flatten(), bag_of_each, bags, padding_row);
  const Tensor sizes = entries.count_by(entries.bags, offsets.size(0));

  const Tensor output = fresh({bags, table.size(1)}, working_type(table)).zero_();
  const Tensor winners = fresh(mode == kMaximumOfBag ? output.sizes() : IntArrayRef({0}), index_type).zero_();
  if (mode == kMaximumOfBag) {
    find_bag_maxima(table, entries, output, winners);
  } else {
    entries.add_rows(table, entries.rows, entries.column_of(sample_weights), output, entries.bags);
  }
  if (mode == kMeanOfBag) output.div_(sizes.narrow(0, 0, bags).clamp_min(1));
  return {output.to(table.scalar_type()), bag_of_each, sizes.squeeze(1).to(index_type), winners};
}

Tensor dense_bag_gradient(const Tensor& grad, const Tensor& indices, const Tensor& bag_of_each, const Tensor& bag_sizes,
                          const Tensor& winners, std::int64_t rows, bool divides_by_count, std::int64_t mode,
                          const Tensor& sample_weights, std::int64_t padding_row) {
  at::checkDim(kBagLabel, at::TensorArg(grad, "grad", 1), 2);
  require_floats(kBagLabel, grad, sample_weights);
  const Tensor sizes = bag_sizes.narrow(0, 0, grad.size(0)).unsqueeze(1);
  const Tensor sums = fresh({rows, grad.size(1)}, working_type(grad)).zero_();
  if (mode == kMaximumOfBag) {
    const Tensor terms = computed("(grad, size) size > 0 ? grad : 0", {grad, sizes}, sums.scalar_type());
    if (rows > 0) gpu().device.scatter_add(lookup_along(kBagLabel, sums, 0, winners, terms));
    return sums.to(grad.scalar_type());
  }
  const BagEntries entries(indices.flatten(), bag_of_each, grad.size(0), padding_row);
  entries.add_rows(mode == kMeanOfBag ? in_working_type(grad).div(sizes) : grad, entries.bags,
                   entries.column_of(sample_weights), sums, entries.rows);
  if (divides_by_count) sums.div_(entries.count_by(entries.rows, rows).clamp_min_(1));
  return sums.to(grad.scalar_type());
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
  const BagEntries entries(indices.flatten(), bag_of_each, grad.size(0), padding_row);
  const Tensor sums = fresh({indices.numel()}, working_type(grad)).zero_();
  for_each_chunk(table.size(1), entries.count(), [&](std::int64_t start, std::int64_t length) {
    const Tensor products = computed("(grad, value, is_kept) is_kept ? grad * value : 0",
                                     {embedded_columns(grad, entries.bags, start, length),
                                      embedded_columns(table, entries.rows, start, length), entries.is_kept},
                                     sums.scalar_type());
    sums.narrow(0, 0, entries.count()).add_(products.sum(1));
  });
  return sums.to(grad.scalar_type());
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

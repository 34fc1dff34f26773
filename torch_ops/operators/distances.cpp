// Distances between all pairs of points, from the differences of a few points at a time.

#include <ATen/ExpandUtils.h>

#include <cmath>

#include "torch_ops/operators/layers.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

/// From [..., m, size] and [..., n, size] to [..., m, n, size].
Tensor point_differences(const Tensor& points, const Tensor& others) {
  const Tensor left = points.unsqueeze(-2);
  const Tensor right = others.unsqueeze(-3);
  Tensor differences = fresh(at::infer_size_dimvector(left.sizes(), right.sizes()), working_type(points));
  compute("(a, b) a - b", {left, right}, differences);
  return differences;
}

Tensor distances_of(const Tensor& differences, double p) {
  // The norm of order 0 would count a NaN.
  if (p == 0) return computed("(difference) minimum(ceil(abs(difference)), 1)", {differences}).sum(-1);
  return differences.size(-1) == 0 ? differences.sum(-1) : differences.norm(p, -1);
}

/// Of a distance by one coordinate's difference.
const char* distance_slope(double p) {
  if (p == 0) return "0";
  if (p == 1) return "sign(difference)";
  if (p == 2) return "distance == 0 ? 0 : difference / distance";
  if (std::isinf(p)) return "abs(difference) == distance ? sign(difference) : 0";
  return "distance == 0 || difference == 0 ? 0 : copysign(pow(abs(difference) / distance, p - 1), difference)";
}

/// The gradient of `points`, from that of their distances to the others.
Tensor pull_on_points(const Tensor& grad, const Tensor& points, const Tensor& others, double p, const Tensor& saved) {
  const Tensor differences = point_differences(points, others);
  // A distance that was rounded to 16 bits would no longer equal the largest difference.
  const Tensor distances = saved.scalar_type() == differences.scalar_type() ? saved : distances_of(differences, p);
  compute(c10::str("(difference, distance, grad, p) grad * (", distance_slope(p), ")"),
          {differences, distances.unsqueeze(-1), grad.unsqueeze(-1), p}, differences);
  return differences.sum(-2);
}

/// Checks two sets of points, and gives the shape of their distances.
at::DimVector cross_distances_shape(const Tensor& points, const Tensor& others, double p) {
  for (const auto& [name, each] : {std::pair("X1", points), {"X2", others}}) {
    TORCH_CHECK(each.dim() >= 2, "cdist only supports at least 2D tensors, ", name, " got: ", each.dim(), "D");
    TORCH_CHECK(each.is_floating_point(), "cdist only supports floating-point dtypes, ", name,
                " got: ", each.scalar_type());
  }
  require_scalar_type(others, points.scalar_type());
  TORCH_CHECK(points.size(-1) == others.size(-1),
              "X1 and X2 must have the same number of columns. X1: ", points.size(-1), " X2: ", others.size(-1));
  TORCH_CHECK(p >= 0, "cdist only supports non-negative p values");
  const auto batch_of = [](const Tensor& each) { return each.sizes().slice(0, each.sizes().size() - 2); };
  at::DimVector shape = at::infer_size_dimvector(batch_of(points), batch_of(others));
  shape.append({points.size(-2), others.size(-2)});
  return shape;
}

/// Calls `visit` with a function that cuts some of the first set's points from a tensor.
template <typename Visit>
void for_some_points(IntArrayRef distances_shape, std::int64_t coordinates, const Visit& visit) {
  const std::int64_t count = distances_shape[distances_shape.size() - 2];
  const std::int64_t pairs_of_one = c10::multiply_integers(distances_shape) / std::max<std::int64_t>(count, 1);
  for_each_chunk(count, pairs_of_one * coordinates, [&](std::int64_t start, std::int64_t length) {
    visit([&](const Tensor& whole) { return whole.narrow(-2, start, length); });
  });
}

Tensor cross_distances(const Tensor& points, const Tensor& others, double p, std::optional<std::int64_t> mode) {
  TORCH_CHECK(mode.value_or(0) >= 0 && mode.value_or(0) <= 2, "possible modes: 0, 1, 2, but was: ", *mode);
  Tensor output = fresh(cross_distances_shape(points, others, p), points.scalar_type());
  for_some_points(output.sizes(), points.size(-1),
                  [&](const auto& cut) { cut(output).copy_(distances_of(point_differences(cut(points), others), p)); });
  return output;
}

/// It has the broadcast batch, which autograd then sums.
Tensor cross_distances_backward(const Tensor& grad, const Tensor& points, const Tensor& others, double p,
                                const Tensor& distances) {
  const at::DimVector shape = cross_distances_shape(points, others, p);
  at::DimVector output_shape = shape;
  output_shape.back() = points.size(-1);
  Tensor output = fresh(output_shape, points.scalar_type());
  const Tensor grads = grad.reshape(shape);
  const Tensor saved = distances.reshape(shape);
  for_some_points(shape, points.size(-1), [&](const auto& cut) {
    cut(output).copy_(pull_on_points(cut(grads), cut(points), others, p, cut(saved)));
  });
  return output;
}

/// Checks one set of points.
std::int64_t count_point_pairs(const Tensor& points) {
  TORCH_CHECK(points.dim() == 2, "pdist only supports 2D tensors, got: ", points.dim(), "D");
  require_floats("pdist", points);
  return points.size(0) * (points.size(0) - 1) / 2;
}

/// Where the pairs of these points with those are, in the rows of the upper triangle of `count` points. A point's pair
/// with itself is at `diagonal`.
Tensor pair_places(const Tensor& these, const Tensor& those, std::int64_t count, std::int64_t diagonal) {
  Tensor places = fresh({these.size(0), those.size(0)}, at::kLong);
  compute(
      "(i, j, count, diagonal) low = minimum(i, j);"
      "i == j ? diagonal : bitwise_right_shift(low * (2 * count - low - 1), 1) + abs(i - j) - 1",
      {these.unsqueeze(1), those, count, diagonal}, places);
  return places;
}

Tensor pair_distances(const Tensor& points, double p) {
  const std::int64_t pairs = count_point_pairs(points);
  const Tensor numbers = positions(points.size(0));
  const Tensor output = fresh({pairs + 1}, points.scalar_type());  // the diagonal goes to the spare
  for_each_chunk(points.size(0), points.numel(), [&](std::int64_t start, std::int64_t length) {
    const Tensor distances =
        distances_of(point_differences(points.narrow(0, start, length), points.slice(0, start)), p);
    const Tensor places = pair_places(numbers.narrow(0, start, length), numbers.slice(0, start), points.size(0), pairs);
    gpu().device.scatter(lookup_along("pdist", output, 0, places, distances.to(output.scalar_type())));
  });
  return output.resize_({pairs});
}

Tensor pair_distances_backward(const Tensor& grad, const Tensor& points, double p, const Tensor& distances) {
  const std::int64_t pairs = count_point_pairs(points);
  Tensor output = fresh(points.sizes(), points.scalar_type());
  if (pairs == 0) return output.zero_();
  const Tensor numbers = positions(points.size(0));
  for_each_chunk(points.size(0), points.numel(), [&](std::int64_t start, std::int64_t length) {
    const Tensor these = numbers.narrow(0, start, length);
    const Tensor places = pair_places(these, numbers, points.size(0), 0);
    const auto as_rows = [&](const Tensor& by_pair) {
      Tensor rows = gathered_along("pdist", by_pair.reshape({pairs}), 0, places, places.sizes());
      rows.diagonal(start).zero_();
      return rows;
    };
    output.narrow(0, start, length)
        .copy_(pull_on_points(as_rows(grad), points.narrow(0, start, length), points, p, as_rows(distances)));
  });
  return output;
}

const AtStart kDistances([] {
  add("_cdist_forward", cross_distances);
  add("_cdist_backward", cross_distances_backward);
  add("_pdist_forward", pair_distances);
  add("_pdist_backward", pair_distances_backward);
});

}  // namespace
}  // namespace vk_torch

// A range that the data decide costs a wait for the device.

#include <ATen/ops/linspace.h>
#include <ATen/ops/searchsorted.h>

#include "torch_ops/operators/lookup.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using Range = std::pair<double, double>;
using GivenLimits = std::optional<std::vector<double>>;

/// The weights by bin, or without any the counts as i64. A place of `bins` is left out.
Tensor tally_places(const Tensor& places, const Tensor& weights, std::int64_t bins) {
  const Tensor sums = fresh({bins + 1}, weights.defined() ? weights.scalar_type() : at::kLong).zero_();
  const Tensor values = weights.defined() ? weights : spread(1, sums, places.sizes());
  gpu().device.scatter_add(lookup_along("histogram", sums, 0, places, values));
  return sums.narrow(0, 0, bins);
}

Range extent_of(const Tensor& values) {
  const auto [least, most] = values.aminmax();
  return {least.item().toDouble(), most.item().toDouble()};
}

/// An empty one grows by `margin` on both sides.
Range checked_range(const char* name, Range range, double margin) {
  const auto [low, high] = range;
  TORCH_CHECK(std::isfinite(low) && std::isfinite(high), name, ": range of [", low, ", ", high, "] is not finite");
  TORCH_CHECK(low <= high, name, ": max must be larger than min");
  return low == high ? Range(low - margin, high + margin) : range;
}

Tensor count_values(const Tensor& self, const Tensor& weights, std::int64_t least_bins) {
  TORCH_CHECK(least_bins >= 0, "minlength should be >= 0");
  if (self.dim() == 1 && self.numel() == 0) return fresh({least_bins}, at::kLong).zero_();
  const Range range =
      self.dim() == 1 && c10::isIntegralType(self.scalar_type(), false) ? extent_of(self) : Range(-1, 0);
  TORCH_CHECK(range.first >= 0, "bincount only supports 1-d non-negative integral inputs.");
  TORCH_CHECK(range.second < 0x1p53, "maximum value of input overflowed, it should be < 2^53 but got ", range.second);
  TORCH_CHECK(!weights.defined() || weights.sizes() == self.sizes(),
              "weights should be 1-d and have the same length as input");
  const bool is_ready = !weights.defined() || weights.scalar_type() == at::kFloat;
  return tally_places(self.to(at::kLong), is_ready ? weights : weights.to(at::kDouble),
                      std::max(static_cast<std::int64_t>(range.second) + 1, least_bins))
      .clone();
}

Tensor count_in_even_bins(const Tensor& self, std::int64_t bins, const Scalar& least, const Scalar& most) {
  TORCH_CHECK(bins > 0, "bins must be > 0, but got ", bins);
  const Range given(least.toDouble(), most.toDouble());
  const auto [low, high] =
      checked_range("torch.histc", given.first == given.second && self.numel() > 0 ? extent_of(self) : given, 1);
  const Tensor places = computed(
      "(a, low, high, bins) a >= low && a <= high ? minimum(trunc((a - low) * bins / (high - low)), bins - 1) : bins",
      {self.reshape({self.numel()}), low, high, static_cast<double>(bins)}, at::kLong);
  return tally_places(places, {}, bins).to(self.scalar_type(), /*non_blocking=*/false, /*copy=*/true);
}

Tensor as_points(const Tensor& self, std::size_t dimensions) {
  TORCH_CHECK(self.dim() >= 2, "torch.histogramdd: input tensor should have at least 2 dimensions");
  TORCH_CHECK(std::cmp_equal(self.size(-1), dimensions),
              "histogramdd: The size of bins must be equal to the innermost dimension of the input.");
  require_floats("histogramdd", self);
  return self.flatten(0, -2);
}

std::vector<Tensor> even_edges(const Tensor& self, IntArrayRef bins, const GivenLimits& limits) {
  const Tensor points = as_points(self, bins.size());
  TORCH_CHECK(!limits || limits->size() == 2 * bins.size(), "torch.histogramdd: for a ", bins.size(),
              "-dimensional histogram range should have ", 2 * bins.size(), " elements");
  std::vector<Tensor> edges;
  for (std::size_t i = 0; i < bins.size(); ++i) {
    TORCH_CHECK(bins[i] > 0, "torch.histogram(): bins must be > 0, but got ", bins[i]);
    Range range = limits ? Range((*limits)[2 * i], (*limits)[(2 * i) + 1]) : Range(0, 1);
    if (!limits && points.numel() > 0) range = extent_of(points.select(1, static_cast<std::int64_t>(i)));
    const auto [low, high] = checked_range("torch.histogramdd", range, 0.5);
    edges.push_back(at::linspace(low, high, bins[i] + 1, self.options()));
  }
  return edges;
}

Tensor weigh_between_edges(const Tensor& self, at::TensorList edges, const Tensor& weights, bool is_density) {
  const Tensor points = as_points(self, edges.size());
  require_floats("histogramdd", self, edges);
  require_scalar_type(weights, self.scalar_type());
  TORCH_CHECK(!weights.defined() || weights.numel() == points.size(0),
              "torch.histogramdd: if weight tensor is provided it should have the same shape as the input tensor "
              "excluding its innermost dimension");
  const Tensor places = fresh({points.size(0)}, at::kLong).zero_();
  at::DimVector shape;
  for (const Tensor& each : edges) {
    TORCH_CHECK(each.dim() == 1 && each.numel() > 1, "torch.histogramdd: bins must be a vector of at least two edges");
    const Tensor column = points.select(1, std::ssize(shape));
    shape.push_back(each.numel() - 1);
    compute("(place, after, is_within, bins) place >= 0 && is_within ? place * bins + clamp(after, 1, bins) - 1 : -1",
            {places, at::searchsorted(each, column, /*out_int32=*/false, /*right=*/true),
             column.ge(each[0]).logical_and_(column.le(each[-1])), shape.back()},
            places);
  }
  const std::int64_t bins = c10::multiply_integers(shape);
  const Tensor wide_weights = weights.defined() ? in_working_type(weights).flatten() : weights;
  const Tensor sums = tally_places(places.masked_fill_(places.lt(0), bins), wide_weights, bins)
                          .to(working_type(self), /*non_blocking=*/false, /*copy=*/true)
                          .view(shape);
  if (!is_density) return sums.to(self.scalar_type());
  sums.div_(sums.sum());
  for (std::int64_t axis = 0; const Tensor& each : edges) sums.transpose(axis++, -1).div_(each.diff());
  return sums.to(self.scalar_type());
}

std::tuple<Tensor, Tensor> histogram_between(const Tensor& self, const Tensor& edges, const Tensor& weights,
                                             bool is_density) {
  return {weigh_between_edges(self.reshape({self.numel(), 1}), edges, weights, is_density), edges.clone()};
}

const AtStart kHistograms([] {
  add("bincount", count_values);
  add("histc", count_in_even_bins);
  add("histogram.bins_tensor", histogram_between);
  add("histogram.bin_ct", [](const Tensor& self, std::int64_t bins, const GivenLimits& limits, const Tensor& weights,
                             bool is_density) {
    return histogram_between(self, even_edges(self.reshape({self.numel(), 1}), bins, limits)[0], weights, is_density);
  });
  add("_histogramdd_bin_edges", even_edges);
  add("_histogramdd_from_bin_tensors", weigh_between_edges);
  add("_histogramdd_from_bin_cts",
      [](const Tensor& self, IntArrayRef bins, const GivenLimits& limits, const Tensor& weights, bool is_density) {
        return weigh_between_edges(self, even_edges(self, bins, limits), weights, is_density);
      });
});

}  // namespace
}  // namespace vk_torch

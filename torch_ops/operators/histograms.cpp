// A range that the data decide costs a wait for the device.

#include <ATen/ops/linspace.h>
#include <ATen/ops/searchsorted.h>

#include <cmath>

#include "torch_ops/registry.hpp"
#include "vktune/histogram.hpp"

namespace vk_torch {
namespace {

using Range = std::pair<double, double>;
using GivenLimits = std::optional<std::vector<double>>;

/// A place that is no bin is left out.
Tensor count_places(const Tensor& places, std::int64_t bins, at::ScalarType type) {
  Tensor counts = fresh({bins}, type);
  gpu().device.run(vktune::Histogram{.input = view(places), .output = view(counts)});
  return counts;
}

/// In a fixed order, which atomics would not keep.
Tensor weigh_places(const Tensor& places, const Tensor& weights, std::int64_t bins) {
  const Tensor index = places.scalar_type() == at::kInt ? places : places.to(at::kLong);
  return fresh({bins}, weights.scalar_type()).zero_().index_add_(0, index, weights);
}

/// It reads the values once, and waits once.
Range extent_of(const Tensor& values) {
  const Tensor both = fresh({2}, values.scalar_type());
  gpu().device.reduce({.kind = "min_max", .input = view(values), .output = view(both[0]), .second = view(both[1])});
  const Tensor found = both.cpu().to(at::kDouble);
  return {found.const_data_ptr<double>()[0], found.const_data_ptr<double>()[1]};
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
  const std::int64_t bins = std::max(static_cast<std::int64_t>(range.second) + 1, least_bins);
  if (!weights.defined()) return count_places(self, bins, at::kLong);
  return weigh_places(self, weights.scalar_type() == at::kFloat ? weights : in_doubles(weights), bins);
}

Tensor count_in_even_bins(const Tensor& self, std::int64_t bins, const Scalar& least, const Scalar& most) {
  TORCH_CHECK(bins > 0, "bins must be > 0, but got ", bins);
  const Range given(least.toDouble(), most.toDouble());
  const Range range = given.first == given.second && self.numel() > 0 ? extent_of(self) : given;
  // Far from zero, the kernel's rounding would undo a margin of 1.
  const double spacing = std::abs(range.first) * (self.scalar_type() == at::kDouble ? 0x1p-52 : 0x1p-23);
  const auto [low, high] = checked_range("torch.histc", range, std::max(spacing, 1.0));
  Tensor counts = fresh({bins}, self.scalar_type());
  gpu().device.run(vktune::Histogram{.input = view(self), .low = low, .high = high, .output = view(counts)});
  return counts;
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
  const Tensor sums = weights.defined() ? weigh_places(places.masked_fill_(places.lt(0), bins),
                                                       in_working_type(weights).flatten(), bins + 1)
                                              .narrow(0, 0, bins)
                                              .view(shape)
                                              .clone()
                                        : count_places(places, bins, working_type(self)).view(shape);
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

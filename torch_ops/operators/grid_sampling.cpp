// Interpolation is separable: each axis has a few taps for a point, and a sample is their nested weighted sum.

#include <ATen/native/GridSamplerUtils.h>

#include <array>
#include <vector>

#include "torch_ops/operators/layers.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using at::native::GridSamplerInterpolation;
using at::native::GridSamplerPadding;

struct GridSettings {
  GridSamplerInterpolation interpolation;
  GridSamplerPadding padding;
  bool aligns_corners;
};

/// Turns the grid's values for one axis into pixels.
class GridAxis {
 public:
  GridAxis(std::int64_t size, const GridSettings& settings)
      : size_(size),
        padding_(settings.padding),
        scale_(static_cast<double>(settings.aligns_corners ? size - 1 : size) / 2),
        margin_(settings.aligns_corners ? 0 : 0.5) {}

  /// Gives the coordinate in pixels, and its derivative.
  std::array<Tensor, 2> locate(const Tensor& values) const {
    const std::array results = {fresh(values.sizes(), working_type(values)),
                                fresh(values.sizes(), working_type(values))};
    compute("(value, scale, margin) (value + 1) * scale - margin, scale", {values, scale_, margin_}, results);
    return results;
  }

  /// Moves a coordinate into the image, unless zeros surround that. A NaN goes to the first pixel.
  void confine(const Tensor& x, const Tensor& gain) const {
    if (padding_ == GridSamplerPadding::Reflection) {
      compute(
          "(x, gain, span, margin) phase = fmod(abs(x + margin), 2 * span);"
          "minimum(phase, 2 * span - phase) - margin, (x + margin < 0) != (phase > span) ? -gain : gain",
          {x, gain, 2 * scale_, margin_}, {x, gain});
    }
    if (padding_ != GridSamplerPadding::Zeros)
      compute("(x, gain, last) x > 0 ? minimum(x, last) : 0, x > 0 && x < last ? gain : 0", {x, gain, size_ - 1},
              {x, gain});
  }

  /// Of the nearest pixel, or -1 if there is none.
  Tensor index_of(const Tensor& x) const {
    return computed("(x, size) pixel = round(x); pixel >= 0 && pixel < size ? pixel : -1", {x, size_}, at::kLong);
  }

 private:
  std::int64_t size_;
  GridSamplerPadding padding_;
  double scale_;
  double margin_;
};

/// Each is [N, 1, points...]. The slope is the weight's derivative by the grid's value.
struct GridTap {
  Tensor index;
  Tensor weight;
  Tensor slope;
};

constexpr std::string_view kLinearGridTap =
    "(x, gain, step) t = x - floor(x); floor(x) + step, step == 0 ? 1 - t : t, step == 0 ? -gain : gain";

// Keys' cubic, with a = -0.75.
constexpr std::string_view kCubicGridTap =
    "(x, gain, step) d = abs(x - floor(x) - step); is_near = step == 0 || step == 1; floor(x) + step,"
    "is_near ? (1.25 * d - 2.25) * d * d + 1 : -0.75 * (d - 1) * (d - 2) * (d - 2),"
    "(is_near ? (3.75 * d - 4.5) * d : -0.75 * (3 * d - 4) * (d - 2)) * (step > 0 ? -gain : gain)";

std::vector<GridTap> find_grid_taps(const Tensor& values, std::int64_t size, const GridSettings& settings) {
  const GridAxis axis(size, settings);
  const auto [x, gain] = axis.locate(values);
  const bool is_cubic = settings.interpolation == GridSamplerInterpolation::Bicubic;
  if (!is_cubic) axis.confine(x, gain);
  if (settings.interpolation == GridSamplerInterpolation::Nearest)
    return {{.index = axis.index_of(x), .weight = fresh_like(x).fill_(1), .slope = gain.zero_()}};
  // On the CPU a point at infinity gives NaN in an image, but 0 in a volume.
  if (values.dim() == 5) compute("(x) isfinite(x) ? x : -2", {x}, x);

  std::vector<GridTap> taps;
  for (std::int64_t step = is_cubic ? -1 : 0; step <= (is_cubic ? 2 : 1); ++step) {
    const std::array tap = {fresh_like(x), fresh_like(x), fresh_like(x)};
    compute(is_cubic ? kCubicGridTap : kLinearGridTap, {x, gain, step}, tap);
    if (is_cubic) axis.confine(tap[0], fresh_like(gain));
    taps.push_back({.index = axis.index_of(tap[0]), .weight = tap[1], .slope = tap[2]});
  }
  return taps;
}

/// It works on a copy of the input with one more pixel on each axis. The taps that miss the input meet that one.
class GridSampler {
 public:
  GridSampler(const Tensor& input, const Tensor& grid, const GridSettings& settings)
      : input_(input), output_shape_({input.size(0), input.size(1)}) {
    require_floats("grid_sampler", input, grid);
    const std::int64_t rank = input.dim() - 2;
    for (std::int64_t i = 0; i < rank; ++i) {
      output_shape_.push_back(grid.size(i + 1));
      taps_.push_back(find_grid_taps(grid.select(-1, rank - 1 - i).unsqueeze(1), input.size(i + 2), settings));
    }
  }

  IntArrayRef output_shape() const { return output_shape_; }

  Tensor interpolate() const { return sum_taps(padded_input(), {}, std::nullopt).to(input_.scalar_type()); }

  Tensor input_gradient(const Tensor& grad) const {
    const Tensor sums = padded_zeros();
    spread(sums, {}, grad);
    return fresh(input_.sizes(), input_.scalar_type()).copy_(unpadded(sums));
  }

  void write_grid_gradient(const Tensor& grad, const Tensor& output) const {
    const Tensor table = padded_input();
    for (std::size_t axis = 0; axis < taps_.size(); ++axis)
      output.select(-1, -1 - static_cast<std::int64_t>(axis)).copy_(sum_taps(table, {}, axis).mul_(grad).sum(1));
  }

 private:
  /// The indices of one tap for each of the first axes.
  using Corner = std::vector<Tensor>;

  static Corner extended(Corner corner, const GridTap& tap) {
    corner.push_back(tap.index);
    return corner;
  }

  static vktune::Lookup lookup_at(const Tensor& table, const Corner& corner, const Tensor& values) {
    vktune::Lookup lookup = lookup_along("grid_sampler", table, 2, corner.front(), values);
    for (std::size_t i = 1; i < corner.size(); ++i) lookup.coordinates.at(i + 2) = view(corner[i]);
    lookup.wraps = true;
    return lookup;
  }

  Tensor padded_zeros() const {
    at::DimVector shape(input_.sizes());
    for (std::size_t i = 2; i < shape.size(); ++i) ++shape[i];
    return fresh(shape, working_type(input_)).zero_();
  }

  Tensor unpadded(const Tensor& padded) const { return padded.as_strided(input_.sizes(), padded.strides()); }

  Tensor padded_input() const {
    Tensor padded = padded_zeros();
    unpadded(padded).copy_(input_);
    return padded;
  }

  /// Over the axes after those of the corner. With slopes on one axis, it is the derivative along that.
  Tensor sum_taps(const Tensor& table, const Corner& corner, std::optional<std::size_t> sloped_axis) const {
    if (corner.size() == taps_.size()) {
      Tensor pixels = fresh(output_shape_, table.scalar_type());
      gpu().device.gather(lookup_at(table, corner, pixels));
      return pixels;
    }
    Tensor sum;
    for (const GridTap& tap : taps_[corner.size()]) {
      const Tensor part = sum_taps(table, extended(corner, tap), sloped_axis);
      const Tensor& factor = sloped_axis == corner.size() ? tap.slope : tap.weight;
      sum = sum.defined() ? sum.addcmul_(part, factor) : part.mul_(factor);
    }
    return sum;
  }

  /// The transpose of `sum_taps`.
  void spread(const Tensor& table, const Corner& corner, const Tensor& values) const {
    if (corner.size() == taps_.size()) {
      gpu().device.scatter_add(lookup_at(table, corner, values));
      return;
    }
    for (const GridTap& tap : taps_[corner.size()]) spread(table, extended(corner, tap), values.mul(tap.weight));
  }

  Tensor input_;
  at::DimVector output_shape_;
  std::vector<std::vector<GridTap>> taps_;  // by axis
};

template <int Rank>
GridSampler checked_grid_sampler(const Tensor& input, const Tensor& grid, std::int64_t interpolation,
                                 std::int64_t padding, bool aligns_corners) {
  at::native::check_grid_sampler_common(input, grid);
  // PyTorch's own check of a volume differs between versions.
  TORCH_CHECK(input.dim() == Rank + 2 && grid.dim() == Rank + 2, "grid_sampler(): expected ", Rank + 2,
              "D input and grid with same number of dimensions, but got input with sizes ", input.sizes(),
              " and grid with sizes ", grid.sizes());
  TORCH_CHECK(std::min(interpolation, padding) >= 0 && std::max(interpolation, padding) <= 2,
              "grid_sampler(): unknown interpolation mode ", interpolation, " or padding mode ", padding);
  return {input,
          grid,
          {.interpolation = static_cast<GridSamplerInterpolation>(interpolation),
           .padding = static_cast<GridSamplerPadding>(padding),
           .aligns_corners = aligns_corners}};
}

template <int Rank>
Tensor sample_grid(const Tensor& input, const Tensor& grid, std::int64_t interpolation, std::int64_t padding,
                   bool aligns_corners) {
  return checked_grid_sampler<Rank>(input, grid, interpolation, padding, aligns_corners).interpolate();
}

template <int Rank>
std::tuple<Tensor, Tensor> sample_grid_backward(const Tensor& grad, const Tensor& input, const Tensor& grid,
                                                std::int64_t interpolation, std::int64_t padding, bool aligns_corners,
                                                const c10::List<bool>& is_wanted) {
  const GridSampler sampler = checked_grid_sampler<Rank>(input, grid, interpolation, padding, aligns_corners);
  require_scalar_type(grad, input.scalar_type());
  TORCH_CHECK(grad.sizes() == sampler.output_shape(), "grid_sampler(): expected grad_output to have sizes ",
              sampler.output_shape(), ", but got ", grad.sizes());
  // PyTorch's shape function promises the grid's gradient even where it is not wanted.
  const Tensor grid_grad = fresh(grid.sizes(), grid.scalar_type()).zero_();
  if (is_wanted[1] && static_cast<GridSamplerInterpolation>(interpolation) != GridSamplerInterpolation::Nearest)
    sampler.write_grid_gradient(grad, grid_grad);
  return {is_wanted[0] ? sampler.input_gradient(grad) : Tensor(), grid_grad};
}

const AtStart kGridSampling([] {
  add("grid_sampler_2d", sample_grid<2>);
  add("grid_sampler_3d", sample_grid<3>);
  add("grid_sampler_2d_backward", sample_grid_backward<2>);
  add("grid_sampler_3d_backward", sample_grid_backward<3>);
});

}  // namespace
}  // namespace vk_torch

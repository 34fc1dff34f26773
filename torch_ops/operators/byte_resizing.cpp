// Only PyTorch's CPU resizes u8 images, so its arithmetic defines the result: weights in 16 bits of fixed point, the
// width first, and a rounded and clamped image after each axis.

#include <ATen/native/UpSample.h>
#include <ATen/ops/tensor.h>
#include <torch/library.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "torch_ops/operators/planes.hpp"
#include "vktune/windows.hpp"

namespace vk_torch {
namespace {

/// The weights of neighbouring inputs in one output.
struct PixelWeights {
  std::int64_t first = 0;
  std::vector<double> weights{};
  double peak = 0;  // the most that any has been
};

struct AxisFilter {
  double weight_at(double distance) const {
    const double x = std::abs(distance);
    if (!is_cubic) return std::max(1 - x, 0.0);
    const double a = antialiases ? -0.5 : -0.75;  // Keys's parameter
    if (x < 1) return at::native::cubic_convolution1(x, a);
    return x < 2 ? at::native::cubic_convolution2(x, a) : 0;
  }

  /// Taps beyond the image join its edge.
  PixelWeights plain(std::int64_t position) const {
    const std::int64_t radius = is_cubic ? 2 : 1;
    std::int64_t below = 0;
    double fraction = 0;
    at::native::guard_index_and_lambda(
        at::native::area_pixel_compute_source_index(step, position, aligns_corners, is_cubic), inputs, below, fraction);
    PixelWeights pixel{.first = std::max<std::int64_t>(below + 1 - radius, 0)};
    for (std::int64_t tap = 1 - radius; tap <= radius; ++tap) {
      pixel.weights.resize(
          static_cast<std::size_t>(std::clamp(below + tap, pixel.first, inputs - 1) - pixel.first + 1));
      pixel.weights.back() += weight_at(static_cast<double>(tap) - fraction);
      pixel.peak = std::max(pixel.peak, pixel.weights.back());
    }
    return pixel;
  }

  /// Taps beyond the image are left out.
  PixelWeights widened(std::int64_t position) const {
    const double width = std::max(step, 1.0);
    const double radius = (is_cubic ? 2 : 1) * width;
    const double middle = step * (static_cast<double>(position) + 0.5);
    const auto tap_at = [&](double place) {
      return static_cast<std::int64_t>(std::floor(std::clamp(place + 0.5, 0.0, static_cast<double>(inputs))));
    };
    PixelWeights pixel{.first = tap_at(middle - radius)};
    for (std::int64_t tap = pixel.first; tap < tap_at(middle + radius); ++tap)
      pixel.weights.push_back(weight_at((static_cast<double>(tap) - middle + 0.5) * (1 / width)));
    const double total = std::accumulate(pixel.weights.begin(), pixel.weights.end(), 0.0);
    for (double& weight : pixel.weights) {
      weight = total == 0 ? weight : weight / total;
      pixel.peak = std::max(pixel.peak, weight);
    }
    return pixel;
  }

  std::int64_t inputs;
  double step;  // inputs for an output
  bool is_cubic;
  bool aligns_corners;
  bool antialiases;
};

/// The filters of a `FilterBytes`, and their bits after the point.
std::tuple<Tensor, std::int64_t> byte_filter(std::int64_t inputs, std::int64_t outputs, double scale, bool is_cubic,
                                             bool aligns_corners, bool antialiases) {
  const auto step = at::native::area_pixel_compute_scale<double>(inputs, outputs, aligns_corners, scale);
  const AxisFilter filter{inputs, step, is_cubic, aligns_corners, antialiases};
  std::vector<PixelWeights> pixels;
  std::int64_t taps = 1;
  int bits = 22;
  for (std::int64_t position = 0; position < outputs; ++position) {
    const PixelWeights& pixel =
        pixels.emplace_back(filter.antialiases ? filter.widened(position) : filter.plain(position));
    taps = std::max(taps, std::ssize(pixel.weights));
    while (std::round(std::ldexp(pixel.peak, bits)) >= 0x1p15) --bits;
  }
  std::vector<int> filters;
  for (PixelWeights& pixel : pixels) {
    filters.push_back(static_cast<int>(pixel.first));
    pixel.weights.resize(static_cast<std::size_t>(taps));
    for (const double weight : pixel.weights) filters.push_back(static_cast<int>(std::round(std::ldexp(weight, bits))));
  }
  return {at::tensor(filters, at::kInt).view({outputs, 1 + taps}), bits};
}

}  // namespace

void resize_bytes(const Tensor& input, const Tensor& output, vktune::Filter filter, bool antialiases,
                  std::array<double, 2> scales) {
  using vktune::Filter;
  const bool aligns_corners = filter == Filter::bilinear_aligned || filter == Filter::bicubic_aligned;
  const bool is_cubic = filter == Filter::bicubic || filter == Filter::bicubic_aligned;
  if (input.sizes() == output.sizes()) output.copy_(input);
  Tensor images = input;
  for (const std::int64_t axis : {3, 2}) {
    if (input.size(axis) == output.size(axis)) continue;
    const auto [table, bits] =
        byte_filter(input.size(axis), output.size(axis), scales.at(static_cast<std::size_t>(axis - 2)), is_cubic,
                    aligns_corners, antialiases);
    const Tensor filters = fresh(table.sizes(), at::kInt).copy_(table);
    const bool is_last = axis == 2 || input.size(2) == output.size(2);
    const Tensor made =
        is_last ? output : fresh(with_last_sizes(input, output.size(3)), at::kByte, output.suggest_memory_format());
    gpu().device.run(vktune::FilterBytes{
        .input = view(images), .axis = axis, .filters = view(filters), .fraction_bits = bits, .output = view(made)});
    images = made;
  }
}

TORCH_LIBRARY_FRAGMENT(vktune, library) {
  library.def("byte_filter", &byte_filter);
}

}  // namespace vk_torch

#include "ops/conv/conv_shape.hpp"

#include <algorithm>

#include "ops/gemm/gemm_problem.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

// They are constants of the shaders, whose products must fit 32 bits.
constexpr std::int64_t kMostStep = 4096;
constexpr std::int64_t kMostTaps = 65536;

View dense(const ConvShape& shape, std::int64_t first, std::int64_t channels, Sizes sizes) {
  sizes.insert(sizes.begin(), {first, channels});
  return image_view(shape.dtype, sizes, shape.channels_last);
}

void check_range(std::string_view name, const Sizes& values, std::int64_t least, std::int64_t most) {
  if (std::ranges::min(values) < least || std::ranges::max(values) > most) {
    fail<InputError>("the {} is {}, but must be from {} to {}", name, describe(values), least, most);
  }
}

}  // namespace

void ConvShape::check_groups() const {
  if (groups < 1 || in_channels < 1 || out_channels < 1 || in_channels % groups != 0 || out_channels % groups != 0) {
    fail<InputError>("{} input and {} output channels do not divide into {} groups", in_channels, out_channels, groups);
  }
}

void ConvShape::check() const {
  require_f32_or_half("a convolution", dtype);
  if (input.empty() || input.size() > 3)
    fail<InputError>("a convolution has one to three spatial dimensions, not {}", input.size());
  check_groups();
  check_range("input", input, 1, kMaxGemmSize);
  check_range("kernel", kernel, 1, kMostTaps);
  check_range("stride", stride, 1, kMostStep);
  check_range("dilation", dilation, 1, kMostStep);
  check_range("padding", padding, 0, kMostTaps);
  for (std::size_t i = 0; i < input.size(); ++i) {
    if (reach(i) <= input[i] + (2 * padding[i])) continue;
    fail<InputError>("the kernel {} with the dilation {} spans {}, but the input {} with the padding {} spans only {}",
                     describe(kernel), describe(dilation), reach(i), describe(input), describe(padding),
                     input[i] + (2 * padding[i]));
  }
  const auto at_most = [](std::string_view what, std::int64_t count, std::int64_t most) {
    if (count > most) fail<InputError>("there are {} {}, above the limit of {}", count, what, most);
  };
  at_most("taps in the kernel", count_elements(kernel), kMostTaps);
  if (pass == ConvPass::backward_data) at_most("positions in a stride", count_elements(stride), kMostTaps);
  at_most("channels", std::max(in_channels, out_channels), kMaxGemmSize);
  at_most("weights", weights().elements(), kMaxGemmSize);
  at_most("pixels in an image", std::max(count_elements(input), count_elements(output())), kMaxGemmSize);
  at_most("pixels in the batch", std::max(x().elements() / in_channels, y().elements() / out_channels), kMaxGemmSize);
}

Sizes ConvShape::output() const {
  Sizes sizes;
  for (std::size_t i = 0; i < input.size(); ++i)
    sizes.push_back(((input[i] + (2 * padding[i]) - reach(i)) / stride[i]) + 1);
  return sizes;
}

View ConvShape::x() const {
  return dense(*this, batch, in_channels, input);
}

View ConvShape::weights() const {
  return dense(*this, out_channels, in_channels / groups, kernel);
}

View ConvShape::y() const {
  return dense(*this, batch, out_channels, output());
}

View image_view(DType dtype, const Sizes& shape, bool channels_last) {
  View view = View::dense(dtype, shape);
  if (!channels_last) return view;
  for (std::size_t i = 2; i < shape.size(); ++i) view.strides[i] *= shape[1];
  view.strides[1] = 1;
  return view;
}

Sizes per_dimension(std::string_view name, const Sizes& given, std::size_t rank, std::int64_t fallback) {
  if (given.size() > 1 && given.size() != rank) {
    fail<InputError>("the {} is {}, but there {} {} spatial dimension{}", name, describe(given),
                     rank == 1 ? "is" : "are", rank, rank == 1 ? "" : "s");
  }
  return given.size() > 1 ? given : Sizes(rank, given.empty() ? fallback : given.front());
}

}  // namespace vktune

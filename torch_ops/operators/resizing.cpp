// Interpolation and adaptive average pooling.

#include "torch_ops/operators/planes.hpp"
#include "torch_ops/structured.hpp"

namespace vk_torch {
namespace {

using vktune::Filter;

struct Interpolation {
  Filter filter;
  std::int64_t rank;
  bool antialiases = false;
  std::array<double, 3> scales{};  // 0 goes by the shapes
};

/// Where PyTorch's CPU sets a given scale aside. Its choice for the nearest pixel also turns on the input's layout,
/// which the backward pass cannot know, so this follows that of a contiguous input.
bool goes_by_shapes(const Interpolation& how, const Tensor& input, const Tensor& output, std::int64_t axis) {
  constexpr std::int64_t kSmallImage = 128;  // its height and width together
  const std::int64_t from = input.size(axis);
  const std::int64_t to = output.size(axis);
  if (how.filter != Filter::nearest) return to == from && (how.filter == Filter::bilinear || how.antialiases);
  return (to == from || to == 2 * from) && how.rank == 2 && output.size(-2) + output.size(-1) <= kSmallImage;
}

void run_resize(const Tensor& input, const Tensor& output, const Interpolation& how, bool is_backward) {
  if (settles_empty(input, output, is_backward)) return;
  const auto scale_of = [&](std::int64_t axis) {  // from the end
    if (how.rank + axis < 0 || goes_by_shapes(how, input, output, axis)) return 0.0;
    return how.scales.at(static_cast<std::size_t>(how.rank + axis));
  };
  gpu().device.resize({.input = images_of(input, how.rank),
                       .filter = how.filter,
                       .scale = {scale_of(-2), scale_of(-1)},
                       .output = images_of(output, how.rank),
                       .is_backward = is_backward,
                       .antialiases = how.antialiases,
                       .depth_scale = scale_of(-3)});
}

void resize_any(const Tensor& input, const Tensor& output, const Interpolation& how) {
  const bool has_bytes = input.scalar_type() == at::kByte;
  if (!has_bytes) require_floats("upsample", input);
  if (!has_bytes || how.filter == Filter::nearest || how.filter == Filter::nearest_exact) {
    run_resize(input, output, how, /*is_backward=*/false);
    return;
  }
  if (how.rank == 2) {
    resize_bytes(input, output, how.filter, how.antialiases, {how.scales[0], how.scales[1]});
    return;
  }
  const Tensor exact = fresh_like(output, at::kFloat);
  run_resize(input.to(at::kFloat), exact, how, /*is_backward=*/false);
  compute("(a) clamp(floor(a + 0.5), 0, 255)", {exact}, output);
}

/// The schemas end with a scale for each axis, and before those may say whether corners align.
Interpolation completed(Interpolation how, Arguments arguments) {
  const std::size_t first = arguments.size() - static_cast<std::size_t>(how.rank);
  for (std::size_t i = first; i < arguments.size(); ++i)
    how.scales.at(i - first) = std::max(arguments[i].toOptional<double>().value_or(0), 0.0);
  if (arguments[first - 1].isBool() && arguments[first - 1].toBool())
    how.filter = how.filter == Filter::bilinear ? Filter::bilinear_aligned : Filter::bicubic_aligned;
  return how;
}

template <typename Forward, typename Backward>
void add_interpolation(const std::string& name, const Interpolation& how) {
  add_forms(name, [how](Arguments arguments, OutputSet& outputs) {
    Shaper<Forward>(outputs).run(arguments);
    resize_any(arguments[0].toTensor(), outputs.at(0), completed(how, arguments));
  });
  add_forms(name + "_backward", [how](Arguments arguments, OutputSet& outputs) {
    Shaper<Backward>(outputs).run(arguments);
    run_resize(outputs.at(0), arguments[0].toTensor(), completed(how, arguments), /*is_backward=*/true);
  });
}

template <std::int64_t Rank>
Tensor average_adaptively(const Tensor& self, IntArrayRef size) {
  const char* const name = Rank == 2 ? "adaptive_avg_pool2d" : "adaptive_avg_pool3d";
  TORCH_CHECK(std::ssize(size) == Rank, name, ": output_size must be ", Rank);
  require_spatial(name, self, Rank);
  require_floats(name, self);
  Tensor output = fresh(with_last_sizes(self, size), self.scalar_type(),
                        self.dim() == Rank + 2 ? self.suggest_memory_format() : at::MemoryFormat::Contiguous);
  run_resize(self, output, {.filter = Filter::area, .rank = Rank}, /*is_backward=*/false);
  return output;
}

template <std::int64_t Rank>
Tensor average_adaptively_backward(const Tensor& grad, const Tensor& self) {
  Tensor grad_input = fresh_like(self);
  run_resize(grad_input, grad, {.filter = Filter::area, .rank = Rank}, /*is_backward=*/true);
  return grad_input;
}

#define ADD_INTERPOLATION(name, ...) \
  add_interpolation<at::meta::structured_##name, at::meta::structured_##name##_backward>(#name, {__VA_ARGS__})

const AtStart kResizing([] {
  ADD_INTERPOLATION(upsample_nearest1d, Filter::nearest, 1);
  ADD_INTERPOLATION(upsample_nearest2d, Filter::nearest, 2);
  ADD_INTERPOLATION(upsample_nearest3d, Filter::nearest, 3);
  ADD_INTERPOLATION(_upsample_nearest_exact1d, Filter::nearest_exact, 1);
  ADD_INTERPOLATION(_upsample_nearest_exact2d, Filter::nearest_exact, 2);
  ADD_INTERPOLATION(_upsample_nearest_exact3d, Filter::nearest_exact, 3);
  ADD_INTERPOLATION(upsample_linear1d, Filter::bilinear, 1);
  ADD_INTERPOLATION(upsample_bilinear2d, Filter::bilinear, 2);
  ADD_INTERPOLATION(upsample_trilinear3d, Filter::bilinear, 3);
  ADD_INTERPOLATION(upsample_bicubic2d, Filter::bicubic, 2);
  ADD_INTERPOLATION(_upsample_bilinear2d_aa, Filter::bilinear, 2, true);
  ADD_INTERPOLATION(_upsample_bicubic2d_aa, Filter::bicubic, 2, true);
  add("_adaptive_avg_pool2d", average_adaptively<2>);
  add("_adaptive_avg_pool3d", average_adaptively<3>);
  add("_adaptive_avg_pool2d_backward", average_adaptively_backward<2>);
  add("_adaptive_avg_pool3d_backward", average_adaptively_backward<3>);
  add_out_form("adaptive_avg_pool2d.out", boxed(average_adaptively<2>));
  add_out_form("adaptive_avg_pool3d.out", boxed(average_adaptively<3>));
  add_out_form("adaptive_avg_pool3d_backward.grad_input", boxed(average_adaptively_backward<3>));
});

#undef ADD_INTERPOLATION

}  // namespace
}  // namespace vk_torch

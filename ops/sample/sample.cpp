// The public operations of the family, and the grid of an affine map.

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/sample/gradients.hpp"
#include "ops/sample/self_tests.hpp"
#include "support/arithmetic.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

void describe_sampling(Description& description, const GridSample& sample) {
  description.option("interpolation", sample.interpolation, kInterpolationNames);
  description.option("padding", sample.padding, kSurroundNames);
  description.option("aligns_corners", sample.aligns_corners);
  description.reads({"input", "image"}, sample.input);
  description.reads({"grid", "points"}, sample.grid);
}

void describe_sampling(Description& description, const DeformedPatches& patches) {
  description.option("stride", patches.stride);
  description.option("padding", patches.padding);
  description.option("dilation", patches.dilation);
  description.reads({"input", "image"}, patches.input);
  description.reads({"offsets", "points"}, patches.offsets);
  description.reads({"mask"}, patches.mask);
}

SampleShape sample_shape(const GridSample& sample, const Tensor& values) {
  const Sizes& image = sample.input.shape;
  const Sizes& grid = sample.grid.shape;
  if (image.size() < 2 || grid.size() != image.size())
    fail<InputError>("input is {} and grid {}, but both must have four axes, or five", describe(image), describe(grid));
  if (sample.interpolation > Interpolation::cubic || sample.padding > Surround::reflection)
    fail<InputError>("interpolation or padding is not one of its enum's values");
  require_alike_floats({&sample.input, &sample.grid, &values});
  SampleShape shape{.batch = image[0],
                    .channels = image[1],
                    .input = {image.begin() + 2, image.end()},
                    .output = {grid.begin() + 1, grid.end() - 1},
                    .interpolation = sample.interpolation,
                    .padding = sample.padding,
                    .aligns_corners = sample.aligns_corners,
                    .dtype = sample.input.dtype};
  shape.check();
  return shape;
}

SampleShape sample_shape(const DeformedPatches& patches, const Tensor& values) {
  const Sizes& image = patches.input.shape;
  const Sizes& offsets = patches.offsets.shape;
  if (image.size() != 4 || offsets.size() != 4 || values.shape.size() != 6 ||
      std::min(values.shape[2], values.shape[3]) < 1) {
    fail<InputError>("input is {}, offsets {} and the patches {}, but they must have 4, 4 and 6 axes, and some taps",
                     describe(image), describe(offsets), describe(values.shape));
  }
  require_alike_floats({&patches.input, &patches.offsets, tensor_or_null(patches.mask), &values});
  SampleShape shape{.batch = image[0],
                    .channels = image[1],
                    .input = {image[2], image[3]},
                    .output = {offsets[2], offsets[3]},
                    .dtype = patches.input.dtype,
                    .kernel = {values.shape[2], values.shape[3]},
                    .groups = offsets[1] / 2 / values.shape[2] / values.shape[3],
                    .has_mask = patches.mask.has_value(),
                    .stride = patches.stride,
                    .margin = patches.padding,
                    .dilation = patches.dilation};
  shape.check();
  return shape;
}

/// For `Device::explain`.
Call gradient_call(SampleShape shape, Placement& placement) {
  if (placement.find("grad_points") == nullptr) return {.kernel = "sample/spread"};
  shape.pass = SamplePass::backward_points;
  return tuned_sample_call(shape, place_samples(shape, placement));
}

}  // namespace

template <typename Fields>
// NOLINTNEXTLINE(misc-use-internal-linkage): GCC wants a base to have the linkage of what derives from it
struct SamplingForward : OperationOn<Fields> {
  using OperationOn<Fields>::OperationOn;

  void describe(Description& description) const override {
    describe_sampling(description, this->op());
    description.writes({"output", "values"}, this->op().output);
  }

  Call call(Placement& placement) const override {
    const SampleShape shape = sample_shape(this->op(), this->op().output);
    return tuned_sample_call(shape, place_samples(shape, placement));
  }
};

template <>
struct Described<GridSample> final : SamplingForward<GridSample> {
  static constexpr const char* kName = "grid_sample";
  using SamplingForward::SamplingForward;
};

template <>
struct Described<DeformedPatches> final : SamplingForward<DeformedPatches> {
  static constexpr const char* kName = "deformed_patches";
  using SamplingForward::SamplingForward;
};

template <>
struct Described<GridSampleBackward> final : OperationOn<GridSampleBackward> {
  static constexpr const char* kName = "grid_sample_backward";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    describe_sampling(description, op().forward);
    description.reads({"grad_output", "values"}, op().grad_output);
    description.writes({"grad_input"}, op().grad_input);
    description.writes({"grad_grid", "grad_points"}, op().grad_grid);
  }

  Call call(Placement& placement) const override {
    return gradient_call(sample_shape(op().forward, op().grad_output), placement);
  }

  void add_to(Submission& submission) const override {
    add_sample_gradients(submission, sample_shape(op().forward, op().grad_output),
                         {.image = &op().forward.input,
                          .points = &op().forward.grid,
                          .grad_values = &op().grad_output,
                          .grad_image = tensor_or_null(op().grad_input),
                          .grad_points = tensor_or_null(op().grad_grid)});
  }
};

template <>
struct Described<DeformedPatchesBackward> final : OperationOn<DeformedPatchesBackward> {
  static constexpr const char* kName = "deformed_patches_backward";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    describe_sampling(description, op().forward);
    description.reads({"grad_output", "values"}, op().grad_output);
    description.writes({"grad_input"}, op().grad_input);
    description.writes({"grad_offsets", "grad_points"}, op().grad_offsets);
    description.writes({"grad_mask"}, op().grad_mask);
  }

  Call call(Placement& placement) const override {
    return gradient_call(sample_shape(op().forward, op().grad_output), placement);
  }

  void add_to(Submission& submission) const override {
    add_sample_gradients(submission, sample_shape(op().forward, op().grad_output),
                         {.image = &op().forward.input,
                          .points = &op().forward.offsets,
                          .mask = tensor_or_null(op().forward.mask),
                          .grad_values = &op().grad_output,
                          .grad_image = tensor_or_null(op().grad_input),
                          .grad_points = tensor_or_null(op().grad_offsets),
                          .grad_mask = tensor_or_null(op().grad_mask)});
  }
};

template <>
struct Described<AffineGrid> final : OperationOn<AffineGrid> {
  static constexpr const char* kName = "affine_grid";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.option("aligns_corners", op().aligns_corners);
    description.reads({"matrices"}, op().matrices);
    description.writes({"output", "grid"}, op().output);
  }

  Call call(Placement& placement) const override {
    const Sizes& shape = op().output.shape;
    const std::int64_t rank = std::ssize(shape) - 2;
    if ((rank != 2 && rank != 3) || shape.back() != rank)
      fail<InputError>("output is {}, but must be [batch, height, width, 2] or a volume's like",
                       vktune::describe(shape));
    require_alike_floats({&op().matrices, &op().output});
    const Placed& matrices = placement.at("matrices");
    matrices.expect({shape[0], rank, rank + 1}, op().matrices.dtype);
    const std::int64_t count = placement.at("grid").require_row_major().elements() / rank;
    Call call = placement.untuned_call("sample/affine");
    call.arrays["matrices_strides"] = {step_of(matrices.view, 0), step_of(matrices.view, 1), step_of(matrices.view, 2)};
    for (std::size_t i = shape.size() - 2; i > 0; --i) {
      call.arrays["sizes"].push_back(shape[i]);
      call.arrays["reciprocals"].push_back(division_multiplier(shape[i]));
    }
    call.variables.insert(call.variables.end(), {{"count", count},
                                                 {"RANK", rank},
                                                 {"ALIGNS_CORNERS", op().aligns_corners},
                                                 {"WIDE", needs_wide_offsets(call)}});
    declare_types(call, arithmetic_type(op().output.dtype));
    return call;
  }
};

template struct detail::Entry<AffineGrid>;
template struct detail::Entry<DeformedPatches>;
template struct detail::Entry<DeformedPatchesBackward>;
template struct detail::Entry<GridSample>;
template struct detail::Entry<GridSampleBackward>;

void register_sample(Registry& registry) {
  registry.families.push_back(sample_family());
  registry.nodes.insert(registry.nodes.end(),
                        {node_of<AffineGrid>(), node_of<DeformedPatches>(), node_of<DeformedPatchesBackward>(),
                         node_of<GridSample>(), node_of<GridSampleBackward>()});
  register_sample_tests(registry);
}

}  // namespace vktune

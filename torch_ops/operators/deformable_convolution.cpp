// A deformable convolution is the product of its weights with its patches. Halves keep both in f32.

#include "torch_ops/operators/deformable_convolution.hpp"

#include <ATen/ops/bmm.h>

#include "torch_ops/registry.hpp"
#include "vktune/sampling.hpp"

namespace vk_torch {
namespace {

class DeformableConvolution {
 public:
  /// Takes the arguments of `deform_conv2d`.
  explicit DeformableConvolution(Arguments arguments)
      : input_(arguments[0].toTensor()),
        weight_(arguments[1].toTensor()),
        offsets_(arguments[2].toTensor()),
        mask_(arguments[3].toTensor()),
        bias_(arguments[4].toTensor()),
        stride_{arguments[5].toInt(), arguments[6].toInt()},
        padding_{arguments[7].toInt(), arguments[8].toInt()},
        dilation_{arguments[9].toInt(), arguments[10].toInt()},
        groups_(arguments[11].toInt()),
        has_mask_(arguments[13].toBool()) {
    check(arguments[12].toInt());
  }

  Tensor output() const {
    Tensor output = fresh({input_.size(0), weight_.size(0), offsets_.size(2), offsets_.size(3)}, input_.scalar_type());
    if (output.numel() == 0) return output;
    const Tensor matrices = weight_matrices();
    for (std::int64_t first = 0; first < input_.size(0); first += images_at_once()) {
      const Tensor part = images_from(output, first);
      const Tensor products = at::bmm(for_each_image(matrices, part.size(0)), as_matrices(patches_from(first)));
      compute("(product, bias) product + bias", {products.view(part.sizes()), bias_.view({-1, 1, 1})}, part);
    }
    return output;
  }

  /// Of the five tensors, in their order.
  Results gradients(const Tensor& grad) const {
    require_scalar_type(grad, input_.scalar_type());
    const std::array shape = {input_.size(0), weight_.size(0), offsets_.size(2), offsets_.size(3)};
    TORCH_CHECK(grad.sizes() == IntArrayRef(shape), "deform_conv2d: the gradient has the sizes ", grad.sizes(),
                ", but the output has ", IntArrayRef(shape));
    const auto like = [](const Tensor& model) { return fresh(model.sizes(), model.scalar_type()); };
    const Tensor input_grad = like(input_);
    const Tensor offsets_grad = like(offsets_);
    const Tensor mask_grad = has_mask_ ? like(mask_) : like(mask_).zero_();
    const Tensor matrices = weight_matrices();
    const Tensor matrices_grad = like(matrices).zero_();
    for (std::int64_t first = 0; first < input_.size(0); first += images_at_once()) {
      const Tensor part = images_from(grad, first);
      const std::int64_t images = part.size(0);
      const Tensor grads = as_matrices(in_working_type(part));
      matrices_grad.add_(at::bmm(grads, as_matrices(patches_from(first)).mT()).unflatten(0, {images, groups_}).sum(0));
      const Tensor patches_grad = at::bmm(for_each_image(matrices, images).mT(), grads).view(patches_shape(images));
      gpu().device.run(vktune::DeformedPatchesBackward{
          .forward = sampling_from(first),
          .grad_output = view(patches_grad),
          .grad_input = view(images_from(input_grad, first)),
          .grad_offsets = view(images_from(offsets_grad, first)),
          .grad_mask = has_mask_ ? optional_view(images_from(mask_grad, first)) : std::nullopt});
    }
    return {input_grad, matrices_grad.view(weight_.sizes()).to(weight_.scalar_type()), offsets_grad, mask_grad,
            grad.sum({0, 2, 3})};
  }

 private:
  void check(std::int64_t offset_groups) const {
    require_floats("deform_conv2d", input_, {weight_, offsets_, bias_, has_mask_ ? mask_ : Tensor()});
    require_dtype(input_.scalar_type());
    TORCH_CHECK(input_.dim() == 4 && weight_.dim() == 4 && weight_.size(2) > 0 && weight_.size(3) > 0,
                "deform_conv2d: expected a 4D input and a 4D weight with some taps, but got the sizes ", input_.sizes(),
                " and ", weight_.sizes());
    TORCH_CHECK(groups_ > 0 && weight_.size(1) * groups_ == input_.size(1) && weight_.size(0) % groups_ == 0,
                "deform_conv2d: a weight of the sizes ", weight_.sizes(), " in ", groups_, " groups does not fit ",
                input_.size(1), " channels");
    TORCH_CHECK(bias_.dim() == 1 && bias_.size(0) == weight_.size(0), "deform_conv2d: expected a bias of the size ",
                weight_.size(0), ", but got ", bias_.sizes());
    std::array shape = {input_.size(0), offset_groups * weight_.size(2) * weight_.size(3), input_.size(2),
                        input_.size(3)};
    for (std::size_t i = 0; i < 2; ++i) {
      TORCH_CHECK(stride_.at(i) > 0 && dilation_.at(i) > 0 && padding_.at(i) >= 0,
                  "deform_conv2d: the stride and the dilation must be positive, and the padding must not be negative");
      const std::int64_t room =
          shape.at(2 + i) + (2 * padding_.at(i)) - (dilation_.at(i) * (weight_.sizes()[2 + i] - 1)) - 1;
      shape.at(2 + i) = (room / stride_.at(i)) + 1;
      TORCH_CHECK(shape.at(2 + i) > 0, "deform_conv2d: Calculated output size too small: ", shape.at(2 + i));
    }
    TORCH_CHECK(!has_mask_ || mask_.sizes() == IntArrayRef(shape), "deform_conv2d: the mask has the sizes ",
                mask_.sizes(), ", but must have ", IntArrayRef(shape));
    shape[1] *= 2;
    TORCH_CHECK(offsets_.sizes() == IntArrayRef(shape), "deform_conv2d: the offset has the sizes ", offsets_.sizes(),
                ", but must have ", IntArrayRef(shape));
  }

  at::DimVector patches_shape(std::int64_t images) const {
    return {images, input_.size(1), weight_.size(2), weight_.size(3), offsets_.size(2), offsets_.size(3)};
  }

  /// So that their patches, and their gradients of the weight, stay small.
  std::int64_t images_at_once() const {
    constexpr std::int64_t kMostElements = std::int64_t{1} << 27;
    const std::int64_t each = std::max({c10::multiply_integers(patches_shape(1)), weight_.numel(), std::int64_t{1}});
    return std::max<std::int64_t>(kMostElements / each, 1);
  }

  Tensor images_from(const Tensor& batch, std::int64_t first) const {
    return images_at_once() >= batch.size(0) ? batch : batch.slice(0, first, first + images_at_once());
  }

  vktune::DeformedPatches sampling_from(std::int64_t first) const {
    return {.input = view(images_from(input_, first)),
            .offsets = view(images_from(offsets_, first)),
            .mask = has_mask_ ? optional_view(images_from(mask_, first)) : std::nullopt,
            .stride = stride_,
            .padding = padding_,
            .dilation = dilation_};
  }

  Tensor patches_from(std::int64_t first) const {
    vktune::DeformedPatches sampling = sampling_from(first);
    Tensor patches = fresh(patches_shape(sampling.input.shape[0]), working_type(input_));
    sampling.output = view(patches);
    gpu().device.run(sampling);
    return patches;
  }

  /// A matrix for each group of each image, with a column for each position.
  Tensor as_matrices(const Tensor& batch) const {
    const std::int64_t rows = c10::multiply_integers(batch.sizes().slice(1, batch.sizes().size() - 3)) / groups_;
    return batch.reshape({batch.size(0) * groups_, rows, offsets_.size(2) * offsets_.size(3)});
  }

  Tensor weight_matrices() const {
    return in_working_type(weight_).reshape(
        {groups_, weight_.size(0) / groups_, weight_.size(1) * weight_.size(2) * weight_.size(3)});
  }

  /// With one group, it is a view.
  static Tensor for_each_image(const Tensor& matrices, std::int64_t images) {
    return matrices.expand({images, -1, -1, -1}).flatten(0, 1);
  }

  Tensor input_;
  Tensor weight_;
  Tensor offsets_;
  Tensor mask_;
  Tensor bias_;
  std::array<std::int64_t, 2> stride_;
  std::array<std::int64_t, 2> padding_;
  std::array<std::int64_t, 2> dilation_;
  std::int64_t groups_;
  bool has_mask_;
};

}  // namespace

void add_deformable_convolution() {
  add_body("torchvision::deform_conv2d", [](Arguments arguments, Results& results) {
    results.emplace_back(DeformableConvolution(arguments).output());
  });
  add_body("torchvision::_deform_conv2d_backward", [](Arguments arguments, Results& results) {
    results = DeformableConvolution(arguments.slice(1)).gradients(arguments[0].toTensor());
  });
}

}  // namespace vk_torch

#include <algorithm>

#include "ops/conv/conv_call.hpp"
#include "ops/gemm/gemm_problem.hpp"
#include "ops/reduce/reduce.hpp"

namespace vktune {
namespace {

/// One pass of a convolution, as the pass of a plain one that its kernels run: y = x * weights.
struct PlainPass {
  PlainPass(ConvPass given, const ConvolutionGeometry& its_geometry, Precision its_precision)
      : pass(its_geometry.transposed ? transposed(given) : given), geometry(&its_geometry), precision(its_precision) {}

  // The operands that these are.
  const char* x() const { return pass == ConvPass::backward_data ? "target" : "source"; }
  const char* y() const { return pass == ConvPass::backward_data ? "source" : "target"; }
  const char* input() const { return geometry->transposed ? y() : x(); }
  const char* output() const { return geometry->transposed ? x() : y(); }

  ConvPass pass;
  const ConvolutionGeometry* geometry;
  Precision precision;
};

void describe_geometry(Description& description, const ConvolutionGeometry& geometry, const Precision& precision,
                       const std::optional<bool>& channels_last) {
  description.option("stride", geometry.stride);
  description.option("padding", geometry.padding);
  description.option("dilation", geometry.dilation);
  description.option("groups", geometry.groups);
  description.option("transposed", geometry.transposed);
  description.option("precision", precision, kPrecisionNames);
  description.option("channels_last", channels_last);
}

/// Unless a graph has chosen, the target decides, so that a result is written as the caller wants it, and then the
/// source. An image whose two layouts are one does not tell.
bool is_channels_last(Placement& placement, std::optional<bool> chosen) {
  for (const char* operand : {"target", "source"}) {
    const View& view = placement.at(operand).view;
    const View last = image_view(view.dtype, view.shape, true);
    if (chosen && !last.is_row_major()) return *chosen;
    if (view.has_layout_of(last) != view.is_row_major()) return !view.is_row_major();
  }
  return false;
}

ConvShape shape_of(const PlainPass& plain, Placement& placement, std::optional<bool> channels_last) {
  const View& x = placement.at(plain.x()).view;
  const Sizes& weights = placement.at("weights").view.shape;
  for (const char* operand : {"source", "weights", "target"}) {
    const Placed& tensor = placement.at(operand);
    if (tensor.view.shape.size() >= 3 && tensor.view.shape.size() == weights.size()) continue;
    fail<InputError>(
        "{} has the shape {}, but all need two dimensions and then the same spatial ones; the weights have {}",
        tensor.slot.name, describe(tensor.view.shape), describe(weights));
  }
  const ConvolutionGeometry& geometry = *plain.geometry;
  const std::size_t rank = x.shape.size() - 2;
  const DType dtype = placement.at("source").view.dtype;
  return {.pass = plain.pass,
          .batch = x.shape[0],
          .in_channels = x.shape[1],
          .out_channels = weights[0],
          .input = Sizes(x.shape.begin() + 2, x.shape.end()),
          .kernel = Sizes(weights.begin() + 2, weights.end()),
          .stride = per_dimension("stride", geometry.stride, rank, 1),
          .padding = per_dimension("padding", geometry.padding, rank, 0),
          .dilation = per_dimension("dilation", geometry.dilation, rank, 1),
          .groups = geometry.groups,
          .channels_last = is_channels_last(placement, channels_last),
          .dtype = dtype,
          .precision = dtype == DType::f32 ? plain.precision : Precision::highest};
}

/// Checks a tensor against the dense view that the shape gives it, and asks for that layout.
void conform(const PlainPass& plain, const ConvShape& shape, Placement& placement, const char* operand,
             const View& needed) {
  Placed& tensor = placement.at(operand);
  const char* const x_name = placement.at(plain.x()).slot.name;
  if (tensor.view.dtype != shape.dtype) {
    fail<InputError>("{} is {}, but {} is {}", tensor.slot.name, to_string(tensor.view.dtype),
                     placement.at("source").slot.name, to_string(shape.dtype));
  }
  if (tensor.view.shape == needed.shape) {
    tensor.require(needed.strides);
  } else if (plain.geometry->transposed && &tensor == &placement.at(plain.y())) {
    fail<InputError>(
        "{} has the shape {}, which with the stride {} comes from the shape {}, but {} has {}; the output padding "
        "must be less than the stride",
        x_name, describe(shape.x().shape), describe(shape.stride), describe(needed.shape), tensor.slot.name,
        describe(tensor.view.shape));
  } else {
    fail<InputError>(
        "{} has the shape {}, but {} {} in {} group{}, with the kernel {}, the stride {}, the padding {} and the "
        "dilation {}, makes it {}",
        tensor.slot.name, describe(tensor.view.shape), x_name, describe(shape.x().shape), shape.groups,
        shape.groups == 1 ? "" : "s", describe(shape.kernel), describe(shape.stride), describe(shape.padding),
        describe(shape.dilation), describe(needed.shape));
  }
}

Call pass_call(const PlainPass& plain, Placement& placement, std::optional<bool> channels_last, Activation activation) {
  const ConvShape shape = shape_of(plain, placement, channels_last);
  shape.check();
  conform(plain, shape, placement, plain.x(), shape.x());
  conform(plain, shape, placement, "weights", shape.weights());
  conform(plain, shape, placement, plain.y(), shape.y());
  ConvLayout layout{.shape = shape, .has_bias = placement.find("bias") != nullptr, .activation = activation};
  if (layout.has_bias)
    conform(plain, shape, placement, "bias", View::dense(shape.dtype, {placement.at("target").view.shape[1]}));
  layout.addresses[kSource] = placement.at("source").view.address;
  layout.addresses[kWeights] = placement.at("weights").view.address;
  layout.addresses[kTarget] = placement.at("target").view.address;
  return conv_call(layout, conv_problem(shape));
}

/// Each pass reads what the caller gave, so none may write over what another reads or writes.
void require_apart(const Submission& submission, const ConvolutionBackward& operation) {
  const std::optional<Tensor> grad_output = operation.grad_output;
  const auto tensors =
      std::to_array<std::pair<const char*, const std::optional<Tensor>*>>({{"grad_bias", &operation.grad_bias},
                                                                           {"grad_weight", &operation.grad_weight},
                                                                           {"grad_input", &operation.grad_input},
                                                                           {"grad_output", &grad_output},
                                                                           {"input", &operation.input},
                                                                           {"weight", &operation.weight}});
  constexpr std::size_t kWritten = 3;
  std::vector<Span> spans;
  for (const auto& each : tensors) {
    const std::optional<Tensor>& tensor = *each.second;
    spans.push_back(with_context(each.first, [&] {
      return tensor ? submission.span_of(*tensor, View::of(*tensor).operand({}, false)) : Span();
    }));
    for (std::size_t written = 0; written < std::min(kWritten, spans.size() - 1); ++written) {
      if (overlap(spans[written], spans.back()))
        fail<InputError>("{} overlaps {}", tensors.at(written).first, each.first);
    }
  }
}

}  // namespace

template <>
struct Described<Convolution> final : OperationOn<Convolution> {
  static constexpr const char* kName = "convolution";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    describe_geometry(description, op().geometry, op().precision, channels_last_);
    description.option("activation", op().activation, kActivationNames);
    description.reads({"input", plain().input()}, op().input);
    description.reads({"weight", "weights"}, op().weight);
    description.reads({"bias"}, op().bias);
    description.writes({.name = "output", .operand = plain().output(), .fuses = op().activation == Activation::none},
                       op().output);
  }

  Call call(Placement& placement) const override {
    return pass_call(plain(), placement, channels_last_, op().activation);
  }

 private:
  PlainPass plain() const { return {ConvPass::forward, op().geometry, op().precision}; }

  std::optional<bool> channels_last_;
};

/// It describes one of its two passes: by default, the first that is asked for.
template <>
struct Described<ConvolutionBackward> final : OperationOn<ConvolutionBackward> {
  static constexpr const char* kName = "convolution_backward";

  Described(const ConvolutionBackward& fields, ConvPass pass) : OperationOn(fields), pass_(pass) {}
  explicit Described(const ConvolutionBackward& fields)
      : Described(fields, fields.grad_input ? ConvPass::backward_data : ConvPass::backward_weight) {}

  void describe(Description& description) const override {
    describe_geometry(description, op().geometry, op().precision, channels_last_);
    description.depends_on(pass_);
    description.reads({"grad_output", plain().output()}, op().grad_output);
    if (pass_ == ConvPass::backward_data) {
      description.reads({.name = "weight", .operand = "weights", .is_required = true}, op().weight);
      description.writes({.name = "grad_input", .operand = plain().input(), .fuses = true, .is_required = true},
                         op().grad_input);
    } else {
      description.reads({.name = "input", .operand = plain().input(), .is_required = true}, op().input);
      description.writes({.name = "grad_weight", .operand = "weights", .is_required = true}, op().grad_weight);
    }
  }

  Call call(Placement& placement) const override {
    if (!op().grad_input && !op().grad_weight) fail<InputError>("neither grad_input nor grad_weight is given");
    if (pass_ == ConvPass::backward_data && !op().weight) fail<InputError>("grad_input needs the weight");
    if (pass_ == ConvPass::backward_weight && !op().input) fail<InputError>("grad_weight needs the input");
    return pass_call(plain(), placement, channels_last_, Activation::none);
  }

  void add_to(Submission& submission) const override {
    require_apart(submission, op());
    if (op().grad_input || op().grad_weight) add_call_to(submission);
    if (op().grad_input && op().grad_weight) Described(op(), ConvPass::backward_weight).add_call_to(submission);
    if (!op().grad_bias) return;
    Reduction sum{.input = op().grad_output, .axes = {0}, .output = *op().grad_bias};
    for (std::int64_t axis = 2; axis < std::ssize(sum.input.shape); ++axis) sum.axes.push_back(axis);
    with_context("grad_bias", [&] { Described<Reduction>(sum).add_to(submission); });
  }

 private:
  PlainPass plain() const { return {pass_, op().geometry, op().precision}; }

  ConvPass pass_;
  std::optional<bool> channels_last_;
};

template struct detail::Entry<Convolution>;
template struct detail::Entry<ConvolutionBackward>;

void register_conv(Registry& registry) {
  const auto gradient = [](const char* name, ConvPass pass) {
    return graph::described_node(name, [pass] { return make_operation<Described<ConvolutionBackward>>({}, pass); });
  };
  registry.families.push_back(conv_family());
  registry.nodes.insert(registry.nodes.end(),
                        {node_of<Convolution>(), gradient("convolution_backward_input", ConvPass::backward_data),
                         gradient("convolution_backward_weight", ConvPass::backward_weight)});
}

}  // namespace vktune

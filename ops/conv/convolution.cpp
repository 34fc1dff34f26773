#include "ops/conv/convolution.hpp"

#include <algorithm>
#include <array>

#include "ops/conv/conv_call.hpp"
#include "ops/conv/conv_problem.hpp"
#include "ops/pointwise/pointwise.hpp"
#include "ops/reduce/reduce.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

/// One pass of a plain convolution. It points into the operation.
struct ConvRequest {
  ConvPass pass = ConvPass::forward;
  std::array<NamedTensor, kConvSlots> tensors{};
  const ConvolutionGeometry* geometry = nullptr;
  Activation activation = Activation::none;
  Precision precision = Precision::highest;

  ConvSlot x() const { return pass == ConvPass::backward_data ? kTarget : kSource; }
  ConvSlot y() const { return pass == ConvPass::backward_data ? kSource : kTarget; }
  ConvSlot output() const { return pass == ConvPass::backward_weight ? kWeights : kTarget; }
};

ConvRequest make_request(ConvPass pass, NamedTensor input, NamedTensor weight, NamedTensor output,
                         const ConvolutionGeometry& geometry) {
  ConvRequest request{.pass = geometry.transposed ? transposed(pass) : pass, .geometry = &geometry};
  request.tensors[request.x()] = geometry.transposed ? output : input;
  request.tensors[request.y()] = geometry.transposed ? input : output;
  request.tensors[kWeights] = weight;
  return request;
}

ConvRequest request_of(const Convolution& operation) {
  ConvRequest request = make_request(ConvPass::forward, {&operation.input, "input"}, {&operation.weight, "weight"},
                                     {&operation.output, "output"}, operation.geometry);
  request.tensors[kConvBias] = {given(operation.bias), "bias"};
  request.activation = operation.activation;
  request.precision = operation.precision;
  return request;
}

std::vector<ConvRequest> requests_of(const ConvolutionBackward& operation) {
  const NamedTensor grad_output{&operation.grad_output, "grad_output"};
  std::vector<ConvRequest> requests;
  if (operation.grad_input) {
    if (!operation.weight) fail<InputError>("grad_input needs the weight");
    requests.push_back(make_request(ConvPass::backward_data, {given(operation.grad_input), "grad_input"},
                                    {given(operation.weight), "weight"}, grad_output, operation.geometry));
  }
  if (operation.grad_weight) {
    if (!operation.input) fail<InputError>("grad_weight needs the input");
    requests.push_back(make_request(ConvPass::backward_weight, {given(operation.input), "input"},
                                    {given(operation.grad_weight), "grad_weight"}, grad_output, operation.geometry));
  }
  for (ConvRequest& request : requests) request.precision = operation.precision;
  return requests;
}

/// What a request means, and how its tensors lie and should lie.
struct CheckedConv {
  ConvLayout layout;
  std::array<View, kConvSlots> given;
  std::array<View, kConvSlots> needed;

  bool conforms(std::size_t slot) const { return given.at(slot).has_layout_of(needed.at(slot)); }
};

/// That of the target, so that a result is written as the caller wants it; where that does not tell, of the source.
bool prefers_channels_last(const CheckedConv& checked) {
  for (const ConvSlot slot : {kTarget, kSource}) {
    const View& view = checked.given.at(slot);
    if (view.has_layout_of(image_view(view.dtype, view.shape, true)) != view.is_row_major())
      return !view.is_row_major();
  }
  return false;
}

ConvShape shape_of(const ConvRequest& request, const CheckedConv& checked) {
  const Sizes& x = checked.given.at(request.x()).shape;
  const Sizes& weights = checked.given[kWeights].shape;
  for (const ConvSlot slot : {kSource, kWeights, kTarget}) {
    const Sizes& own = checked.given.at(slot).shape;
    if (own.size() >= 3 && own.size() == weights.size()) continue;
    fail<InputError>(
        "{} has the shape {}, but all need two dimensions and then the same spatial ones; the weights have {}",
        request.tensors.at(slot).name, describe(own), describe(weights));
  }
  const ConvolutionGeometry& geometry = *request.geometry;
  const std::size_t rank = x.size() - 2;
  return {.pass = request.pass,
          .batch = x[0],
          .in_channels = x[1],
          .out_channels = weights[0],
          .input = Sizes(x.begin() + 2, x.end()),
          .kernel = Sizes(weights.begin() + 2, weights.end()),
          .stride = per_dimension("stride", geometry.stride, rank, 1),
          .padding = per_dimension("padding", geometry.padding, rank, 0),
          .dilation = per_dimension("dilation", geometry.dilation, rank, 1),
          .groups = geometry.groups,
          .channels_last = prefers_channels_last(checked),
          .dtype = checked.given[kSource].dtype,
          .precision = checked.given[kSource].dtype == DType::f32 ? request.precision : Precision::highest};
}

CheckedConv check(const ConvRequest& request) {
  if (request.activation > Activation::tanh || request.precision > Precision::medium)
    fail<InputError>("activation or precision is not one of its enum's values");
  CheckedConv checked;
  const bool has_bias = request.tensors[kConvBias].tensor != nullptr;
  const std::size_t slots = has_bias ? kConvSlots : kConvBias;
  for (std::size_t i = 0; i < slots; ++i) checked.given.at(i) = request.tensors.at(i).view(i == request.output());
  const ConvShape shape = shape_of(request, checked);
  shape.check();
  checked.layout = {.shape = shape, .has_bias = has_bias, .activation = request.activation};
  checked.needed.at(request.x()) = shape.x();
  checked.needed.at(request.y()) = shape.y();
  checked.needed[kWeights] = shape.weights();
  if (has_bias) checked.needed[kConvBias] = View::dense(shape.dtype, {checked.needed[kTarget].shape[1]});
  for (std::size_t i = 0; i < slots; ++i) {
    const View& view = checked.given.at(i);
    const char* name = request.tensors.at(i).name;
    if (view.dtype != shape.dtype)
      fail<InputError>("{} is {}, but {} is {}", name, to_string(view.dtype), request.tensors[kSource].name,
                       to_string(shape.dtype));
    if (i == request.y() && request.geometry->transposed && view.shape != checked.needed.at(i).shape) {
      fail<InputError>(
          "{} has the shape {}, which with the stride {} comes from the shape {}, but {} has {}; the output padding "
          "must be less than the stride",
          request.tensors.at(request.x()).name, describe(shape.x().shape), describe(shape.stride),
          describe(checked.needed.at(i).shape), name, describe(view.shape));
    }
    if (view.shape != checked.needed.at(i).shape) {
      fail<InputError>(
          "{} has the shape {}, but {} {} in {} group{}, with the kernel {}, the stride {}, the padding {} and the "
          "dilation {}, makes it {}",
          name, describe(view.shape), request.tensors.at(request.x()).name, describe(shape.x().shape), shape.groups,
          shape.groups == 1 ? "" : "s", describe(shape.kernel), describe(shape.stride), describe(shape.padding),
          describe(shape.dilation), describe(checked.needed.at(i).shape));
    }
    if (i < kConvBias && checked.conforms(i)) checked.layout.addresses.at(i) = view.address;
  }
  return checked;
}

Call call_of(const ConvLayout& layout) {
  return conv_call(layout, conv_problem(layout.shape));
}

KeyWriter key_of(const ConvRequest& request) {
  KeyWriter key(CallKind::convolution, {});
  key.add((8 * static_cast<std::int64_t>(request.activation)) + static_cast<std::int64_t>(request.pass));
  key.add(static_cast<std::int64_t>(request.precision));
  key.add(request.geometry->groups);
  for (const Sizes* values : {&request.geometry->stride, &request.geometry->padding, &request.geometry->dilation})
    key.add(*values);
  for (const NamedTensor& tensor : request.tensors) key.add(tensor);
  return key;
}

void add_request(Submission& submission, const ConvRequest& request);

/// Runs it on copies of the tensors that do not lie as the kernels need, and with `apart` of its output.
void add_staged(Submission& submission, const ConvRequest& request, const CheckedConv& checked, bool apart) {
  ConvRequest staged = request;
  std::array<Tensor, kConvSlots> copies;
  for (std::size_t i = 0; i < kConvSlots; ++i) {
    if (checked.conforms(i) && (!apart || i != request.output())) continue;
    copies.at(i) = submission.temporary(checked.needed.at(i));
    staged.tensors.at(i).tensor = &copies.at(i);
    if (i != request.output()) add_copy(submission, copies.at(i), request.tensors.at(i));
  }
  add_request(submission, staged);
  const NamedTensor& output = request.tensors.at(request.output());
  if (staged.tensors.at(request.output()).tensor != output.tensor)
    add_copy(submission, output, copies.at(request.output()));
}

void add_request(Submission& submission, const ConvRequest& request) {
  const KeyWriter key = key_of(request);
  // Only a call whose tensors lie as the kernels need is ever cached.
  auto executable = submission.dispatcher().cached(key.key());
  if (!executable) {
    const CheckedConv checked = check(request);
    if (!std::ranges::all_of(std::array{kSource, kWeights, kTarget, kConvBias},
                             [&](ConvSlot slot) { return checked.conforms(slot); })) {
      add_staged(submission, request, checked, false);
      return;
    }
    executable = submission.dispatcher().executable(key.key(), [&] { return call_of(checked.layout); });
  }
  std::vector<Span> spans = submission.spans_of(request.tensors, executable->operands());
  if (std::ranges::count_if(spans, [&](Span span) { return overlap(span, spans[request.output()]); }) > 1) {
    add_staged(submission, request, check(request), true);
    return;
  }
  submission.add(executable, std::move(spans), executable->default_scalars());
}

/// Each pass reads what the caller gave, so none may write over what another reads or writes.
void check_gradients_are_apart(const Submission& submission, const ConvolutionBackward& operation) {
  const std::array<NamedTensor, 6> tensors = {{{given(operation.grad_bias), "grad_bias"},
                                               {given(operation.grad_weight), "grad_weight"},
                                               {given(operation.grad_input), "grad_input"},
                                               {&operation.grad_output, "grad_output"},
                                               {given(operation.input), "input"},
                                               {given(operation.weight), "weight"}}};
  std::vector<Operand> operands;
  for (const NamedTensor& each : tensors)
    operands.push_back(each.tensor == nullptr ? Operand() : each.view(false).operand({}, false));
  const std::vector<Span> spans = submission.spans_of(tensors, operands);
  for (std::size_t written = 0; written < 3; ++written) {
    for (std::size_t other = written + 1; other < tensors.size(); ++other) {
      if (overlap(spans[written], spans[other]))
        fail<InputError>("{} overlaps {}", tensors.at(written).name, tensors.at(other).name);
    }
  }
}

}  // namespace

Call call_of(const Convolution& operation) {
  return call_of(check(request_of(operation)).layout);
}

Call call_of(const ConvolutionBackward& operation) {
  const std::vector<ConvRequest> requests = requests_of(operation);
  if (requests.empty()) fail<InputError>("neither grad_input nor grad_weight is given");
  return call_of(check(requests.front()).layout);
}

void add_launches(Submission& submission, const Convolution& operation) {
  add_request(submission, request_of(operation));
}

void add_launches(Submission& submission, const ConvolutionBackward& operation) {
  check_gradients_are_apart(submission, operation);
  for (const ConvRequest& request : requests_of(operation)) add_request(submission, request);
  if (!operation.grad_bias) return;
  Reduction sum{.input = operation.grad_output, .axes = {0}, .output = *operation.grad_bias};
  for (std::int64_t axis = 2; axis < std::ssize(sum.input.shape); ++axis) sum.axes.push_back(axis);
  with_context("grad_bias", [&] { add_launches(submission, vktune::request_of(sum)); });
}

}  // namespace vktune

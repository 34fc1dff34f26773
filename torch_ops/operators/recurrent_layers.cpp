// LSTM, GRU and RNN over whole sequences. A layer is a product for all its inputs, and then a `Recurrence`. Any call
// that is not a plain one in f32, f16 or bf16 takes PyTorch's own composition, a step at a time; see recurrent.cpp.

#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/autocast_mode.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/dropout.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>
#include <numeric>

#include "torch_ops/registry.hpp"
#include "vktune/recurrence.hpp"

namespace vk_torch {
namespace {

using torch::autograd::AutogradContext;
using vktune::Cell;
using TensorVector = std::vector<Tensor>;

constexpr std::array kRecurrentNames = {"lstm", "gru", "rnn_tanh", "rnn_relu"};

/// Whether no transform, tracer or subclass has to see the operators.
bool is_untransformed(const Tensor& tensor) {
  return !tensor.defined() || (!at::isTensorSubclassLike(tensor) && !tensor._fw_grad(/*level=*/0).defined());
}

/// A layer's tensors are one list: the input's rows, the initial states, and each direction's parameters.
struct RecurrentLayer {
  enum Parameter : std::uint8_t { input_weights, hidden_weights, input_bias, hidden_bias };

  Cell cell = Cell::lstm;
  std::int64_t directions = 1;
  bool has_biases = false;
  bool is_recorded = false;
  Tensor batch_sizes{};  // of packed sequences, on the CPU
  Tensor starts{};

  std::size_t states() const { return cell == Cell::lstm ? 2 : 1; }
  std::size_t parameters() const { return has_biases ? 4 : 2; }
  std::int64_t gates() const { return std::array{4, 3, 1, 1}.at(static_cast<std::size_t>(cell)); }
  std::size_t place(std::int64_t direction, Parameter which) const {
    return 1 + states() + (static_cast<std::size_t>(direction) * parameters()) + which;
  }
  std::optional<vktune::Tensor> find(at::TensorList tensors, std::int64_t direction, Parameter which) const {
    if (direction >= directions || which >= parameters()) return std::nullopt;
    return view(tensors[place(direction, which)]);
  }
};

/// The output and the final states; and for a recorded layer, what its backward pass needs.
TensorVector run_recurrent_layer(const RecurrentLayer& layer, at::TensorList tensors) {
  using enum RecurrentLayer::Parameter;
  const Tensor& input = tensors[0];
  const at::ScalarType type = input.scalar_type();
  const std::int64_t rows = input.size(0);
  const std::int64_t hidden = tensors[1].size(2);
  const Tensor gates = fresh({layer.directions, rows, layer.gates() * hidden}, type);
  for (std::int64_t direction = 0; direction < layer.directions; ++direction) {
    Tensor own = gates[direction];
    const Tensor weights = tensors[layer.place(direction, input_weights)].t();
    layer.has_biases ? at::addmm_out(own, tensors[layer.place(direction, input_bias)], input, weights)
                     : at::mm_out(own, input, weights);
  }
  const bool has_cell = layer.cell == Cell::lstm;
  const Tensor output = fresh({rows, layer.directions * hidden}, type);
  const Tensor final_hidden = fresh(tensors[1].sizes(), type);
  const Tensor final_cell = has_cell ? fresh(tensors[1].sizes(), type) : Tensor();
  const Tensor saved = layer.is_recorded
                           ? fresh({layer.directions, rows, vktune::saved_per_unit(layer.cell) * hidden}, at::kFloat)
                           : Tensor();
  const Tensor previous = layer.is_recorded ? fresh({layer.directions, rows, hidden}, type) : Tensor();
  gpu().device.run(vktune::Recurrence{.cell = layer.cell,
                                      .gates = view(gates),
                                      .weights = view(tensors[layer.place(0, hidden_weights)]),
                                      .reverse_weights = layer.find(tensors, 1, hidden_weights),
                                      .bias = layer.find(tensors, 0, hidden_bias),
                                      .reverse_bias = layer.find(tensors, 1, hidden_bias),
                                      .initial_hidden = view(tensors[1]),
                                      .initial_cell = optional_view(has_cell ? tensors[2] : Tensor()),
                                      .starts = optional_view(layer.starts),
                                      .output = view(output),
                                      .final_hidden = view(final_hidden),
                                      .final_cell = optional_view(final_cell),
                                      .saved = optional_view(saved),
                                      .previous = optional_view(previous)});
  return {output, final_hidden, final_cell, saved, previous};
}

/// With one for each of the layer's tensors. The grads are those of the output and of the final states.
TensorVector recurrent_gradients(const RecurrentLayer& layer, at::TensorList tensors, const Tensor& saved,
                                 const Tensor& previous, const TensorVector& grads, const AutogradContext& context) {
  using enum RecurrentLayer::Parameter;
  const at::ScalarType type = tensors[0].scalar_type();
  const bool has_cell = layer.cell == Cell::lstm;
  const Tensor of_gates = fresh({layer.directions, previous.size(1), layer.gates() * previous.size(2)}, type);
  const Tensor of_recurrent = layer.cell == Cell::gru ? fresh(of_gates.sizes(), type) : Tensor();
  TensorVector found(tensors.size());
  for (std::size_t i = 1; i <= layer.states(); ++i) found[i] = fresh(tensors[i].sizes(), type);
  gpu().device.run(vktune::RecurrenceBackward{.cell = layer.cell,
                                              .weights = view(tensors[layer.place(0, hidden_weights)]),
                                              .reverse_weights = layer.find(tensors, 1, hidden_weights),
                                              .starts = optional_view(layer.starts),
                                              .saved = view(saved),
                                              .grad_output = optional_view(grads[0]),
                                              .grad_final_hidden = optional_view(grads[1]),
                                              .grad_final_cell = optional_view(has_cell ? grads[2] : Tensor()),
                                              .grad_gates = view(of_gates),
                                              .grad_recurrent = optional_view(of_recurrent),
                                              .grad_initial_hidden = view(found[1]),
                                              .grad_initial_cell = optional_view(has_cell ? found[2] : Tensor())});
  for (std::int64_t direction = 0; direction < layer.directions; ++direction) {
    const auto place = [&](RecurrentLayer::Parameter which) { return layer.place(direction, which); };
    const auto wants = [&](RecurrentLayer::Parameter which) {
      return which < layer.parameters() && context.needs_input_grad(place(which));
    };
    const Tensor by_input = of_gates[direction];
    const Tensor by_hidden = of_recurrent.defined() ? of_recurrent[direction] : by_input;
    const Tensor& weights = tensors[place(input_weights)];
    if (context.needs_input_grad(0))
      found[0] = direction == 0 ? by_input.mm(weights) : found[0].addmm_(by_input, weights);
    if (wants(input_weights)) found[place(input_weights)] = by_input.t().mm(tensors[0]);
    if (wants(hidden_weights)) found[place(hidden_weights)] = by_hidden.t().mm(previous[direction]);
    if (wants(input_bias)) found[place(input_bias)] = by_input.sum(0);
    if (wants(hidden_bias)) {
      const bool is_known = wants(input_bias) && !of_recurrent.defined();
      found[place(hidden_bias)] = is_known ? found[place(input_bias)].clone() : by_hidden.sum(0);
    }
  }
  return found;
}

/// The layer as PyTorch composes it.
TensorVector composed_recurrent_layer(const RecurrentLayer& layer, at::TensorList tensors) {
  const bool is_packed = layer.batch_sizes.defined();
  torch::jit::Stack stack = {is_packed ? tensors[0] : tensors[0].unflatten(0, {-1, tensors[1].size(1)})};
  if (is_packed) stack.emplace_back(layer.batch_sizes);
  stack.push_back(layer.cell == Cell::lstm ? IValue(tensors.slice(1, 2)) : IValue(tensors[1]));
  torch::jit::push(stack, tensors.slice(1 + layer.states()), layer.has_biases, /*num_layers=*/1, /*dropout=*/0.0,
                   /*train=*/true, layer.directions == 2);
  if (!is_packed) stack.emplace_back(/*batch_first=*/false);
  const std::string name = std::string("aten::") + kRecurrentNames.at(static_cast<std::size_t>(layer.cell));
  c10::Dispatcher::singleton()
      .findSchemaOrThrow(name.c_str(), is_packed ? "data" : "input")
      .callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, stack);
  TensorVector results;
  for (const IValue& each : stack) results.push_back(each.toTensor());
  results[0] = results[0].flatten(0, -2);
  return results;
}

/// For a backward pass that is itself recorded or transformed.
TensorVector composed_recurrent_gradients(const RecurrentLayer& layer, TensorVector tensors,
                                          const TensorVector& grads) {
  const bool is_recorded = at::GradMode::is_enabled();
  const at::AutoGradMode recording(/*enabled=*/true);
  TensorVector wanted;
  for (Tensor& each : tensors) {
    // The gradients end at these aliases, even where one tensor was computed from another.
    if (each.requires_grad()) each = wanted.emplace_back(each.alias());
  }
  const TensorVector results = composed_recurrent_layer(layer, tensors);
  TensorVector seeds;
  for (std::size_t i = 0; i < results.size(); ++i)
    seeds.push_back(grads[i].defined() ? grads[i] : at::zeros_like(results[i]));
  const TensorVector found =
      torch::autograd::grad(results, wanted, seeds, /*retain_graph=*/is_recorded, is_recorded, /*allow_unused=*/true);
  auto next = found.begin();
  for (Tensor& each : tensors) each = each.requires_grad() ? *next++ : Tensor();
  return tensors;
}

struct RecurrenceFunction : torch::autograd::Function<RecurrenceFunction> {
  static TensorVector forward(AutogradContext* context, at::TensorList tensors, const RecurrentLayer& layer) {
    TensorVector results = run_recurrent_layer(layer, tensors);
    TensorVector kept = tensors.vec();
    kept.insert(kept.end(), {results[3], results[4], layer.batch_sizes, layer.starts});
    context->save_for_backward(std::move(kept));
    context->saved_data["cell"] = static_cast<std::int64_t>(layer.cell);
    context->saved_data["has_biases"] = layer.has_biases;
    context->set_materialize_grads(false);
    results.resize(1 + layer.states());
    return results;
  }

  static TensorVector backward(AutogradContext* context, const TensorVector& grads) {
    const TensorVector kept = context->get_saved_variables();
    const at::TensorList tensors = at::TensorList(kept).slice(0, kept.size() - 4);
    const at::TensorList own = at::TensorList(kept).slice(tensors.size());
    const RecurrentLayer layer{.cell = static_cast<Cell>(context->saved_data["cell"].toInt()),
                               .directions = tensors[1].size(0),
                               .has_biases = context->saved_data["has_biases"].toBool(),
                               .batch_sizes = own[2],
                               .starts = own[3]};
    const c10::DeviceGuard guard(tensors[0].device());
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::DispatchKey::AutocastPrivateUse1);
    TensorVector found;
    if (at::GradMode::is_enabled() || !std::ranges::all_of(grads, is_untransformed)) {
      found = composed_recurrent_gradients(layer, tensors.vec(), grads);
    } else {
      translated([&] { found = recurrent_gradients(layer, tensors, own[0], own[1], grads, *context); });
    }
    found.emplace_back();  // for the layer
    return found;
  }
};

/// The arguments of aten::lstm and its like, in either overload.
class RecurrentStack {
 public:
  RecurrentStack(Cell cell, bool is_packed, Arguments arguments) : input_(arguments[0].toTensor()) {
    const Arguments rest = arguments.slice(is_packed ? 2 : 1);
    states_ = cell == Cell::lstm ? rest[0].toTensorVector() : TensorVector{rest[0].toTensor()};
    parameters_ = rest[1].toTensorVector();
    layer_ = {.cell = cell,
              .directions = rest[6].toBool() ? 2 : 1,
              .has_biases = rest[2].toBool(),
              .batch_sizes = is_packed ? arguments[1].toTensor() : Tensor()};
    layers_ = rest[3].toInt();
    dropout_ = rest[5].toBool() ? rest[4].toDouble() : 0;
    is_batch_first_ = !is_packed && rest[7].toBool();
  }

  /// PyTorch's composition also has the errors for bad arguments.
  bool has_kernels() const {
    if (!input_.is_privateuseone() || !is_usual(input_)) return false;
    const auto usual = [&](const Tensor& each) { return is_usual(each); };
    return std::ranges::all_of(states_, usual) && std::ranges::all_of(parameters_, usual) && has_matching_states() &&
           has_matching_parameters() && (!layer_.batch_sizes.defined() || has_sorted_batches());
  }

  TensorVector run() {
    input_ = cast(input_);
    for (Tensor& each : states_) each = cast(each);
    for (Tensor& each : parameters_) each = cast(each);
    const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::DispatchKey::AutocastPrivateUse1);
    if (layer_.batch_sizes.defined()) layer_.starts = upload_starts();
    Tensor rows = (is_batch_first_ ? input_.transpose(0, 1) : input_).flatten(0, -2);
    std::vector<TensorVector> finals(states_.size());
    for (std::int64_t index = 0; index < layers_; ++index) {
      if (index > 0 && dropout_ != 0) rows = at::dropout(rows, dropout_, /*train=*/true);
      const TensorVector results = run_layer(index, rows);
      rows = results[0];
      for (std::size_t i = 0; i < finals.size(); ++i) finals[i].push_back(results[1 + i]);
    }
    if (!layer_.batch_sizes.defined()) rows = rows.unflatten(0, {-1, states_[0].size(1)});
    TensorVector results = {is_batch_first_ ? rows.transpose(0, 1) : rows};
    for (const TensorVector& each : finals) results.push_back(layers_ == 1 ? each[0] : at::cat(each));
    return results;
  }

 private:
  /// The dtype that it has after autocast.
  static at::ScalarType type_of(const Tensor& tensor) {
    const bool is_cast = at::autocast::is_autocast_enabled(kVk) && at::autocast::is_eligible(tensor, kVk);
    return is_cast ? at::autocast::get_autocast_dtype(kVk) : tensor.scalar_type();
  }
  static Tensor cast(const Tensor& tensor) { return at::autocast::cached_cast(type_of(tensor), tensor, kVk); }

  bool is_usual(const Tensor& tensor) const {
    return tensor.defined() && tensor.device() == input_.device() && is_untransformed(tensor) &&
           has_matrix_dtype(tensor) && type_of(tensor) == type_of(input_) && !tensor.is_neg() && tensor.numel() > 0;
  }

  bool has_matching_states() const {
    const bool is_packed = layer_.batch_sizes.defined();
    if (input_.dim() != (is_packed ? 2 : 3) || states_.size() != layer_.states()) return false;
    const Tensor& state = states_[0];
    return state.dim() == 3 && state.sizes() == states_.back().sizes() &&
           state.size(0) == layers_ * layer_.directions &&
           (is_packed || state.size(1) == input_.size(is_batch_first_ ? 0 : 1)) &&
           state.size(2) <= vktune::kMostHiddenUnits && state.numel() / layers_ <= vktune::kMostStateElements &&
           input_.numel() / input_.size(-1) <= INT32_MAX / 2;
  }

  bool has_matching_parameters() const {
    if (std::cmp_not_equal(parameters_.size(), states_[0].size(0) * (layer_.has_biases ? 4 : 2))) return false;
    const std::int64_t hidden = states_[0].size(2);
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const std::size_t which = i % layer_.parameters();
      const bool is_first = std::cmp_less(i / layer_.parameters(), layer_.directions);
      at::DimVector shape = {layer_.gates() * hidden};
      if (which == RecurrentLayer::input_weights)
        shape.push_back(is_first ? input_.size(-1) : layer_.directions * hidden);
      if (which == RecurrentLayer::hidden_weights) shape.push_back(hidden);
      if (parameters_[i].sizes() != IntArrayRef(shape)) return false;
    }
    return true;
  }

  std::span<const std::int64_t> batch_sizes() const {
    return {layer_.batch_sizes.const_data_ptr<std::int64_t>(), static_cast<std::size_t>(layer_.batch_sizes.numel())};
  }

  bool has_sorted_batches() const {
    const Tensor& given = layer_.batch_sizes;
    if (!given.is_cpu() || given.scalar_type() != at::kLong || given.dim() != 1 || given.numel() == 0 ||
        !given.is_contiguous() || !is_untransformed(given)) {
      return false;
    }
    const std::span sizes = batch_sizes();
    return sizes.front() == states_[0].size(1) && sizes.back() > 0 && std::ranges::is_sorted(sizes, std::greater()) &&
           std::reduce(sizes.begin(), sizes.end()) == input_.size(0);
  }

  Tensor upload_starts() const {
    const std::span sizes = batch_sizes();
    std::vector<std::int64_t> starts = {0};
    std::partial_sum(sizes.begin(), sizes.end(), std::back_inserter(starts));
    return at::tensor(starts, at::kInt).to(input_.device());
  }

  TensorVector run_layer(std::int64_t index, const Tensor& rows) {
    TensorVector tensors = {rows};
    for (const Tensor& each : states_)
      tensors.push_back(layers_ == 1 ? each : each.narrow(0, index * layer_.directions, layer_.directions));
    const std::int64_t count = std::ssize(parameters_) / layers_;
    tensors.insert(tensors.end(), parameters_.begin() + (index * count), parameters_.begin() + ((index + 1) * count));
    layer_.is_recorded = at::GradMode::is_enabled() &&
                         std::ranges::any_of(tensors, [](const Tensor& each) { return each.requires_grad(); });
    if (layer_.is_recorded) return RecurrenceFunction::apply(at::TensorList(tensors), layer_);
    const at::AutoDispatchBelowADInplaceOrView no_autograd;
    return run_recurrent_layer(layer_, tensors);
  }

  Tensor input_;
  TensorVector states_;
  TensorVector parameters_;
  RecurrentLayer layer_;
  std::int64_t layers_ = 1;
  double dropout_ = 0;
  bool is_batch_first_ = false;
};

template <Cell Kind>
void run_recurrent_stack(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const Arguments arguments = torch::jit::last(*stack, op.schema().arguments().size());
  const c10::OptionalDeviceGuard guard(find_device(arguments));
  RecurrentStack layers(Kind, op.schema().overload_name() == "data", arguments);
  if (!layers.has_kernels()) {
    op.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, *stack);
    return;
  }
  TensorVector results;
  translated([&] { results = layers.run(); });
  torch::jit::drop(*stack, arguments.size());
  stack->insert(stack->end(), results.begin(), results.end());
}

template <Cell Kind>
void add_recurrent_stack(torch::Library& library) {
  for (const char* overload : {".input", ".data"}) {
    const std::string name = std::string(kRecurrentNames.at(static_cast<std::size_t>(Kind))) + overload;
    library.impl(name.c_str(), torch::CppFunction::makeFromBoxedFunction<run_recurrent_stack<Kind>>());
  }
}

const AtStart kRecurrentLayers([] {
  // Above autograd too, which then differentiates the parts.
  for (const c10::DispatchKey key : {c10::DispatchKey::AutogradPrivateUse1, c10::DispatchKey::PrivateUse1}) {
    torch::Library& library = new_library("aten", key);
    add_recurrent_stack<Cell::lstm>(library);
    add_recurrent_stack<Cell::gru>(library);
    add_recurrent_stack<Cell::tanh>(library);
    add_recurrent_stack<Cell::relu>(library);
  }
});

}  // namespace
}  // namespace vk_torch

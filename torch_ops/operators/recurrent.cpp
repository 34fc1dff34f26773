// The cells of LSTM and GRU, each one formula on the gates' columns.

#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

/// Each tensor's gates in turn, with zeros for an absent one, and then the state.
std::vector<IValue> split_gates(std::initializer_list<Tensor> tensors, std::int64_t gates, const Tensor& state) {
  std::vector<IValue> operands;
  for (const Tensor& each : tensors) {
    TORCH_CHECK(!each.defined() || (state.dim() == 2 && each.size(-1) == gates * state.size(1)),
                "a state of the shape ", state.sizes(), " does not match ", gates, " gates of the shape ",
                each.sizes());
    for (std::int64_t gate = 0; gate < gates; ++gate)
      operands.push_back(or_number(each.defined() ? each.narrow(-1, gate * state.size(1), state.size(1)) : each, 0));
  }
  operands.emplace_back(state);
  return operands;
}

Tensor fresh_state(const Tensor& model) {
  return fresh(model.sizes(), model.scalar_type());
}

/// A new tensor for so many gates, whose columns are added to the outputs.
Tensor add_gates(std::vector<Tensor>& outputs, std::int64_t gates, const Tensor& state) {
  Tensor all = fresh({state.size(0), gates * state.size(1)}, state.scalar_type());
  for (std::int64_t gate = 0; gate < gates; ++gate)
    outputs.push_back(all.narrow(1, gate * state.size(1), state.size(1)));
  return all;
}

auto lstm_cell(const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& cell, const Tensor& input_bias,
               const Tensor& hidden_bias) {
  std::vector<Tensor> outputs = {fresh_state(cell), fresh_state(cell)};
  const Tensor gates = add_gates(outputs, 4, cell);
  compute(
      "(i1, f1, g1, o1, i2, f2, g2, o2, i3, f3, g3, o3, i4, f4, g4, o4, cell)"
      "i = sigmoid(i1 + i2 + i3 + i4); f = sigmoid(f1 + f2 + f3 + f4); g = tanh(g1 + g2 + g3 + g4); o = sigmoid(o1 + "
      "o2 + o3 + o4);"
      "next = f * cell + i * g; o * tanh(next), next, i, f, g, o",
      split_gates({input_gates, hidden_gates, input_bias, hidden_bias}, 4, cell), outputs);
  return std::tuple(outputs[0], outputs[1], gates);
}

auto lstm_cell_backward(const Tensor& of_hidden, const Tensor& of_next, const Tensor& cell, const Tensor& next,
                        const Tensor& gates, bool has_bias) {
  if (!of_hidden.defined() && !of_next.defined()) return std::tuple(Tensor(), Tensor(), Tensor());
  std::vector<IValue> operands = split_gates({gates}, 4, cell);
  operands.insert(operands.end(), {next, or_number(of_hidden, 0), or_number(of_next, 0)});
  std::vector<Tensor> outputs = {fresh_state(cell)};
  const Tensor of_gates = add_gates(outputs, 4, cell);
  compute(
      "(i, f, g, o, cell, next, of_hidden, of_next) t = tanh(next); total = tanh_backward(of_hidden * o, t) + of_next;"
      "total * f, sigmoid_backward(total * g, i), sigmoid_backward(total * cell, f), tanh_backward(total * i, g),"
      "sigmoid_backward(of_hidden * t, o)",
      operands, outputs);
  return std::tuple(of_gates, outputs[0], has_bias ? of_gates.sum(0) : Tensor());
}

auto gru_cell(const Tensor& input_gates, const Tensor& hidden_gates, const Tensor& hidden, const Tensor& input_bias,
              const Tensor& hidden_bias) {
  std::vector<Tensor> outputs = {fresh_state(hidden)};
  const Tensor saved = add_gates(outputs, 5, hidden);
  compute(
      "(r1, z1, n1, r2, z2, n2, r3, z3, n3, r4, z4, n4, hidden)"
      "r = sigmoid(r1 + r2 + r3 + r4); z = sigmoid(z1 + z2 + z3 + z4); recalled = n2 + n4; n = tanh(n1 + n3 + r * "
      "recalled);"
      "n + z * (hidden - n), r, z, n, hidden, recalled",
      split_gates({input_gates, hidden_gates, input_bias, hidden_bias}, 3, hidden), outputs);
  return std::tuple(outputs[0], saved);
}

auto gru_cell_backward(const Tensor& grad, const Tensor& saved, bool has_bias) {
  std::vector<Tensor> outputs = {fresh_state(grad)};
  const Tensor of_input = add_gates(outputs, 3, grad);
  const Tensor of_hidden = add_gates(outputs, 3, grad);
  compute(
      "(r, z, n, hidden, recalled, grad) of_z = sigmoid_backward(grad * (hidden - n), z); of_n = tanh_backward(grad * "
      "(1 - z), n);"
      "of_r = sigmoid_backward(of_n * recalled, r); grad * z, of_r, of_z, of_n, of_r, of_z, of_n * r",
      split_gates({saved}, 5, grad), outputs);
  return std::tuple(of_input, of_hidden, outputs[0], has_bias ? of_input.sum(0) : Tensor(),
                    has_bias ? of_hidden.sum(0) : Tensor());
}

const AtStart kRecurrent([] {
  add("_thnn_fused_lstm_cell", lstm_cell);
  add("_thnn_fused_lstm_cell_backward_impl", lstm_cell_backward);
  add("_thnn_fused_gru_cell", gru_cell);
  add("_thnn_fused_gru_cell_backward", gru_cell_backward);
});

}  // namespace
}  // namespace vk_torch

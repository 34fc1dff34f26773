#pragma once

#include <cstdint>
#include <optional>

#include "vktune/device.hpp"

namespace vktune {

/// With PyTorch's formulas and its order of gates. LSTM has 4 gates, GRU 3, and the others 1.
enum class Cell : std::uint8_t { lstm, gru, tanh, relu };

/// The most units that a layer may have, and the most values that its state may.
inline constexpr std::int64_t kMostHiddenUnits = 16384;
inline constexpr std::int64_t kMostStateElements = std::int64_t{1} << 27;

/// The values that `Recurrence::saved` has for each unit.
constexpr std::int64_t saved_per_unit(Cell cell) {
  return cell == Cell::lstm || cell == Cell::gru ? 5 : 1;
}

/// One recurrent layer over whole sequences, in f32, f16 or bf16. `Device::run` queues it. See docs/recurrences.md.
///
/// A row is one sequence at one time step: first all sequences at step 0, then those at step 1, and so on. There is a
/// second direction, which runs from the last step to the first, if there are `reverse_weights`.
struct Recurrence {
  Cell cell = Cell::lstm;
  Tensor gates{};    ///< [directions, rows, gates * hidden]: the inputs times their weights, plus their bias
  Tensor weights{};  ///< [gates * hidden, hidden], for the hidden state
  std::optional<Tensor> reverse_weights{};
  std::optional<Tensor> bias{};  ///< [gates * hidden], for each direction or for none
  std::optional<Tensor> reverse_bias{};
  std::optional<Tensor> initial_hidden{};  ///< [directions, batch, hidden], as are the other states; unset means zeros
  std::optional<Tensor> initial_cell{};    ///< only for LSTM
  /// For sequences of several lengths, the longest first: i32 [steps + 1], each step's first row and then the number of
  /// rows. Unset means that every step has the whole batch.
  std::optional<Tensor> starts{};

  Tensor output{};  ///< [rows, directions * hidden]
  Tensor final_hidden{};
  std::optional<Tensor> final_cell{};  ///< for LSTM, and only for it
  std::optional<Tensor> saved{};       ///< f32 [directions, rows, saved_per_unit * hidden], for the backward pass
  std::optional<Tensor> previous{};    ///< [directions, rows, hidden]: the hidden state that each row started from
};

/// The gradients that pass through time. Each has the shape of the tensor that it is named after, and an input that is
/// unset means zeros.
struct RecurrenceBackward {
  Cell cell = Cell::lstm;
  Tensor weights{};
  std::optional<Tensor> reverse_weights{};
  std::optional<Tensor> starts{};
  Tensor saved{};
  std::optional<Tensor> grad_output{};
  std::optional<Tensor> grad_final_hidden{};
  std::optional<Tensor> grad_final_cell{};

  Tensor grad_gates{};
  /// That of the hidden state's share of the gates. Its transpose times `previous` is the gradient of the weights, and
  /// the sum of its rows that of the bias. It equals `grad_gates` for every cell but GRU.
  std::optional<Tensor> grad_recurrent{};
  Tensor grad_initial_hidden{};
  std::optional<Tensor> grad_initial_cell{};  ///< for LSTM, and only for it
};

extern template struct detail::Entry<Recurrence>;
extern template struct detail::Entry<RecurrenceBackward>;

}  // namespace vktune

#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "generator/family.hpp"
#include "generator/view.hpp"
#include "vktune/recurrence.hpp"

namespace vktune {

inline constexpr auto kCellNames = std::to_array<std::string_view>({"lstm", "gru", "tanh", "relu"});

/// A dense operand of the kernels. Both passes have the same ones; templates/recurrence/cell.glsl says what each means.
struct RecurrenceOperand {
  /// Their order in a call.
  enum Index : std::uint8_t {
    // clang-format off
    source, weights, reverse_weights, bias, reverse_bias, starts, first_hidden, first_cell,
    target, saved, extra, last_hidden, last_cell
    // clang-format on
  };

  const char* name = "";
  Sizes shape;
  DType dtype = DType::f32;
  bool is_output = false;
  bool is_present = true;
};

struct RecurrenceShape {
  Cell cell = Cell::lstm;
  bool is_backward = false;
  std::int64_t steps = 1;
  std::int64_t batch = 1;
  std::int64_t hidden = 1;
  std::int64_t directions = 1;
  bool saves = false;  // whether a forward pass writes what the backward pass needs
  DType dtype = DType::f32;

  std::int64_t gates() const { return std::array{4, 3, 1, 1}.at(static_cast<std::size_t>(cell)); }

  /// Throws InputError.
  void check() const;

  /// Those of the call that is measured, with outputs of the dtype `results`.
  std::vector<RecurrenceOperand> operands(std::int64_t rows, DType results) const;
};

Call recurrence_call(const RecurrenceShape& shape, const std::vector<RecurrenceOperand>& operands);

/// An element of an output of the dense call, in float64.
double recurrence_on_host(const RecurrenceShape& shape, std::size_t operand, std::uint64_t element,
                          const InputReader& input);

Family recurrence_family();

}  // namespace vktune

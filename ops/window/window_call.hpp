#pragma once

#include "ops/window/geometry.hpp"
#include "runtime/dispatch/placement.hpp"

namespace vktune {

/// The source is the input, or for a backward pass the output's gradient. Each is [N, C, ...], or has no elements.
struct WindowViews {
  View source{};
  View target{};
  View indices = View::dense(DType::i32, {0});  // if absent, of a dtype that every device has
  View samples = absent_view();
};

/// Lists the operands `source` and `target` of a struct that has an input, an output and a backward pass.
template <typename Fields>
void describe_passes(Description& description, const Fields& op) {
  description.depends_on(op.is_backward);
  if (op.is_backward) {
    description.reads({"output", "source", "grad_output"}, op.output);
    description.writes({"input", "target", "grad_input"}, op.input);
  } else {
    description.reads({"input", "source"}, op.input);
    description.writes({.name = "output", .operand = "target", .is_movable = true}, op.output);
  }
}

View dense_images(DType dtype, const Sizes& shape, bool channels_last);

/// Whether threads run across the channels first. They follow the larger tensor's order of memory.
bool walks_channels_first(const Windows& windows, const WindowViews& views);

/// The placement's views. A tensor whose channels lie otherwise than the larger one's is copied.
WindowViews place_windows(const Windows& windows, Placement& placement);

/// For windows that have been checked.
Call window_call(const Windows& windows, WindowViews views, ProblemPtr problem);

}  // namespace vktune

// What the runtime asks of PyTorch while it serves a call.

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "torch_ops/device/capture.hpp"

namespace torch::autograd {
TORCH_API int get_current_graph_task_id();  // its header takes seconds to compile
}

namespace vk_torch {
namespace {

/// The operator's kernel is Python's. So this library needs no Python, and PyTorch passes on what a handler raises.
void run_signal_handlers() {
  constexpr auto kKey = c10::DispatchKey::CompositeExplicitAutograd;
  const c10::OperatorHandle op = c10::Dispatcher::singleton().findSchemaOrThrow("vktune::run_signal_handlers", "");
  torch::jit::Stack stack;
  if (op.hasKernelForDispatchKey(kKey)) op.callBoxedForDispatchKey(kKey, stack);  // late in an exit, it has none
}

bool is_in_backward() {
  return torch::autograd::get_current_graph_task_id() != -1;
}

}  // namespace

constinit const vktune::detail::Caller kPyTorch{
    .while_waiting = run_signal_handlers, .is_deputy = is_in_backward, .is_captured = is_capturing};

TORCH_LIBRARY_FRAGMENT(vktune, library) {
  library.def("run_signal_handlers() -> int");
}

}  // namespace vk_torch

#include "vktune/graph.hpp"

#include <mutex>

#include "graph/extensions.hpp"
#include "graph/player.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

graph::KernelList compile(graph::NodeList nodes, const Dispatcher& dispatcher) {
  const graph::Extensions& extensions = graph::extensions();
  for (const auto& rewrite : extensions.rewrites) nodes = rewrite(std::move(nodes));
  graph::KernelList list = graph::lower(nodes, dispatcher.engine().info());
  for (const auto& pass : extensions.before_merging) pass(list);
  write_in_place(list);
  merge(list, dispatcher);
  for (const auto& pass : extensions.after_merging) pass(list);
  return list;
}

std::vector<Tensor> tensors_of(const graph::NodeList& nodes, const std::vector<graph::ValueId>& values) {
  std::vector<Tensor> tensors;
  for (const graph::ValueId value : values) {
    const View& view = nodes.values[value];
    tensors.push_back({.dtype = view.dtype, .shape = view.shape, .strides = view.strides});
  }
  return tensors;
}

std::vector<Operand> extents_of(const std::vector<Tensor>& tensors) {
  std::vector<Operand> operands;
  for (const Tensor& tensor : tensors) operands.push_back(View::of(tensor).operand({}, false));
  return operands;
}

template <typename Action>
Span on_tensor(const char* role, std::size_t index, const Action& action) {
  return with_lazy_context([&] { return fmt::format("{} {}", role, index); }, action);
}

}  // namespace

struct Graph::State {
  State(Device owner, Dispatcher& its_dispatcher, const graph::NodeList& nodes)
      : device(std::move(owner)),
        dispatcher(&its_dispatcher),
        inputs(tensors_of(nodes, nodes.inputs)),
        outputs(tensors_of(nodes, nodes.outputs)),
        input_extents(extents_of(inputs)),
        output_extents(extents_of(outputs)),
        draws(nodes.draws),
        player(its_dispatcher, compile(nodes, its_dispatcher), draws) {}

  /// `copies` takes the copy of one that has other strides.
  Span input_span(std::size_t index, const Tensor& given, Submission& copies) const {
    const Tensor& wanted = inputs[index];
    if (given.dtype != wanted.dtype || given.shape != wanted.shape) {
      fail<InputError>("it is {} {}, but the graph takes {} {}", to_string(given.dtype), describe(given.shape),
                       to_string(wanted.dtype), describe(wanted.shape));
    }
    const bool is_aligned = given.data.address() % size_of(given.dtype) == 0;
    if ((is_aligned && given.strides == wanted.strides) || View::of(given).has_layout_of(View::of(wanted)))
      return copies.span_of(given, input_extents[index]);
    const Tensor copy = copies.temporary(View::of(wanted));
    add_copy(copies, copy, given);
    return copy.data;
  }

  Span output_span(std::size_t index, Span given) const {
    dispatcher->engine().check_span(given, output_extents[index].bytes, "it");
    if (given.address() % 16 != 0) fail<InputError>("it does not start on a multiple of 16 bytes");
    return given.subspan(0, output_extents[index].bytes);
  }

  Device device;  // first, so that it outlives the recorded commands
  Dispatcher* dispatcher;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  std::vector<Operand> input_extents;
  std::vector<Operand> output_extents;
  std::size_t draws;
  std::mutex mutex;  // for the two below
  graph::Player player;
  std::uint64_t runs = 0;
};

Graph::Graph(const Device& device, std::string_view json)
    : state_(with_context(
          "graph", [&] { return share_until_fork(new State(device, device.dispatcher(), graph::read_graph(json))); })) {
}

const std::vector<Tensor>& Graph::inputs() const {
  return state_->inputs;
}

const std::vector<Tensor>& Graph::outputs() const {
  return state_->outputs;
}

void Graph::run(std::span<const Tensor> inputs, std::span<const Span> outputs, std::span<const Draw> draws) const {
  State& state = *state_;
  state.dispatcher->engine().check_not_forked();
  state.dispatcher->prepare_for_work();
  with_context("graph", [&] {
    if (inputs.size() != state.inputs.size() || outputs.size() != state.outputs.size() || draws.size() < state.draws) {
      fail<InputError>("it takes {} inputs, {} outputs and {} draws, but is given {}, {} and {}", state.inputs.size(),
                       state.outputs.size(), state.draws, inputs.size(), outputs.size(), draws.size());
    }
    Submission copies(*state.dispatcher);
    std::vector<Span> read(inputs.size());
    std::vector<Span> written(outputs.size());
    for (std::size_t i = 0; i < read.size(); ++i)
      read[i] = on_tensor("input", i, [&] { return state.input_span(i, inputs[i], copies); });
    for (std::size_t i = 0; i < written.size(); ++i)
      written[i] = on_tensor("output", i, [&] { return state.output_span(i, outputs[i]); });
    copies.queue();
    const std::scoped_lock held(state.mutex);
    state.player.run(read, written, draws);
    ++state.runs;
  });
}

GraphReport Graph::report() const {
  const std::scoped_lock held(state_->mutex);
  GraphReport report{.steps = {},
                     .scratch_bytes = state_->player.scratch_bytes(),
                     .runs = state_->runs,
                     .replays = state_->player.replays()};
  for (const graph::Kernel& kernel : state_->player.kernels()) report.steps.push_back(kernel.called.name);
  return report;
}

}  // namespace vktune

// Fused graphs, for torch.compile. Python holds each by a number.

#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

#include <map>
#include <mutex>

#include "torch_ops/device/generator.hpp"
#include "torch_ops/tensors.hpp"

namespace vk_torch {
namespace {

class GraphTable {
 public:
  struct Entry {
    vktune::Graph graph;
    c10::Device device;
  };

  static GraphTable& instance() {
    static auto* const kOwn = new GraphTable;
    return *kOwn;
  }

  std::int64_t add(Entry entry) {
    const std::scoped_lock held(mutex_);
    entries_.emplace(++last_, std::move(entry));
    return last_;
  }

  Entry at(std::int64_t number) {
    const std::scoped_lock held(mutex_);
    TORCH_CHECK(entries_.contains(number), "there is no graph ", number);
    return entries_.at(number);
  }

  void remove(std::int64_t number) {
    const std::scoped_lock held(mutex_);
    entries_.erase(number);
  }

 private:
  std::mutex mutex_;
  std::map<std::int64_t, Entry> entries_;
  std::int64_t last_ = 0;
};

std::int64_t compile_graph(c10::Device device, const std::string& json) {
  return translated([&] { return GraphTable::instance().add({{gpu(device.index()).device, json}, device}); });
}

/// `words` has the seed and the offset of each draw.
std::vector<Tensor> run_graph(std::int64_t number, at::TensorList inputs, IntArrayRef words) {
  const GraphTable::Entry entry = GraphTable::instance().at(number);
  const c10::DeviceGuard guard(entry.device);
  std::vector<vktune::Tensor> views;
  std::vector<Tensor> converted;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    views.push_back(view(inputs[i]));
    // PyTorch traces the statistics of a few eager operators with another dtype than they have.
    const vktune::DType traced = entry.graph.inputs().at(i).dtype;
    if (views[i].dtype != traced) views[i] = view(converted.emplace_back(inputs[i].to(scalar_type_of(traced))));
  }
  std::vector<Tensor> outputs;
  std::vector<vktune::Span> spans;
  for (const vktune::Tensor& output : entry.graph.outputs())
    spans.push_back(
        view(outputs.emplace_back(fresh_strided(output.shape, output.strides, scalar_type_of(output.dtype)))).data);
  std::vector<vktune::Draw> draws;
  for (std::size_t i = 0; i + 1 < words.size(); i += 2)
    draws.push_back({.seed = static_cast<std::uint64_t>(words[i]), .offset = static_cast<std::uint64_t>(words[i + 1])});
  translated([&] { entry.graph.run(views, spans, draws); });
  return outputs;
}

std::vector<std::int64_t> next_draws(c10::Device device, std::int64_t count) {
  const c10::DeviceGuard guard(device);
  std::vector<std::int64_t> words;
  while (std::ssize(words) < 2 * count) {
    const vktune::Draw draw = next_draw();
    words.insert(words.end(), {static_cast<std::int64_t>(draw.seed), static_cast<std::int64_t>(draw.offset)});
  }
  return words;
}

/// The steps; the bytes of scratch memory, the runs and the replays.
std::tuple<std::vector<std::string>, std::vector<std::int64_t>> graph_report(std::int64_t number) {
  const auto [steps, bytes, runs, replays] = GraphTable::instance().at(number).graph.report();
  return {steps,
          {static_cast<std::int64_t>(bytes), static_cast<std::int64_t>(runs), static_cast<std::int64_t>(replays)}};
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(vktune, library) {
  library.def("compile_graph", &compile_graph);
  library.def("run_graph", &run_graph);
  library.def("drop_graph", +[](std::int64_t number) { GraphTable::instance().remove(number); });
  library.def("graph_report", &graph_report);
  library.def("next_draws", &next_draws);
  library.def("matmul_precision", +[] { return static_cast<std::int64_t>(allowed_precision()); });
}

}  // namespace vk_torch

// Fused graphs, for torch.compile. Python holds each by a number.

#include <c10/core/DeviceGuard.h>
#include <c10/util/Synchronized.h>
#include <torch/library.h>

#include <map>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/device/generator.hpp"
#include "torch_ops/tensors.hpp"

namespace vk_torch {
namespace {

struct PlacedGraph {
  vktune::Graph graph;
  c10::Device device;
};

auto& graphs() {
  static auto* const kByNumber = new c10::Synchronized<std::map<std::int64_t, PlacedGraph>>;
  return *kByNumber;
}

PlacedGraph find_graph(std::int64_t number) {
  return graphs().withLock([&](const auto& all) {
    TORCH_CHECK(all.contains(number), "there is no graph ", number);
    return all.at(number);
  });
}

std::int64_t compile_graph(c10::Device device, const std::string& json) {
  static std::int64_t last = 0;
  const PlacedGraph compiled{translated([&] { return vktune::Graph(gpu(device.index()).device, json); }), device};
  return graphs().withLock([&](auto& all) { return all.emplace(++last, compiled).first->first; });
}

/// `words` has the seed and the offset of each draw.
std::vector<Tensor> run_graph(std::int64_t number, at::TensorList inputs, IntArrayRef words) {
  const PlacedGraph entry = find_graph(number);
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
    draws.push_back(
        saved_draw({.seed = static_cast<std::uint64_t>(words[i]), .offset = static_cast<std::uint64_t>(words[i + 1])}));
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
  const auto [steps, bytes, runs, replays] = find_graph(number).graph.report();
  return {steps,
          {static_cast<std::int64_t>(bytes), static_cast<std::int64_t>(runs), static_cast<std::int64_t>(replays)}};
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(vktune, library) {
  library.def("compile_graph", &compile_graph);
  library.def("run_graph", &run_graph);
  library.def("drop_graph", +[](std::int64_t number) { graphs().withLock([&](auto& all) { all.erase(number); }); });
  library.def("graph_report", &graph_report);
  library.def("next_draws", &next_draws);
  library.def("matmul_precision", +[] { return static_cast<std::int64_t>(allowed_precision()); });
}

}  // namespace vk_torch

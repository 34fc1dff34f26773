// A graph's dropout masks. They need no input, and so many can share a launch.

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/fill/draws.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

constexpr std::size_t kMostMasks = 64;

/// What `RandomDrop` would keep of a tensor with the mask's layout.
struct Mask {
  Tensor kept{};                                                  // dense and aligned
  double probability = std::numeric_limits<double>::quiet_NaN();  // a node must give it
  Draw draw{};
};

struct Masks final : Operation {
  std::vector<Mask> masks = std::vector<Mask>(1);

  void describe(Description& description) const override {
    for (const Mask& mask : masks) {
      description.argument("probability", mask.probability);
      description.draws({.seed = &mask.draw.seed, .offset = &mask.draw.offset});
      description.writes({"output", "kept"}, mask.kept);
    }
    description.trust_overlaps();
  }

  Call call(Placement& placement) const override {
    Call call = placement.untuned_call("fill/masks");
    std::int64_t count = 0;
    for (const View& view : placement.views("kept")) {
      if (view.dtype != DType::boolean) fail<InputError>("its output must be boolean");
      call.arrays["starts"].push_back(count);
      call.arrays["lengths"].push_back(view.elements());
      count += ceil_div<std::int64_t>(view.elements(), 16);
    }
    call.variables.insert(call.variables.end(),
                          {{"MASKS", std::ssize(masks)}, {"count", count}, {"WIDE", needs_wide_offsets(call, count)}});
    declare_types(call, DType::i32);
    return call;
  }

  void set_scalars(Scalars& scalars) const override {
    std::vector<Draw> draws;
    for (const Mask& mask : masks) {
      scalars.add("drop_below", drop_threshold(mask.probability));
      draws.push_back(mask.draw);
    }
    add_draws(scalars, draws);
  }
};

void join_masks(graph::KernelList& list) {
  graph::Kernel* open = nullptr;
  for (graph::Kernel& kernel : list.kernels) {
    const auto* const own = dynamic_cast<const Masks*>(kernel.called.operation.get());
    if (own == nullptr) continue;
    if (open == nullptr || open->bindings.size() == kMostMasks) {
      open = &kernel;
      continue;
    }
    graph::fillable(&dynamic_cast<const Masks&>(*open->called.operation)).masks.push_back(own->masks.front());
    open->bindings.push_back(kernel.bindings.front());
    open->called.draws.push_back(kernel.called.draws.front());
    kernel = {};
  }
  put_in_order(list);
}

}  // namespace

void run_mask(Dispatcher& dispatcher, const Tensor& kept, double probability, const Draw& draw) {
  Masks one;
  one.masks = {{.kept = kept, .probability = probability, .draw = draw}};
  run_operation(dispatcher, "keep", one);
}

void register_masks(Registry& registry) {
  registry.nodes.push_back(graph::described_node(
      "keep", [] { return std::make_shared<Masks>(); },
      [](const Masks& read, std::string& /*step*/) { drop_threshold(read.masks.front().probability); }));
  registry.before_merging.emplace_back(join_masks);
}

}  // namespace vktune

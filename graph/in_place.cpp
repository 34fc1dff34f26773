#include <algorithm>

#include "graph/kernels.hpp"

namespace vktune::graph {
namespace {

/// Points a kernel's output, which a copy reads as `source`, at that copy's target.
bool redirect(Kernel& writer, const Place& source, const Place& target) {
  const auto binding = std::ranges::find(writer.bindings, source.buffer, &Binding::buffer);
  const auto index = static_cast<std::size_t>(binding - writer.bindings.begin());
  const TensorSlot slot = writer.slot(index);
  if (!slot.is_movable) return false;
  const View written = View::of(*slot.tensor);
  std::optional<Layout> layout = written.elements() == source.layout.count() ? source.layout.inverse() : std::nullopt;
  if (layout) layout = layout->after(Layout::of(written));
  if (layout) layout = target.layout.after(*layout);
  const std::optional<Sizes> strides = layout ? layout->strides_on(written.shape) : std::nullopt;
  if (!layout || !strides || strides->empty() || strides->back() != 1 || std::ranges::min(*strides) < 0) return false;
  fillable(slot.tensor) = Place{.dtype = target.dtype, .layout = *layout}.tensor(written.shape);
  binding->buffer = target.buffer;
  return true;
}

}  // namespace

void write_in_place(KernelList& list) {
  const Links links(list);
  for (Kernel& copy : list.kernels) {
    if (!copy.formula || !copy.formula->is_copy()) continue;
    const Place& source = copy.formula->leaves()[0];
    const Place& target = copy.formula->outputs[0].place;
    if (list.buffers[source.buffer].home != Storage::Home::scratch || list.buffers[target.buffer].is_layered ||
        source.dtype != target.dtype || links.readers[source.buffer].size() != 1 ||
        links.writers[source.buffer].size() != 1)
      continue;
    Kernel& writer = list.kernels[links.writers[source.buffer][0]];
    if (writer.called.operation && redirect(writer, source, target)) copy = {};
  }
  put_in_order(list);
}

}  // namespace vktune::graph

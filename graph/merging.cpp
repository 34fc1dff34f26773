// Two kernels can be one if the later reads each element of the earlier's results where that is written, and if no
// third kernel must run between them.

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "generator/fusion/fusion.hpp"
#include "graph/facts.hpp"
#include "graph/kernels.hpp"
#include "support/number.hpp"

namespace vktune::graph {
namespace {

// An epilogue holds up the multiplies, and shares their registers.
constexpr std::size_t kMostEpilogueLeaves = 6;
constexpr double kMostEpilogueCost = 160;

// To join a formula that is further back would keep its inputs for long.
constexpr std::size_t kRecent = 3;

enum class Pass : std::uint8_t { formulas, normalizations, epilogues, producers, siblings };

bool is_whole(const KernelList& list, const Place& place) {
  return place.layout.is_identity() &&
         std::cmp_equal(place.layout.count(), list.buffers[place.buffer].bytes / size_of(place.dtype));
}

/// What with_fusion takes.
bool fits_in_kernel(const KernelList& list, const Terms& terms) {
  const auto is_narrow = [&](const Place& place) {
    return place.buffer == kJoint ||
           (size_of(place.dtype) <= 4 &&
            std::cmp_less_equal(list.buffers[place.buffer].bytes / size_of(place.dtype), kMostFusedElements));
  };
  return terms.compute() == DType::f32 && terms.count() <= kMostFusedElements && !terms.leaves().empty() &&
         std::ranges::all_of(terms.leaves(), is_narrow) &&
         std::ranges::all_of(terms.outputs, [&](const Terms::Output& output) {
           return is_narrow(output.place) && output.place.layout.is_identity();
         });
}

bool fits_in_epilogue(const Terms& terms) {
  const auto is_coalesced = [](const Place& place) {
    return place.layout.modes.empty() || place.layout.modes[0].stride == 0 || place.layout.modes[0].stride == 1;
  };
  return terms.leaves().size() <= kMostEpilogueLeaves && terms.cost() <= kMostEpilogueCost &&
         std::ranges::all_of(terms.leaves(), is_coalesced);
}

/// Whether an operation takes a producer, and writes as much as it reads there, as a normalisation does.
bool writes_all(const Kernel& kernel) {
  if (kernel.joint == kNone) return false;
  const Description description(*kernel.called.operation);
  const Tensor* const first = std::ranges::find_if(description.slots(), &TensorSlot::is_written)->tensor;
  return first != nullptr && first->shape == description.slots()[kernel.joint].tensor->shape;
}

/// One pass over the kernels in their order. A merged kernel takes the later one's index.
class Merger {
 public:
  Merger(KernelList& list, const Dispatcher& dispatcher, Pass pass)
      : list_(&list), dispatcher_(&dispatcher), pass_(pass), links_(list), successor_(list.kernels.size()) {
    std::iota(successor_.begin(), successor_.end(), 0);
  }

  void run() {
    for (std::size_t later = 0; later < list_->kernels.size(); ++later) {
      for (const std::size_t earlier : partners_of(later)) {
        if (find(earlier) != later) try_merge(find(earlier), later);
      }
    }
    put_in_order(*list_);
  }

 private:
  std::size_t find(std::size_t kernel) {
    while (successor_[kernel] != kernel) kernel = successor_[kernel] = successor_[successor_[kernel]];
    return kernel;
  }

  /// Those that write what it reads, and recent formulas that read the same. The latest come first, as a detour is
  /// least likely from there.
  std::set<std::size_t, std::greater<>> partners_of(std::size_t kernel) {
    std::set<std::size_t, std::greater<>> all;
    for (const BufferId buffer : list_->kernels[kernel].reads()) {
      if (links_.writers[buffer].size() == 1) all.insert(find(links_.writers[buffer][0]));
      const std::optional<Terms>& formula = list_->kernels[kernel].formula;
      if (pass_ != Pass::siblings || !formula || std::cmp_less(list_->buffers[buffer].bytes, formula->count()))
        continue;
      const std::vector<std::size_t>& readers = links_.readers[buffer];
      for (auto each = std::ranges::lower_bound(readers, kernel - std::min(kernel, kRecent)); *each < kernel; ++each)
        all.insert(find(*each));
    }
    return all;
  }

  /// Kernels that come after `later` are as yet unmerged, and so cannot lead to it.
  bool has_detour(std::size_t earlier, std::size_t later) {
    std::vector<bool> is_seen(later);
    std::vector<std::size_t> open = {earlier};
    while (!open.empty()) {
      const std::size_t kernel = open.back();
      open.pop_back();
      for (const std::size_t each : links_.successors(*list_, kernel)) {
        const std::size_t next = find(each);
        if (next == later && kernel != earlier) return true;
        if (next >= later || next == earlier || is_seen[next]) continue;
        is_seen[next] = true;
        open.push_back(next);
      }
    }
    return false;
  }

  bool has_layers(const Terms& terms) const {
    return std::ranges::any_of(terms.outputs, [&](const Terms::Output& output) {
      return output.place.buffer != kJoint && list_->buffers[output.place.buffer].is_layered;
    });
  }

  /// Drops the outputs that only the two kernels knew. Nothing if it is then beyond the limits.
  std::optional<Terms> pruned(const Terms& terms, std::size_t earlier, std::size_t later) {
    Terms kept = terms.with_outputs([&](const Terms::Output& output) {
      const BufferId buffer = output.place.buffer;
      return buffer == kJoint || list_->buffers[buffer].home == Storage::Home::output ||
             std::ranges::any_of(links_.readers[buffer],
                                 [&](std::size_t each) { return find(each) != earlier && find(each) != later; });
    });
    const bool fits = kept.leaves().size() <= kMostLeaves && kept.outputs.size() <= kMostOutputs &&
                      kept.cost() <= kMostCost && common_shape(kept.layouts());
    return fits && !has_layers(kept) ? std::optional(std::move(kept)) : std::nullopt;
  }

  /// `written` has all that the first formula's kernel writes.
  std::optional<Terms> joined(Terms first, const Terms& second, const std::vector<BufferId>& written) const {
    if (first.count() != second.count() || first.compute() != second.compute() || has_layers(first))
      return std::nullopt;
    for (const Place& leaf : second.leaves()) {
      if (!std::ranges::binary_search(written, leaf.buffer)) continue;
      const auto output = std::ranges::find(first.outputs, leaf, &Terms::Output::place);
      if (output == first.outputs.end() || !is_whole(*list_, leaf) || !holds(first.compute(), leaf.dtype))
        return std::nullopt;
    }
    first.append(second);
    return first;
  }

  std::optional<Kernel> as_one_formula(const Kernel& first, const Kernel& second) const {
    if (first.called.operation || second.called.operation || !first.formula || !second.formula) return std::nullopt;
    Kernel merged = second;
    merged.formula = joined(*first.formula, *second.formula, first.writes());
    return merged;
  }

  std::optional<Kernel> with_epilogue(const Kernel& first, const Kernel& second) const {
    if (first.joint == kNone || !first.bindings[first.joint].is_written || second.called.operation || !second.formula)
      return std::nullopt;
    Kernel merged = first;
    if (!merged.formula) {
      const Tensor& result = *first.slot(first.joint).tensor;
      const Layout all = Layout::identity(count_elements(result.shape));
      Terms& terms = merged.formula.emplace(DType::f32, all.count());
      terms.outputs.push_back({.term = terms.rounded(terms.leaf({.buffer = kJoint, .layout = all}), result.dtype),
                               .place = {.buffer = std::exchange(merged.bindings[first.joint].buffer, kNone),
                                         .dtype = result.dtype,
                                         .layout = all}});
    }
    merged.formula = joined(*merged.formula, *second.formula, first.writes());
    return merged;
  }

  static std::optional<Kernel> with_producer(const Kernel& first, const Kernel& second) {
    if (first.called.operation || !first.formula || second.joint == kNone || second.bindings[second.joint].is_written ||
        second.formula)
      return std::nullopt;
    const Tensor& input = *second.slot(second.joint).tensor;
    const Place place{.buffer = second.bindings[second.joint].buffer,
                      .dtype = input.dtype,
                      .layout = Layout::identity(count_elements(input.shape))};
    const auto output = std::ranges::find(first.formula->outputs, place, &Terms::Output::place);
    if (output == first.formula->outputs.end() || input.offset != 0 || !View::of(input).is_dense() ||
        !computes_in_f32(input.dtype))
      return std::nullopt;
    Kernel merged = second;
    merged.bindings[second.joint].buffer = kNone;
    const std::vector<BufferId> written = first.writes();
    if (std::ranges::any_of(merged.reads(), [&](BufferId each) { return std::ranges::binary_search(written, each); }))
      return std::nullopt;
    std::vector<Terms::Output>& outputs = merged.formula.emplace(*first.formula).outputs;
    outputs.insert(outputs.begin(), {.term = output->term, .place = {.buffer = kJoint, .layout = place.layout}});
    return merged;
  }

  void try_merge(std::size_t earlier, std::size_t later) {
    Kernel& first = list_->kernels[earlier];
    Kernel& second = list_->kernels[later];
    std::optional<Kernel> merged;
    if (pass_ == Pass::formulas || pass_ == Pass::siblings) merged = as_one_formula(first, second);
    if (pass_ == Pass::epilogues) merged = with_epilogue(first, second);
    if (pass_ == Pass::producers || (pass_ == Pass::normalizations && writes_all(second)))
      merged = with_producer(first, second);
    if (!merged || !merged->formula) return;
    merged->formula = pruned(*merged->formula, earlier, later);
    if (!merged->formula || (merged->called.operation && !fits_in_kernel(*list_, *merged->formula))) return;
    if ((pass_ == Pass::epilogues && !fits_in_epilogue(*merged->formula)) || has_detour(earlier, later)) return;
    if (merged->called.operation && !fuses_without_loss(*merged, *dispatcher_)) return;
    second = *std::move(merged);
    first = {};
    successor_[earlier] = later;
  }

  KernelList* list_;
  const Dispatcher* dispatcher_;
  Pass pass_;
  Links links_;
  std::vector<std::size_t> successor_;  // the kernel that each has become a part of
};

}  // namespace

void merge(KernelList& list, const Dispatcher& dispatcher) {
  // A normalisation is bound by memory, and so hides a formula that would hold up a product. After that, an epilogue
  // spares a write and a read, a producer often only a read, and a sibling at most that.
  for (const Pass pass : {Pass::formulas, Pass::normalizations, Pass::epilogues, Pass::producers, Pass::siblings})
    Merger(list, dispatcher, pass).run();
}

}  // namespace vktune::graph

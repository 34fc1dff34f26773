#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "graph/kernels.hpp"
#include "ops/pointwise/pointwise.hpp"
#include "ops/pointwise/pointwise_call.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

using graph::BufferId, graph::Kernel, graph::KernelList, graph::Place, graph::Storage, graph::Terms;

// To run early or late is to keep a buffer for longer.
constexpr std::uint64_t kMostHeldBytes = 256 * kMiB;
constexpr std::uint64_t kMostHeldByOne = 16 * kMiB;

bool is_single(const Place& place) {
  return place.layout.modes.size() == 1 && place.layout.repeats();
}

/// What formulas must have in common to be a list. Nothing for one that cannot be in any.
std::optional<std::string> likeness(const Terms& terms) {
  const Formula formula = terms.formula();
  std::string key = formula.text();
  std::vector<DType> inputs;
  std::vector<DType> outputs;
  for (const Place& leaf : terms.leaves()) {
    if (!leaf.layout.is_run() && !is_single(leaf)) return std::nullopt;
    key += fmt::format(" {}{}", to_string(inputs.emplace_back(leaf.dtype)), is_single(leaf) ? "[]" : "");
  }
  for (const Terms::Output& output : terms.outputs) {
    if (!output.place.layout.is_run()) return std::nullopt;
    key += fmt::format(" {}", to_string(outputs.emplace_back(output.place.dtype)));
  }
  if (terms.count() > kMostListedElements) return std::nullopt;
  // A list chooses what it computes in by itself, and by its inputs. In i32, a wide literal would be an error.
  if (terms.compute() == DType::i64 && std::ranges::count(inputs.empty() ? outputs : inputs, DType::i64) == 0)
    return std::nullopt;
  return formula.compute_type(inputs, {}, outputs) == terms.compute() ? std::optional(key) : std::nullopt;
}

class FormulaList final : public Operation {
 public:
  FormulaList(Formula formula, std::vector<Pointwise> items) : formula_(std::move(formula)), items_(std::move(items)) {}

  void describe(Description& description) const override {
    for (const Pointwise& item : items_) Described<Pointwise>(item).describe(description);
  }

  void add_to(Submission& submission) const override { add_list(submission, items_, &formula_); }

 private:
  Formula formula_;
  std::vector<Pointwise> items_;
};

/// It takes the place of the first, and so stays ahead of any later writer of their buffers.
void make_list(KernelList& list, const std::vector<std::size_t>& members) {
  const Kernel& first = list.kernels[members[0]];
  Formula formula = first.formula->formula();
  Kernel kernel;
  kernel.position = first.position;
  kernel.origin = first.origin;
  std::vector<Pointwise> items;
  for (const std::size_t member : members) {
    const Terms terms = *std::exchange(list.kernels[member], {}).formula;
    Pointwise& item = items.emplace_back(Pointwise{.formula = formula.text()});
    for (const Place& leaf : terms.leaves())
      item.inputs.push_back(kernel.bind(leaf, is_single(leaf) ? Sizes() : Sizes{terms.count()}, /*is_written=*/false));
    for (const auto& [term, place] : terms.outputs)
      item.outputs.push_back(kernel.bind(place, {terms.count()}, /*is_written=*/true));
  }
  kernel.called = {.operation = std::make_shared<FormulaList>(std::move(formula), std::move(items)),
                   .name = fmt::format("list of {} formulas", members.size())};
  list.kernels[members[0]] = std::move(kernel);
}

std::uint64_t scratch_bytes(const KernelList& list, const std::vector<BufferId>& buffers) {
  std::uint64_t bytes = 0;
  for (const BufferId buffer : buffers)
    bytes += list.buffers[buffer].home == Storage::Home::scratch ? list.buffers[buffer].bytes : 0;
  return bytes;
}

}  // namespace

void share_launches(KernelList& list) {
  const graph::Links links(list);
  std::vector<bool> waits(list.kernels.size());
  std::map<std::pair<bool, std::string>, std::vector<std::size_t>> groups;
  std::uint64_t held = 0;
  for (std::size_t i = 0; i < list.kernels.size(); ++i) {
    const Kernel& kernel = list.kernels[i];
    const std::vector<std::size_t> successors = links.successors(list, i);
    for (const std::size_t next : successors) waits[next] = true;
    if (kernel.called.operation || !kernel.formula) continue;
    const std::vector<BufferId> writes = kernel.writes();
    const bool is_last = successors.empty() && !list.buffers[writes[0]].is_layered;
    const std::uint64_t bytes = scratch_bytes(list, waits[i] ? kernel.reads() : writes);
    if ((waits[i] && !is_last) || bytes > kMostHeldByOne || held + bytes > kMostHeldBytes) continue;
    if (const auto key = likeness(*kernel.formula)) {
      groups[{waits[i], *key}].push_back(i);
      held += bytes;
    }
  }
  for (const auto& [key, members] : groups) {
    if (members.size() > 1) make_list(list, members);
  }
  put_in_order(list);
}

}  // namespace vktune

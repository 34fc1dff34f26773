#include "graph/kernels.hpp"

#include <algorithm>
#include <queue>

#include "support/fail.hpp"

namespace vktune::graph {
namespace {

std::vector<BufferId> distinct(std::vector<BufferId> buffers) {
  std::erase_if(buffers, [](BufferId buffer) { return buffer >= kJoint; });
  std::ranges::sort(buffers);
  buffers.erase(std::ranges::unique(buffers).begin(), buffers.end());
  return buffers;
}

std::vector<bool> find_needed(const KernelList& list, const Links& links) {
  std::vector<bool> is_needed(list.kernels.size());
  std::vector<BufferId> open;
  for (BufferId buffer = 0; buffer < list.buffers.size(); ++buffer) {
    if (list.buffers[buffer].home == Storage::Home::output) open.push_back(buffer);
  }
  while (!open.empty()) {
    const BufferId buffer = open.back();
    open.pop_back();
    for (const std::size_t writer : links.writers[buffer]) {
      if (is_needed[writer]) continue;
      is_needed[writer] = true;
      std::ranges::copy(list.kernels[writer].reads(), std::back_inserter(open));
      // An operation that updates a buffer needs its first contents, even if nothing reads the result.
      std::ranges::copy(list.kernels[writer].writes(), std::back_inserter(open));
    }
  }
  return is_needed;
}

}  // namespace

Tensor Kernel::bind(const Place& place, const Sizes& shape, bool is_written) {
  bindings.push_back({.buffer = place.buffer, .is_written = is_written});
  return place.tensor(shape);
}

std::vector<BufferId> Kernel::reads() const {
  std::vector<BufferId> all;
  for (const auto& [buffer, is_written] : bindings) all.push_back(is_written ? kNone : buffer);
  if (formula) std::ranges::transform(formula->leaves(), std::back_inserter(all), &Place::buffer);
  return distinct(std::move(all));
}

std::vector<BufferId> Kernel::writes() const {
  std::vector<BufferId> all;
  for (const auto& [buffer, is_written] : bindings) all.push_back(is_written ? buffer : kNone);
  if (formula) {
    for (const Terms::Output& output : formula->outputs) all.push_back(output.place.buffer);
  }
  return distinct(std::move(all));
}

Links::Links(const KernelList& list) : readers(list.buffers.size()), writers(list.buffers.size()) {
  for (std::size_t i = 0; i < list.kernels.size(); ++i) {
    for (const BufferId buffer : list.kernels[i].reads()) readers[buffer].push_back(i);
    for (const BufferId buffer : list.kernels[i].writes()) writers[buffer].push_back(i);
  }
}

std::vector<std::size_t> Links::successors(const KernelList& list, std::size_t kernel) const {
  std::vector<std::size_t> all;
  for (const BufferId buffer : list.kernels[kernel].writes()) {
    std::ranges::copy(readers[buffer], std::back_inserter(all));
    if (!list.buffers[buffer].is_layered) continue;
    std::ranges::copy_if(writers[buffer], std::back_inserter(all), [&](std::size_t other) { return other > kernel; });
  }
  return all;
}

void put_in_order(KernelList& list) {
  const Links links(list);
  const std::vector<bool> is_needed = find_needed(list, links);
  std::vector<std::size_t> awaited(list.kernels.size());
  for (std::size_t i = 0; i < awaited.size(); ++i) {
    for (const std::size_t next : links.successors(list, i)) ++awaited[next];
  }
  using Entry = std::pair<std::size_t, std::size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
  for (std::size_t i = 0; i < awaited.size(); ++i) {
    if (awaited[i] == 0) ready.emplace(list.kernels[i].position, i);
  }
  std::vector<Kernel> sorted;
  while (!ready.empty()) {
    const std::size_t first = ready.top().second;
    ready.pop();
    for (const std::size_t next : links.successors(list, first)) {
      if (--awaited[next] == 0) ready.emplace(list.kernels[next].position, next);
    }
    if (is_needed[first]) sorted.push_back(std::move(list.kernels[first]));
  }
  if (std::ssize(sorted) != std::count(is_needed.begin(), is_needed.end(), true))
    fail("the graph's kernels form a cycle");
  list.kernels = std::move(sorted);
}

}  // namespace vktune::graph

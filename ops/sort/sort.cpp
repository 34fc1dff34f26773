#include "ops/sort/sort.hpp"

#include "ops/sort/order_problem.hpp"

namespace vktune {

void Described<Sort>::describe(Description& description) const {
  description.option("axis", op().axis);
  description.option("descending", op().descending);
  description.depends_on(bits_);
  description.reads({"input", "unsorted"}, op().input);
  description.writes({"output", "sorted"}, op().output);
  description.writes({"indices"}, op().indices);
}

Call Described<Sort>::call(Placement& placement) const {
  return ordering_call(placement, op().axis, {.bits = bits_, .descending = op().descending});
}

void Described<Sort>::add_to(Submission& submission) const {
  add_unless_empty(submission, *this, op().output);
}

template struct detail::Entry<Sort>;

void register_sort(Registry& registry) {
  register_order_families(registry);
  registry.nodes.push_back(node_of<Sort>());
  register_selections(registry);
  register_mode_test(registry);
}

}  // namespace vktune

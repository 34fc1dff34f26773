#include "ops/lists/lists.hpp"

#include "generator/strides.hpp"
#include "support/arithmetic.hpp"

namespace vktune {

void declare_members(Call& call, const Sizes& bytes) {
  constexpr std::int64_t kGranule = 512;  // the bytes that a start counts in
  // Few, as each is a shader of its own. The arguments of the least fit in the push constants.
  constexpr auto kCapacities = std::to_array<std::int64_t>({2, 16, 128, kMostMembers});
  Sizes& starts = call.arrays["starts"] = Sizes(1, 0);
  for (const std::int64_t each : bytes) starts.push_back(starts.back() + ceil_div(each, kGranule));
  call.variables.insert(call.variables.end(), {{"CAPACITY", *std::ranges::lower_bound(kCapacities, std::ssize(bytes))},
                                               {"GRANULE", kGranule},
                                               {"tensors", std::ssize(bytes)},
                                               {"granules", starts.back()},
                                               {"WIDE", needs_wide_offsets(call, starts.back())}});
}

std::int64_t read_members(const FieldReader& fields) {
  const std::int64_t tensors = fields.integer("tensors", 1);
  if (std::cmp_greater(tensors, kMostMembers))
    fail<InputError>("'tensors' is {}, but a launch takes at most {}", tensors, kMostMembers);
  return tensors;
}

void register_lists(Registry& registry) {
  registry.families.insert(registry.families.end(), {concat_family(), list_reduce_family()});
  registry.nodes.push_back(list_reduction_node());
}

}  // namespace vktune

#include "generator/specialiser/variables.hpp"

#include <algorithm>

namespace vktune::specialiser {
namespace {

constexpr std::size_t kTooManySlots = 4096;  // no GPU has the registers, and every branch copies the slots

}  // namespace

bool Variables::is_leaf(Id type) const {
  const SpvOp kind = code_.definition(type).opcode;
  return kind == SpvOpTypeBool || kind == SpvOpTypeInt || kind == SpvOpTypeFloat || kind == SpvOpTypeVector ||
         kind == SpvOpTypePointer;
}

/// kTooManySlots also for a type that drivers know best as a variable, such as a cooperative matrix.
std::size_t Variables::count_slots(Id type) {
  if (is_leaf(type)) return 1;
  if (const auto known = slot_counts_.find(type); known != slot_counts_.end()) return known->second;
  const Module& module = code_.module();
  const std::uint32_t parts = module.count_parts(type);
  std::size_t count = parts == 0 ? kTooManySlots : 0;
  for (std::uint32_t part = 0; part < parts && count < kTooManySlots; ++part)
    count += count_slots(module.part_type(type, part));
  return slot_counts_[type] = std::min(count, kTooManySlots);
}

std::size_t Variables::push_slot(Id type) {
  types_.resize(slots_.size());
  types_.push_back(type);
  slots_.push_back(code_.module().undefined(type));
  return slots_.size() - 1;
}

void Variables::push_leaves(Id type) {
  if (is_leaf(type)) {
    push_slot(type);
    return;
  }
  for (std::uint32_t part = 0; part < code_.module().count_parts(type); ++part)
    push_leaves(code_.module().part_type(type, part));
}

Place Variables::push(VariableKey variable, Id type) {
  const Place place{
      .variable = variable, .type = type, .slot = slots_.size(), .is_outside = count_slots(type) == kTooManySlots};
  if (place.is_outside) {
    send_to_memory(variable);
  } else {
    push_leaves(type);
  }
  return place;
}

Place Variables::element(Place place, Id index) {
  const Module& module = code_.module();
  const std::optional<Integer> known = code_.integer(index);
  const SpvOp kind = module.definition(place.type).opcode;
  place.is_outside = place.is_outside || (known && known->bits >= module.count_parts(place.type));
  if (kind == SpvOpTypeVector) {
    place.component = index;
    return place;
  }
  if (!known) {
    send_to_memory(place.variable);
    place.is_outside = true;
  }
  const std::size_t part = known ? known->bits : 0;
  if (kind == SpvOpTypeStruct) {
    for (std::size_t before = 0; before < part; ++before)
      place.slot += count_slots(module.part_type(place.type, before));
  } else {
    place.slot += part * count_slots(module.part_type(place.type, 0));
  }
  place.type = module.part_type(place.type, part);
  return place;
}

Id Variables::load_whole(Id type, std::size_t& slot) {
  if (is_leaf(type)) return slots_[slot++];
  std::vector<Operand> parts(code_.module().count_parts(type));
  for (std::size_t i = 0; i < parts.size(); ++i) parts[i].word = load_whole(code_.module().part_type(type, i), slot);
  return code_.construct(type, std::move(parts));
}

void Variables::store_whole(Id type, std::size_t& slot, Id value) {
  if (is_leaf(type)) {
    slots_[slot++] = value;
    return;
  }
  for (std::uint32_t part = 0; part < code_.module().count_parts(type); ++part)
    store_whole(code_.module().part_type(type, part), slot, code_.extract(value, part));
}

Id Variables::load(const Place& place) {
  const Id type = place.component == 0 ? place.type : code_.module().part_type(place.type, 0);
  if (place.is_outside) return code_.module().undefined(type);
  std::size_t slot = place.slot;
  const Id whole = load_whole(place.type, slot);
  if (place.component == 0) return whole;
  return code_.evaluate({.opcode = SpvOpVectorExtractDynamic, .type = type, .operands = {{whole}, {place.component}}});
}

void Variables::store(const Place& place, Id value) {
  if (place.is_outside) return;
  std::size_t slot = place.slot;
  if (place.component == 0) {
    store_whole(place.type, slot, value);
  } else if (const std::optional<Integer> index = code_.integer(place.component)) {
    slots_[slot] = code_.insert(slots_[slot], static_cast<std::uint32_t>(index->bits), value);
  } else {
    slots_[slot] = code_.add({SpvOpVectorInsertDynamic, place.type, 0, {{slots_[slot]}, {value}, {place.component}}});
  }
}

}  // namespace vktune::specialiser

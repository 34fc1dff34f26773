#include "graph/terms.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune::graph {
namespace {

const Primitive* rounding_to(DType dtype) {
  if (dtype != DType::f16 && dtype != DType::bf16) return nullptr;
  return find_primitive(dtype == DType::f16 ? "round_f16" : "round_bf16");
}

/// Of a literal whose reciprocal is exact, and far from the ends of f32's range.
std::optional<double> exact_reciprocal(const std::string& literal) {
  int exponent = 0;
  double value = 0;
  std::from_chars(std::to_address(literal.begin()), std::to_address(literal.end()), value);
  const bool is_power = std::abs(std::frexp(value, &exponent)) == 0.5 && std::abs(exponent) < 100;
  return is_power ? std::optional(1 / value) : std::nullopt;
}

}  // namespace

Tensor Place::tensor(const Sizes& shape) const {
  std::optional<Sizes> strides = layout.strides_on(shape);
  if (!strides) fail("a tensor of the graph has no strides on the shape {}", describe(shape));
  return {.dtype = dtype, .shape = shape, .strides = *std::move(strides), .offset = layout.offset};
}

Terms::Id Terms::add(Term term) {
  const auto [known, is_new] = ids_.try_emplace(term, terms_.size());
  if (is_new && term.primitive != nullptr) cost_ += term.primitive->cost;
  if (is_new) terms_.push_back(std::move(term));
  return known->second;
}

Terms::Id Terms::leaf(const Place& place) {
  const auto index = static_cast<std::size_t>(std::ranges::find(leaves_, place) - leaves_.begin());
  if (index == leaves_.size()) leaves_.push_back(place);
  return add({.leaf = index});
}

Terms::Id Terms::literal(Scalar value) {
  if (!is_floating(compute_)) return add({.literal = std::to_string(std::get<std::int64_t>(value))});
  const double real = to_double(value);
  std::string text = std::isnan(real) ? "nan" : fmt::format("{}", real);
  if (text.find_first_not_of("-0123456789") == std::string::npos) text += ".0";
  return add({.literal = text});
}

Terms::Id Terms::apply(const Primitive* primitive, std::vector<Id> operands) {
  if (primitive->name == "div") {
    if (const auto factor = exact_reciprocal(terms_[operands[1]].literal))
      return apply(find_primitive("mul"), {operands[0], literal(*factor)});
  }
  for (std::size_t i = 0; i < 2 && primitive->name == "mul"; ++i) {
    if (exact_reciprocal(terms_[operands[i]].literal) == 1) return operands[1 - i];
  }
  return add({.primitive = primitive, .operands = std::move(operands)});
}

Terms::Id Terms::rounded(Id term, DType dtype) {
  const Primitive* const last = terms_[term].primitive;
  if (terms_[term].leaf != kNone && leaves_[terms_[term].leaf].dtype == dtype) return term;
  if (dtype == DType::boolean)
    return last != nullptr && last->is_predicate ? term : apply(find_primitive("ne"), {term, literal(std::int64_t{0})});
  const Primitive* const rounding = rounding_to(dtype);
  return rounding == nullptr || rounding == last ? term : apply(rounding, {term});
}

Terms::Id Terms::import(const Terms& other, Id id, std::map<Id, Id>& copies) {
  if (const auto known = copies.find(id); known != copies.end()) return known->second;
  Term term = other.terms_[id];
  for (Id& operand : term.operands) operand = import(other, operand, copies);
  return copies[id] = term.leaf == kNone ? add(std::move(term)) : leaf(other.leaves_[term.leaf]);
}

void Terms::append(const Terms& later) {
  std::map<Id, Id> copies;
  for (const Output& output : outputs) {
    for (std::size_t i = 0; i < later.leaves_.size(); ++i) {
      if (later.leaves_[i].buffer == output.place.buffer) copies[later.ids_.at({.leaf = i})] = output.term;
    }
  }
  for (const Output& output : later.outputs) outputs.push_back({import(later, output.term, copies), output.place});
}

Terms Terms::with_outputs(const std::function<bool(const Output&)>& is_kept) const {
  Terms result(compute_, count_);
  if (const auto own = std::ranges::find(leaves_, kOwn, &Place::buffer); own != leaves_.end()) result.leaf(*own);
  std::map<Id, Id> copies;
  for (const Output& output : outputs) {
    if (is_kept(output)) result.outputs.push_back({result.import(*this, output.term, copies), output.place});
  }
  return result;
}

std::vector<Layout> Terms::layouts() const {
  std::vector<Layout> all;
  for (const Place& place : leaves_) all.push_back(place.layout);
  for (const Output& output : outputs) all.push_back(output.place.layout);
  return all;
}

std::string Terms::name_of(Id id) const {
  if (terms_[id].leaf != kNone) return fmt::format("x{}", terms_[id].leaf);
  return terms_[id].primitive == nullptr ? terms_[id].literal : fmt::format("t{}", id);
}

std::string Terms::text() const {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < leaves_.size(); ++i) names.push_back(fmt::format("x{}", i));
  std::string text = fmt::format("({}) ", fmt::join(names, ","));
  std::vector<bool> is_needed(terms_.size());
  std::vector<std::string> results;
  for (const auto& [term, place] : outputs) {
    // A store rounds by itself.
    const Primitive* const last = terms_[term].primitive;
    const Id stored =
        last != nullptr && last == rounding_to(place.dtype) && place.buffer != kOwn ? terms_[term].operands[0] : term;
    is_needed[stored] = true;
    results.push_back(name_of(stored));
  }
  for (Id id = terms_.size(); id-- > 0;) {
    for (const Id operand : terms_[id].operands) is_needed[operand] = is_needed[operand] || is_needed[id];
  }
  for (Id id = 0; id < terms_.size(); ++id) {
    if (terms_[id].primitive == nullptr || !is_needed[id]) continue;
    names.clear();
    for (const Id operand : terms_[id].operands) names.push_back(name_of(operand));
    text += fmt::format("t{} = {}({}); ", id, terms_[id].primitive->name, fmt::join(names, ", "));
  }
  return text + fmt::format("{}", fmt::join(results, ", "));
}

}  // namespace vktune::graph

#include "generator/specialiser/code.hpp"

#include <algorithm>

#include "generator/specialiser/integers.hpp"

namespace vktune::specialiser {

Id Code::add(Statement statement) {
  statements_.push_back(std::move(statement));
  return end() - 1;
}

Id Code::evaluate(Statement statement) {
  if (const std::optional<Id> simpler = simplified(statement)) return *simpler;
  if (const std::optional<Id> constant = folded(statement)) return *constant;
  if (const std::optional<Id> operand = without_neutral_operand(statement)) return *operand;
  return add(std::move(statement));
}

Id Code::construct(Id type, std::vector<Operand> parts) {
  const bool is_known = parts.size() == module_->count_parts(type) &&
                        std::ranges::all_of(parts, [&](Operand part) { return is_constant(part.word); });
  if (is_known) return module_->declare(SpvOpConstantComposite, type, std::move(parts));
  return add({.opcode = SpvOpCompositeConstruct, .type = type, .operands = std::move(parts)});
}

bool Code::lists_its_parts(const Statement& whole) const {
  return (whole.opcode == SpvOpCompositeConstruct || whole.opcode == SpvOpConstantComposite) &&
         whole.operands.size() == module_->count_parts(whole.type);
}

Id Code::extract(Id whole, std::uint32_t index) {
  const Statement& source = definition(whole);
  const Id type = module_->part_type(source.type, index);
  if (lists_its_parts(source)) return source[index];
  if (source.opcode == SpvOpUndef) return module_->undefined(type);
  if (source.opcode == SpvOpCompositeInsert && source.operands.size() == 3 && source[2] == index) return source[0];
  return add({.opcode = SpvOpCompositeExtract, .type = type, .operands = {{whole}, literal(index)}});
}

Id Code::insert(Id vector, std::uint32_t index, Id component) {
  const Statement& source = definition(vector);
  if (!lists_its_parts(source) && source.opcode != SpvOpUndef)
    return add(
        {.opcode = SpvOpCompositeInsert, .type = source.type, .operands = {{component}, {vector}, literal(index)}});
  std::vector<Operand> parts;
  for (std::uint32_t each = 0; each < module_->count_parts(source.type); ++each)
    parts.push_back({each == index ? component : extract(vector, each)});
  return construct(source.type, std::move(parts));
}

/// For the statements that only move values.
std::optional<Id> Code::simplified(const Statement& statement) {
  const auto is_listed = [&](std::size_t operand) { return lists_its_parts(definition(statement[operand])); };
  switch (statement.opcode) {
    case SpvOpCompositeConstruct:
      return construct(statement.type, statement.operands);
    case SpvOpCompositeExtract: {
      if (!is_listed(0)) return std::nullopt;
      Id part = statement[0];
      for (std::size_t i = 1; i < statement.operands.size(); ++i) part = extract(part, statement[i]);
      return part;
    }
    case SpvOpVectorExtractDynamic: {
      const std::optional<Integer> index = integer(statement[1]);
      if (!index || index->bits >= module_->count_parts(definition(statement[0]).type)) return std::nullopt;
      return extract(statement[0], static_cast<std::uint32_t>(index->bits));
    }
    case SpvOpVectorShuffle: {
      if (!is_listed(0) || !is_listed(1)) return std::nullopt;
      std::vector<Operand> both = definition(statement[0]).operands;
      std::ranges::copy(definition(statement[1]).operands, std::back_inserter(both));
      std::vector<Operand> parts;
      for (std::size_t i = 2; i < statement.operands.size(); ++i) parts.push_back(both.at(statement[i]));
      return construct(statement.type, std::move(parts));
    }
    case SpvOpSelect: {
      // glslang repeats a scalar condition for each component.
      const bool is_repeated =
          is_listed(0) && std::ranges::all_of(definition(statement[0]).operands,
                                              [&](Operand each) { return each.word == definition(statement[0])[0]; });
      const std::optional<Integer> condition = integer(is_repeated ? definition(statement[0])[0] : statement[0]);
      return condition ? std::optional(statement[condition->bits != 0 ? 1 : 2]) : std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

std::optional<Id> Code::folded(const Statement& statement) {
  const bool is_standard = statement.opcode == SpvOpExtInst && module_->is_standard_library(statement[0]);
  const std::span arguments = std::span(statement.operands).subspan(is_standard ? 2 : 0);
  const std::uint32_t components = statement.type == 0 ? 0 : module_->count_parts(statement.type);
  const auto is_alike = [&](Operand each) {
    return each.is_id && is_constant(each.word) && module_->count_parts(definition(each.word).type) == components;
  };
  if (statement.type == 0 || arguments.empty() || !std::ranges::all_of(arguments, is_alike)) return std::nullopt;
  const Id type = components == 0 ? statement.type : module_->part_type(statement.type, 0);
  if (!module_->can_be_constant(type)) return std::nullopt;

  std::vector<Operand> results;
  for (std::uint32_t component = 0; component < std::max(components, 1U); ++component) {
    std::vector<Integer> values;
    for (const Operand& argument : arguments) {
      const std::optional<Integer> value = integer(components == 0 ? argument.word : extract(argument.word, component));
      if (!value) return std::nullopt;
      values.push_back(*value);
    }
    const auto bits = is_standard ? compute_standard(statement[1], values) : compute(statement.opcode, values);
    if (!bits) return std::nullopt;
    results.push_back({module_->constant(type, *bits)});
  }
  return components == 0 ? results[0].word : construct(statement.type, std::move(results));
}

/// Such as x + 0, and x && false, where the result is one of the operands.
std::optional<Id> Code::without_neutral_operand(const Statement& statement) const {
  if (statement.operands.size() != 2 || !statement.operands[0].is_id || !statement.operands[1].is_id)
    return std::nullopt;
  const std::size_t known = integer(statement[1]) ? 1 : 0;
  const std::optional<Integer> value = integer(statement[known]);
  if (!value || value->bits > 1) return std::nullopt;
  const bool is_zero = value->bits == 0;
  std::optional<std::size_t> kept;
  switch (statement.opcode) {
    case SpvOpIMul:
    case SpvOpLogicalAnd:
      kept = is_zero ? known : 1 - known;
      break;
    case SpvOpLogicalOr:
      kept = is_zero ? 1 - known : known;
      break;
    case SpvOpIAdd:
    case SpvOpBitwiseOr:
      if (is_zero) kept = 1 - known;
      break;
    case SpvOpISub:
    case SpvOpShiftLeftLogical:
    case SpvOpShiftRightLogical:
    case SpvOpShiftRightArithmetic:
      if (is_zero && known == 1) kept = 0;
      break;
    default:
      break;
  }
  // An operand's signedness may differ from the result's.
  return kept && definition(statement[*kept]).type == statement.type ? std::optional(statement[*kept]) : std::nullopt;
}

}  // namespace vktune::specialiser

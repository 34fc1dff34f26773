#include "generator/fusion/operand_list.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

OperandList::Input parse_input(const std::string& word) {
  const std::size_t open = word.find('[');
  if (open == std::string::npos || !word.ends_with(']'))
    fail<InputError>("the input {} needs its axes, as in f32[0,1] or f32[]", quote(word));
  OperandList::Input input{.dtype = parse_dtype(word.substr(0, open))};
  const std::string axes = word.substr(open + 1, word.size() - open - 2);
  for (const std::string& axis : axes.empty() ? std::vector<std::string>() : split(axes, ',')) {
    if (axis.empty() || axis.size() > 2 || axis.find_first_not_of("0123456789") != std::string::npos ||
        std::ranges::count(input.axes, std::stoll(axis)) > 0)
      fail<InputError>("the axes of {} must be distinct numbers from 0", quote(word));
    input.axes.push_back(std::stoll(axis));
  }
  return input;
}

}  // namespace

View OperandList::Input::view(const Sizes& shape) const {
  View result{.dtype = dtype, .shape = shape, .strides = Sizes(shape.size())};
  std::int64_t stride = 1;
  for (std::size_t i = axes.size(); i-- > 0;) {
    const auto axis = static_cast<std::size_t>(axes[i]);
    if (axis >= shape.size()) fail<InputError>("an input follows axis {}, which {} lacks", axis, describe(shape));
    result.strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  return result;
}

OperandList OperandList::parse(std::string_view text) {
  std::vector<std::vector<std::string>> sections(1);
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word;) {
    if (word == "->") sections.emplace_back();
    if (word != "->") sections.back().push_back(word);
  }
  if (sections.size() != 3 || sections[1].size() != 1)
    fail<InputError>("'operands' must be like \"f32[0,1] f32[1] -> f32 -> bf16\", not {}", quote(text));
  OperandList list{.compute = parse_dtype(sections[1][0])};
  if (list.compute != arithmetic_type(list.compute))
    fail<InputError>("a formula computes in f32, f64, i32 or i64, not {}", to_string(list.compute));
  for (const std::string& word : sections[0]) list.inputs.push_back(parse_input(word));
  for (const std::string& word : sections[2]) list.outputs.push_back(parse_dtype(word));
  return list;
}

std::string OperandList::text() const {
  std::string text;
  for (const Input& input : inputs) text += fmt::format("{}[{}] ", to_string(input.dtype), fmt::join(input.axes, ","));
  text += fmt::format("-> {} ->", to_string(compute));
  for (const DType output : outputs) text += fmt::format(" {}", to_string(output));
  return text;
}

void OperandList::add_input(DType dtype, const Sizes& strides) {
  Input& input = inputs.emplace_back(Input{.dtype = dtype});
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    if (strides[axis] != 0) input.axes.push_back(static_cast<std::int64_t>(axis));
  }
  std::ranges::sort(input.axes, {}, [&](std::int64_t axis) {
    return std::pair(-std::abs(strides[static_cast<std::size_t>(axis)]), axis);
  });
}

}  // namespace vktune

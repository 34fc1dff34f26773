#include "graph/routine.hpp"

#include "support/fail.hpp"

namespace vktune::graph {

void add_call(Submission& submission, std::string_view signature, Tensors tensors,
              std::span<const std::size_t> operands, const std::function<Call()>& describe,
              std::vector<Scalar> scalars) {
  KeyWriter key(CallKind::graph, signature);
  for (const std::optional<Tensor>& tensor : tensors) key.add(NamedTensor{.tensor = given(tensor)});
  auto executable = submission.dispatcher().executable(key.key(), describe);
  std::vector<Span> spans(operands.size());
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const Operand& operand = executable->operands()[i];
    if (operand.bytes > 0) spans[i] = submission.span_of(tensor_at(tensors, operands[i]), operand);
  }
  submission.add(std::move(executable), std::move(spans), std::move(scalars));
}

const Tensor& tensor_at(Tensors tensors, std::size_t index) {
  const std::optional<Tensor>& tensor = tensors[index];
  if (!tensor) fail("a step of the graph lacks its tensor {}", index);
  return *tensor;
}

}  // namespace vktune::graph

#include "runtime/dispatch/untuned.hpp"

#include "generator/shader_types.hpp"
#include "ops/pointwise/pointwise.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

Call call_of(const UntunedLaunch& launch, const Describe& describe) {
  Call call;
  std::vector<View> views;
  for (const auto& [operand, tensor, is_written] : launch.arguments) {
    // One that is absent still has its name.
    views.push_back(tensor.tensor == nullptr ? View::dense(DType::f32, {0}) : tensor.view(is_written));
    const bool continues_array = !call.operands.empty() && call.operands.back().name == operand;
    call.operands.push_back(views.back().operand(operand, is_written));
    if (continues_array) continue;
    declare_operand(call, call.operands.back());
    // As macros, because the shaders paste these names together, and so do not mention them.
    call.macros.emplace_back("SIZE_" + uppercase(operand), std::to_string(size_of(views.back().dtype)));
  }
  call.scalars.assign(launch.scalars.begin(), launch.scalars.end());
  declare_types(call, describe(call, views));
  return call;
}

}  // namespace

void add_untuned(Submission& submission, const UntunedLaunch& launch, const Describe& describe) {
  KeyWriter key(CallKind::untuned, launch.kernel);
  key.add(launch.options);
  std::vector<NamedTensor> tensors;
  for (const auto& argument : launch.arguments) key.add(tensors.emplace_back(argument.tensor));
  auto executable =
      submission.dispatcher().executable(key.key(), [&] { return call_of(launch, describe); }, launch.kernel);
  std::vector<Span> spans = submission.spans_of(tensors, executable->operands());

  for (std::size_t written = 0; written < spans.size(); ++written) {
    for (std::size_t other = 0; other < spans.size() && launch.arguments[written].is_written; ++other) {
      if (other == written || !overlap(spans[written], spans[other])) continue;
      if (launch.arguments[other].is_written) {
        if (surely_collide(tensors[written], tensors[other]))
          fail<InputError>("{} overlaps {}", tensors[written].name, tensors[other].name);
        continue;
      }
      const View view = tensors[other].view(false);
      const Tensor copy = submission.temporary(view.is_dense() ? view : View::dense(view.dtype, view.shape));
      add_copy(submission, copy, tensors[other]);
      UntunedLaunch staged = launch;
      staged.arguments[other].tensor.tensor = &copy;
      add_untuned(submission, staged, describe);
      return;
    }
  }
  std::vector<Scalar> scalars;
  for (const auto& [name, value] : launch.scalars) scalars.push_back(value);
  submission.add(std::move(executable), std::move(spans), std::move(scalars));
}

void require_like(const NamedTensor& tensor, const Sizes& shape, DType dtype) {
  const Tensor& given = tensor;
  if (given.shape == shape && given.dtype == dtype) return;
  fail<InputError>("{} is {} {}, but must be {} {}", tensor.name, to_string(given.dtype), describe(given.shape),
                   to_string(dtype), describe(shape));
}

}  // namespace vktune

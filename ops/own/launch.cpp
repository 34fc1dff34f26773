#include "ops/own/launch.hpp"

#include <algorithm>
#include <cmath>

#include "generator/own/own_problem.hpp"
#include "ops/pointwise/pointwise.hpp"
#include "runtime/dispatch/untuned.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

// A user's kernel is tuned on dense tensors that start on such a multiple, and may rely on both.
constexpr std::uint64_t kOwnAlignment = 16;

template <typename Pairs>
auto find_named(Pairs& pairs, const std::string& name) {
  return std::ranges::find(pairs, name, [](const auto& each) -> const std::string& { return each.first; });
}

[[noreturn]] void refuse_count(const Signature& signature, const Launch& operation) {
  std::vector<std::string> names;
  for (const TensorArgument& tensor : signature.tensors) names.push_back(tensor.name);
  fail<InputError>("it takes the tensors {}, but was given {}", join(names, ", "), operation.tensors.size());
}

void check_values(const Signature& signature, const Launch& operation) {
  for (const auto& [name, value] : operation.values) {
    const bool is_size = find_named(signature.sizes, name) != signature.sizes.end();
    if (!is_size && find_named(signature.scalars, name) == signature.scalars.end())
      fail<InputError>("it has no scalar or size {}", quote(name));
    if (is_size && (value != std::floor(value) || std::abs(value) > 0x1p62))
      fail<InputError>("the size {} must be a whole number, not {}", name, value);
  }
}

void check_arguments(const Signature& signature, const Launch& operation) {
  if (operation.tensors.size() != signature.tensors.size()) refuse_count(signature, operation);
  check_values(signature, operation);
}

/// That of the first tensor that has none of its own.
DType problem_dtype(const Signature& signature, const Launch& operation) {
  const auto generic = std::ranges::find_if(signature.tensors, [](const auto& each) { return !each.dtype; });
  const auto position = static_cast<std::size_t>(generic - signature.tensors.begin());
  return position < operation.tensors.size() ? operation.tensors[position].dtype : DType::f32;
}

/// A size is that of the first axis that is just its name, unless it is given.
Variables find_sizes(const Signature& signature, const Launch& operation) {
  Variables sizes = signature.sizes;
  for (std::size_t i = operation.tensors.size(); i-- > 0;) {
    const std::vector<Expression>& axes = signature.tensors[i].shape;
    for (std::size_t axis = std::min(axes.size(), operation.tensors[i].shape.size()); axis-- > 0;) {
      if (const auto size = find_named(sizes, std::string(trim(axes[axis].text()))); size != sizes.end())
        size->second = operation.tensors[i].shape[axis];
    }
  }
  for (auto& [name, size] : sizes) {
    if (const auto given = operation.values.find(name); given != operation.values.end())
      size = static_cast<std::int64_t>(given->second);
  }
  return sizes;
}

Call checked_call(const std::shared_ptr<const Signature>& signature, const Launch& operation) {
  const auto problem =
      std::make_shared<OwnProblem>(signature, find_sizes(*signature, operation), problem_dtype(*signature, operation));
  for (std::size_t i = 0; const View& view : problem->views()) {
    require_like({&operation.tensors[i], signature->tensors[i].name.c_str()}, view.shape, view.dtype);
    ++i;
  }
  return problem->dense_call();
}

bool has_no_results(const Signature& signature, const Launch& operation) {
  for (std::size_t i = 0; i < operation.tensors.size(); ++i) {
    if (signature.tensors[i].is_output && count_elements(operation.tensors[i].shape) > 0) return false;
  }
  return true;
}

std::shared_ptr<const Executable> find_executable(Dispatcher& dispatcher, const OwnKernel& kernel,
                                                  const Launch& operation) {
  KeyWriter key(CallKind::own, operation.kernel + kernel.tuned.hash);
  for (const Tensor& tensor : operation.tensors) {
    key.add(static_cast<std::int64_t>(tensor.dtype));
    key.add(tensor.shape);
  }
  for (const auto& [name, size] : find_sizes(*kernel.signature, operation)) key.add(size);
  if (auto known = dispatcher.cached(key.key())) return known;
  Call call = checked_call(kernel.signature, operation);
  // A check takes the caller's integers. They may be indices or offsets, and random ones would lead out of bounds.
  Submission copies(dispatcher);
  std::vector<Span> integers(operation.tensors.size());
  for (std::size_t i = 0; i < integers.size(); ++i) {
    const Tensor& tensor = operation.tensors[i];
    if (call.operands[i].is_output || is_floating(tensor.dtype)) continue;
    const Tensor dense = copies.temporary(View::dense(tensor.dtype, tensor.shape));
    with_context(call.operands[i].name, [&] { add_copy(copies, dense, tensor); });
    integers[i] = dense.data;
  }
  copies.queue();
  return dispatcher.executable(key.key(), [&] { return std::move(call); }, {}, integers);
}

/// The tensors as the kernel gets them: copies of those that are not dense and aligned, or that an output overlaps.
std::vector<Tensor> stage(Submission& submission, const Signature& signature, const Launch& operation) {
  std::vector<View> views;
  std::vector<Span> spans;
  for (std::size_t i = 0; const TensorArgument& argument : signature.tensors) {
    const Tensor& tensor = operation.tensors[i++];
    views.push_back(NamedTensor{&tensor, argument.name.c_str()}.view(argument.is_output));
    spans.push_back(submission.span_of(tensor, views.back().operand(argument.name, argument.is_output)));
  }
  std::vector<Tensor> staged = operation.tensors;
  for (std::size_t i = 0; i < staged.size(); ++i) {
    const bool is_output = signature.tensors[i].is_output;
    bool is_ready = views[i].is_row_major() && views[i].address % kOwnAlignment == 0;
    for (std::size_t later = i + 1; later < staged.size(); ++later) {
      if (!signature.tensors[later].is_output || !overlap(spans[i], spans[later])) continue;
      if (is_output && surely_collide(operation.tensors[i], operation.tensors[later]))
        fail<InputError>("{} overlaps {}", signature.tensors[i].name, signature.tensors[later].name);
      is_ready = false;
    }
    if (is_ready) continue;
    staged[i] = submission.temporary(View::dense(views[i].dtype, views[i].shape));
    add_copy(submission, staged[i], operation.tensors[i]);  // a kernel may read its outputs too
  }
  return staged;
}

}  // namespace

Call call_of(const TemplateLibrary& library, const Launch& operation) {
  const std::shared_ptr<const Signature>& signature = library.own_kernel(operation.kernel).signature;
  check_arguments(*signature, operation);
  return checked_call(signature, operation);
}

std::vector<Tensor> missing_outputs_of(const TemplateLibrary& library, const Launch& operation) {
  const Signature& signature = *library.own_kernel(operation.kernel).signature;
  if (operation.tensors.size() > signature.tensors.size()) refuse_count(signature, operation);
  check_values(signature, operation);
  const Variables sizes = find_sizes(signature, operation);
  std::vector<Tensor> outputs;
  for (const TensorArgument& tensor : std::span(signature.tensors).subspan(operation.tensors.size())) {
    if (!tensor.is_output) refuse_count(signature, operation);
    outputs.push_back({.dtype = tensor.dtype.value_or(problem_dtype(signature, operation)),
                       .shape = evaluate_at(tensor.shape, sizes)});
  }
  return outputs;
}

void add_launches(Submission& submission, const Launch& operation) {
  const std::shared_ptr<const TemplateLibrary> library = submission.dispatcher().library();
  const OwnKernel& kernel = library->own_kernel(operation.kernel);
  const Signature& signature = *kernel.signature;
  check_arguments(signature, operation);
  if (has_no_results(signature, operation)) return;
  const std::shared_ptr<const Executable> executable = find_executable(submission.dispatcher(), kernel, operation);
  const std::vector<Tensor> staged = stage(submission, signature, operation);

  std::vector<Span> spans;
  for (std::size_t i = 0; i < staged.size(); ++i)
    spans.push_back(submission.span_of(staged[i], executable->operands()[i]));
  std::vector<Scalar> scalars;
  for (const auto& [name, usual] : signature.scalars)
    scalars.push_back(operation.values.contains(name) ? operation.values.at(name) : usual);
  submission.add(executable, std::move(spans), std::move(scalars));
  for (std::size_t i = 0; i < staged.size(); ++i) {
    if (signature.tensors[i].is_output && !is_same_view(staged[i], operation.tensors[i]))
      add_copy(submission, operation.tensors[i], staged[i]);
  }
}

}  // namespace vktune

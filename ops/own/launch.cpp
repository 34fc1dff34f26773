// A launch of a user's kernel. generator/own/ reads its manifest.

#include <algorithm>
#include <cmath>

#include "generator/own/own_problem.hpp"
#include "ops/registry.hpp"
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

class KernelLaunch final : public OperationOn<Launch> {
 public:
  KernelLaunch(const Launch& fields, const Dispatcher& dispatcher)
      : OperationOn(fields), library_(dispatcher.library()), kernel_(&library_->own_kernel(fields.kernel)) {
    if (fields.tensors.size() != signature().tensors.size()) refuse_count(signature(), fields);
    check_values(signature(), fields);
  }

  void describe(Description& description) const override {
    description.depends_on(op().kernel, kernel_->tuned.hash);
    for (const auto& [name, size] : find_sizes(signature(), op())) description.depends_on(size);
    for (std::size_t i = 0; const TensorArgument& argument : signature().tensors) {
      // A kernel may read its outputs too.
      if (argument.is_output) description.updates({argument.name.c_str()}, op().tensors[i++]);
      if (!argument.is_output) description.reads({argument.name.c_str()}, op().tensors[i++]);
    }
  }

  Call call(Placement& placement) const override {
    const auto problem = std::make_shared<OwnProblem>(kernel_->signature, find_sizes(signature(), op()),
                                                      problem_dtype(signature(), op()));
    for (std::size_t i = 0; const View& dense : problem->views()) {
      Placed& tensor = placement.tensors()[i++];
      tensor.expect(dense.shape, dense.dtype);
      if (!tensor.view.is_row_major() || tensor.view.address % kOwnAlignment != 0) tensor.copy_as(dense.strides);
    }
    return problem->dense_call();
  }

  void set_scalars(Scalars& scalars) const override {
    for (const auto& [name, usual] : signature().scalars)
      scalars.add(name.c_str(), op().values.contains(name) ? op().values.at(name) : usual);
  }

  void add_to(Submission& submission) const override {
    for (std::size_t i = 0; i < op().tensors.size(); ++i) {
      if (!signature().tensors[i].is_output || count_elements(op().tensors[i].shape) == 0) continue;
      add_call_to(submission);  // once, if it has any result
      return;
    }
  }

 private:
  const Signature& signature() const { return *kernel_->signature; }

  std::shared_ptr<const TemplateLibrary> library_;
  const OwnKernel* kernel_;
};

}  // namespace

void Device::launch(const Launch& operation) const {
  const std::string name = printable(operation.kernel);
  run_operation(dispatcher(), name, with_context(name, [&] { return KernelLaunch(operation, dispatcher()); }));
}

Selection Device::explain(const Launch& operation) const {
  return with_context(printable(operation.kernel), [&] {
    return dispatcher().explain(call_of(KernelLaunch(operation, dispatcher()), dispatcher().engine().info()));
  });
}

std::vector<Tensor> Device::missing_outputs(const Launch& operation) const {
  return with_context(printable(operation.kernel), [&] {
    const std::shared_ptr<const TemplateLibrary> library = dispatcher().library();
    const Signature& signature = *library->own_kernel(operation.kernel).signature;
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
  });
}

/// Its families come and go with the kernels that a device loads.
void register_own(Registry& /*registry*/) {}

}  // namespace vktune

#include "torch_ops/structured.hpp"

#include <ATen/native/Resize.h>

namespace vk_torch {

OutputSet::OutputSet(std::size_t count, Arguments given, bool is_in_place) : count_(count), is_in_place_(is_in_place) {
  for (std::size_t i = 0; i < given.size(); ++i) tensors_.at(i) = given[i].toTensor();
}

void OutputSet::shape(std::int64_t index, IntArrayRef sizes, IntArrayRef strides, const at::TensorOptions& options) {
  Tensor& tensor = tensors_.at(static_cast<std::size_t>(index));
  const at::ScalarType type = options.dtype().toScalarType();
  const at::MemoryFormat format = options.memory_format_opt().value_or(at::MemoryFormat::Contiguous);
  if (!tensor.defined()) {
    tensor = strides.empty() ? fresh(sizes, type, format) : fresh_strided(sizes, strides, type);
    return;
  }
  require_current_device(tensor);
  TORCH_CHECK(tensor.scalar_type() == type, "Expected out tensor to have dtype ", options.dtype(), ", but got ",
              tensor.dtype(), " instead");
  if (is_in_place_) {
    TORCH_CHECK(tensor.sizes() == sizes, "output with shape ", tensor.sizes(), " doesn't match the broadcast shape ",
                sizes);
  } else if (at::native::resize_output(tensor, sizes)) {
    if (strides.empty()) tensor.unsafeGetTensorImpl()->empty_tensor_restride(format);
    if (!strides.empty()) tensor.as_strided_(sizes, strides);
  }
}

void add_forms(const std::string& name, const std::function<void(Arguments, OutputSet&)>& fill) {
  const c10::FunctionSchema* const schema = find_schema(name);
  if (schema == nullptr) return;
  const std::size_t count = schema->returns().size();
  add_body(name, [=](Arguments arguments, Results& results) {
    OutputSet outputs(count, {}, /*is_in_place=*/false);
    fill(arguments, outputs);
    results.assign(outputs.all().begin(), outputs.all().end());
  });
  add_body(find_form(name, Form::in_place), [=](Arguments arguments, Results& /*results*/) {
    OutputSet outputs(count, arguments.slice(0, 1), /*is_in_place=*/true);
    fill(arguments, outputs);
  });
  add_body(find_form(name, Form::out), [=](Arguments arguments, Results& /*results*/) {
    OutputSet outputs(count, arguments.slice(arguments.size() - count), /*is_in_place=*/false);
    fill(arguments.slice(0, arguments.size() - count), outputs);
  });
}

}  // namespace vk_torch

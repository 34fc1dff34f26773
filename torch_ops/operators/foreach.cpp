// Operators on lists of tensors, in a few launches. Lists that need broadcasting or promotion take PyTorch's loop.

#include "torch_ops/operators/lists.hpp"
#include "torch_ops/operators/promotion.hpp"

namespace vk_torch {
namespace {

/// What an argument is for each item of the lists.
class ListArgument {
 public:
  ListArgument(const IValue& argument, std::size_t count) : argument_(&argument), is_tensors_(argument.isTensorList()) {
    if (argument.isList()) items_ = argument.toListRef();
    if (argument.isTensor() && argument.toTensor().dim() > 0) {
      const Tensor& numbers = argument.toTensor();
      if (!numbers.is_cpu() || numbers.dim() != 1) throw Unsupported();
      for (std::int64_t i = 0; i < numbers.numel(); ++i) numbers_.emplace_back(numbers[i].item());
      items_ = numbers_;
    } else if (!argument.isList()) {
      return;
    }
    if (items_.size() != count) throw Unsupported();
  }

  const IValue& at(std::size_t item) const { return items_.empty() ? *argument_ : items_[item]; }
  bool is_tensors() const { return is_tensors_; }

 private:
  const IValue* argument_;
  bool is_tensors_;
  std::vector<IValue> numbers_;
  Arguments items_;
};

void bump_versions(Arguments tensors) {
  for (const IValue& each : tensors) each.toTensor().unsafeGetTensorImpl()->bump_version();
}

/// Whether an item is of wide integers, and its operands neither promote nor overflow them.
bool is_of_integers(const Tensor& model, std::span<const IValue* const> operands) {
  const auto fits = [&](const IValue* each) {
    return each->isTensor() ? each->toTensor().dtype() == model.dtype()
                            : each->isInt() && std::in_range<int>(each->toInt());
  };
  return (model.scalar_type() == at::kInt || model.scalar_type() == at::kLong) && std::ranges::all_of(operands, fits);
}

void apply_to_lists(const Formula& formula, Arguments arguments, Results& results, bool is_in_place,
                    bool takes_integers) {
  const Arguments models = std::ranges::find_if(arguments, &IValue::isTensorList)->toListRef();
  if (models.empty()) throw Unsupported();
  std::vector<ListArgument> lists;
  lists.reserve(arguments.size());
  for (const IValue& argument : arguments) lists.emplace_back(argument, models.size());
  const c10::Device device(kVk, current_device());
  c10::List<Tensor> outputs;
  outputs.reserve(is_in_place ? 0 : models.size());
  PointwiseList operations;
  std::vector<const IValue*> operands(arguments.size());
  for (std::size_t item = 0; item < models.size(); ++item) {
    const Tensor& model = models[item].toTensor();
    for (std::size_t i = 0; i < lists.size(); ++i) {
      operands[i] = &lists[i].at(item);
      if (!lists[i].is_tensors()) continue;
      const Tensor& each = operands[i]->toTensor();
      if (each.dtype() != model.dtype() || each.sizes() != model.sizes() || each.device() != device)
        throw Unsupported();
    }
    if (!model.is_floating_point() && !(takes_integers && is_of_integers(model, operands))) throw Unsupported();
    Tensor made = is_in_place ? Tensor() : fresh_like(model);
    const Tensor& output = is_in_place ? model : made;
    operations.add(operands, std::array{&output},
                   [&] { return formula.bind(pointed_at<IValue>(operands), output, model.scalar_type()); });
    if (!is_in_place) outputs.push_back(std::move(made));
  }
  operations.run();
  if (is_in_place) bump_versions(models);
  if (!is_in_place) results.emplace_back(std::move(outputs));
}

/// In any dtypes, and from one to another.
void copy_lists(const IValue& targets, const IValue& sources) {
  const Arguments models = targets.toListRef();
  if (models.empty() || sources.toListRef().size() != models.size()) throw Unsupported();
  const c10::Device device(kVk, current_device());
  PointwiseList operations;
  for (std::size_t item = 0; item < models.size(); ++item) {
    const Tensor& target = models[item].toTensor();
    const IValue& source = sources.toListRef()[item];
    if (source.toTensor().sizes() != target.sizes() || source.toTensor().device() != device ||
        target.device() != device)
      throw Unsupported();
    operations.add(std::array{&source}, std::array{&target}, [] { return vktune::Pointwise{.formula = "copy"}; });
  }
  operations.run();
  bump_versions(models);
}

void zero_list(const IValue& targets) {
  const c10::Device device(kVk, current_device());
  const IValue zero = 0;
  if (targets.toListRef().empty()) throw Unsupported();
  PointwiseList operations;
  for (const IValue& each : targets.toListRef()) {
    const Tensor& target = each.toTensor();
    if (target.device() != device || !target.is_non_overlapping_and_dense()) throw Unsupported();
    operations.add(std::array{&zero}, std::array{&target}, [] { return vktune::Pointwise{.formula = "fill"}; });
  }
  operations.run();
  bump_versions(targets.toListRef());
}

void add_foreach(const std::string& name, const Formula& formula, bool takes_integers) {
  for (const bool is_in_place : {false, true}) {
    for (const std::string& overload : overloads_of("_foreach_" + name + (is_in_place ? "_" : ""))) {
      if (find_schema(overload)->arguments().back().is_out()) continue;
      add_body(
          overload,
          [=](Arguments arguments, Results& results) {
            apply_to_lists(formula, arguments, results, is_in_place, takes_integers);
          },
          Otherwise::composite);
    }
  }
}

/// The elements of a vector, each as a tensor in its storage. `unbind` takes several times as long.
c10::List<Tensor> elements_of(const Tensor& vector) {
  const c10::List<Tensor> elements;
  elements.reserve(static_cast<std::size_t>(vector.numel()));
  for (std::int64_t i = 0; i < vector.numel(); ++i) {
    Tensor element =
        at::detail::make_tensor<c10::TensorImpl>(c10::Storage(vector.storage()), vector.key_set(), vector.dtype());
    element.unsafeGetTensorImpl()->set_sizes_and_strides(IntArrayRef(), IntArrayRef(), i);
    elements.push_back(std::move(element));
  }
  return elements;
}

c10::List<Tensor> summarize(vktune::Summary kind, Arguments tensors, const Scalar& order,
                            std::optional<at::ScalarType> type) {
  if (tensors.empty() || order.isComplex()) throw Unsupported();
  const Tensor& model = tensors.front().toTensor();
  const at::ScalarType result = type.value_or(model.scalar_type());
  if (kind != vktune::Summary::max && !model.is_floating_point()) throw Unsupported();
  if (c10::promoteTypes(model.scalar_type(), result) != result) throw Unsupported();
  Views inputs;
  for (const IValue& each : tensors) {
    const Tensor& tensor = each.toTensor();
    if (tensor.numel() == 0 || tensor.dtype() != model.dtype() || tensor.device() != model.device())
      throw Unsupported();
    inputs.add_view(tensor);
  }
  const Tensor output = fresh({std::ssize(tensors)}, result);
  gpu().device.run(
      vktune::ListReduction{.kind = kind, .inputs = inputs.all(), .output = view(output), .p = order.toDouble()});
  return elements_of(output);
}

template <vktune::Summary Kind>
c10::List<Tensor> sum_powers(const IValue& tensors, const Scalar& order, std::optional<at::ScalarType> type) {
  return summarize(Kind, tensors.toListRef(), order, type);
}

c10::List<Tensor> find_maxima(const IValue& tensors) {
  return summarize(vktune::Summary::max, tensors.toListRef(), 0, std::nullopt);
}

const AtStart kForeach([] {
  for (const char* name : {"add", "sub", "mul", "minimum", "maximum", "clamp_min", "clamp_max", "abs", "neg", "sign"})
    add_foreach(name, name, /*takes_integers=*/true);
  for (const char* name :
       {"div",   "pow",  "lerp", "addcmul", "addcdiv", "reciprocal", "sqrt",  "rsqrt", "ceil",   "floor",  "round",
        "trunc", "frac", "exp",  "expm1",   "log",     "log2",       "log10", "log1p", "sin",    "cos",    "tan",
        "asin",  "acos", "atan", "sinh",    "cosh",    "tanh",       "erf",   "erfc",  "lgamma", "sigmoid"}) {
    add_foreach(name, name, /*takes_integers=*/false);
  }
  add_body("_foreach_zero_", boxed(zero_list), Otherwise::composite);
  add_body("_foreach_copy_", boxed(copy_lists), Otherwise::composite);
  add_body("_foreach_norm.Scalar", boxed(sum_powers<vktune::Summary::norm>), Otherwise::composite);
  add_body("_foreach_powsum.Scalar", boxed(sum_powers<vktune::Summary::power_sum>), Otherwise::composite);
  add_body("_foreach_max", boxed(find_maxima), Otherwise::composite);
});

}  // namespace
}  // namespace vk_torch

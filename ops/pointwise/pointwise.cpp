#include "ops/pointwise/pointwise.hpp"

#include <algorithm>

#include "ops/pointwise/pointwise_call.hpp"
#include "runtime/dispatch/hazard_tracker.hpp"
#include "support/fail.hpp"

namespace vktune {
namespace {

std::size_t operand_count(const Pointwise& operation) {
  return operation.inputs.size() + operation.outputs.size();
}

/// Inputs come first.
const Tensor& operand(const Pointwise& operation, std::size_t index) {
  return index < operation.inputs.size() ? operation.inputs[index] : operation.outputs[index - operation.inputs.size()];
}

template <typename Action>
auto on_operand(const Pointwise& operation, std::size_t index, const Action& action) {
  return with_lazy_context([&] { return operand_label(operation.inputs.size(), index); },
                           [&] { return action(operand(operation, index)); });
}

PointwiseLayout layout_of(const Pointwise& operation) {
  PointwiseLayout layout{.scalars = operation.scalars};
  for (std::size_t i = 0; i < operand_count(operation); ++i) {
    (i < operation.inputs.size() ? layout.inputs : layout.outputs).push_back(on_operand(operation, i, View::of));
  }
  return layout;
}

void add_signature(KeyWriter& key, const Pointwise& operation) {
  key.add(std::ssize(operation.inputs));
  key.add(std::ssize(operation.outputs));
  key.add(std::ssize(operation.scalars));
  for (const Scalar& scalar : operation.scalars) key.add(static_cast<std::int64_t>(scalar.index()));
}

/// The input that an output overlaps other than element for element, if there is one.
std::optional<std::size_t> find_clobbered_input(const Pointwise& operation, std::span<const Span> spans) {
  const std::size_t inputs = operation.inputs.size();
  std::optional<std::size_t> clobbered;
  for (std::size_t output = inputs; output < spans.size(); ++output) {
    for (std::size_t other = 0; other < output; ++other) {
      if (!overlap(spans[output], spans[other])) continue;
      if (other < inputs && !is_same_view(operand(operation, other), operand(operation, output))) clobbered = other;
      if (other >= inputs && surely_collide(operand(operation, other), operand(operation, output))) {
        fail<InputError>("{} overlaps {}", operand_label(inputs, output), operand_label(inputs, other));
      }
    }
  }
  return clobbered;
}

/// A list's next launch, as it is gathered.
class Batch {
 public:
  explicit Batch(Submission& submission) : submission_(&submission) {}

  void add(const Pointwise& operation, std::size_t position) {
    const std::string label = fmt::format("item {}", position);
    const std::optional<Item> item = with_context(label, [&] { return flatten(operation, position); });
    if (!item || items_.size() == kListCapacity || (!items_.empty() && !is_like(*items_.front().operation, operation)))
      finish();
    if (!item) {
      with_context(label, [&] { add_launches(*submission_, operation); });
      return;
    }
    std::vector<Access> accesses;
    for (const Span& span : item->spans) {
      accesses.push_back({.begin = span.address(),
                          .end = span.address() + span.size(),
                          .is_write = accesses.size() >= operation.inputs.size()});
    }
    if (hazards_.add(accesses)) {
      finish();
      hazards_.add(accesses);
    }
    items_.push_back(*item);
  }

  void finish() {
    if (!items_.empty()) {
      with_context(fmt::format("item {}", items_.front().position), [&] {
        if (items_.size() == 1) add_launches(*submission_, *items_.front().operation);
        if (items_.size() > 1) launch();
      });
    }
    items_.clear();
    hazards_.clear();
  }

 private:
  struct Item {
    const Pointwise* operation = nullptr;
    std::size_t position = 0;
    std::int64_t elements = 0;
    std::vector<Span> spans{};
  };

  static bool is_like(const Pointwise& one, const Pointwise& other) {
    const auto sort = [](const Tensor& input) { return std::pair(input.dtype, input.shape.empty()); };
    return one.formula == other.formula && std::ranges::equal(one.inputs, other.inputs, {}, sort, sort) &&
           std::ranges::equal(one.outputs, other.outputs, {}, &Tensor::dtype, &Tensor::dtype) &&
           std::ranges::equal(one.scalars, other.scalars, {}, &Scalar::index, &Scalar::index);
  }

  /// Nothing unless all its tensors can be walked as one dimension, each on its own or in place, or are one number.
  std::optional<Item> flatten(const Pointwise& operation, std::size_t position) const {
    if (operation.outputs.empty()) return std::nullopt;
    const Tensor& model = operation.outputs.front();
    const View view = on_operand(operation, operation.inputs.size(), View::of);
    Item item{.operation = &operation, .position = position, .elements = view.elements()};
    if (item.elements == 0 || item.elements > kMostListedElements || !view.is_dense()) return std::nullopt;
    for (std::size_t i = 0; i < operand_count(operation); ++i) {
      const Tensor& tensor = operand(operation, i);
      const bool is_spelt_alike = tensor.shape == model.shape && tensor.strides == model.strides;
      const bool is_single = i < operation.inputs.size() && tensor.shape.empty();
      if (!is_spelt_alike && !is_single && !on_operand(operation, i, View::of).has_layout_of(view)) return std::nullopt;
      const Operand flat{.bytes = static_cast<std::uint64_t>(is_single ? 1 : item.elements) * size_of(tensor.dtype)};
      item.spans.push_back(
          on_operand(operation, i, [&](const Tensor& each) { return submission_->span_of(each, flat); }));
    }
    return find_clobbered_input(operation, item.spans) ? std::nullopt : std::optional(item);
  }

  void launch() const {
    const Pointwise& first = *items_.front().operation;
    KeyWriter key(CallKind::pointwise_list, first.formula);
    add_signature(key, first);
    for (const Tensor& input : first.inputs) key.add(input.shape.empty() ? 1 : 0);
    for (const Item& item : items_) {
      key.add(item.elements);
      for (std::size_t i = 0; i < operand_count(first); ++i) key.add_start(operand(*item.operation, i));
    }
    auto executable = submission_->dispatcher().executable(key.key(), [&] {
      std::vector<PointwiseLayout> layouts;
      for (const Item& item : items_) layouts.push_back(layout_of(*item.operation));
      return pointwise_list_call(Formula(first.formula), layouts);
    });

    const auto inputs = std::ssize(first.inputs);
    std::vector<Span> spans(inputs == 0 ? 1 : 0);
    std::vector<Scalar> scalars = executable->default_scalars();
    auto own_scalars = scalars.begin();
    for (const Item& item : items_) {
      spans.insert(spans.end(), item.spans.begin(), item.spans.begin() + inputs);
      std::ranges::copy(item.operation->scalars, own_scalars);
      own_scalars += std::ssize(scalars) / std::ssize(items_);
    }
    for (const Item& item : items_) spans.insert(spans.end(), item.spans.begin() + inputs, item.spans.end());
    submission_->add(std::move(executable), std::move(spans), std::move(scalars));
  }

  Submission* submission_;
  std::vector<Item> items_;
  HazardTracker hazards_;
};

}  // namespace

std::size_t detail::count_inputs(std::string_view formula) {
  return Formula(formula).inputs();
}

Call call_of(const Pointwise& operation) {
  return pointwise_call(Formula(operation.formula), layout_of(operation));
}

void add_launches(Submission& submission, const Pointwise& operation) {
  KeyWriter key(CallKind::pointwise, operation.formula);
  add_signature(key, operation);
  for (std::size_t i = 0; i < operand_count(operation); ++i) key.add(operand(operation, i));
  auto executable = submission.dispatcher().executable(key.key(), [&] { return call_of(operation); });

  const std::size_t unused = operation.inputs.empty() ? 1 : 0;  // the call has an empty operand in their place
  std::vector<Span> spans(unused + operand_count(operation));
  for (std::size_t i = 0; i < operand_count(operation); ++i) {
    spans[unused + i] = on_operand(
        operation, i, [&](const Tensor& each) { return submission.span_of(each, executable->operands()[unused + i]); });
  }
  if (const auto input = find_clobbered_input(operation, std::span(spans).subspan(unused))) {
    Pointwise staged = operation;
    const Tensor& original = operation.inputs[*input];
    staged.inputs[*input] = submission.temporary(View::dense(original.dtype, original.shape));
    add_copy(submission, staged.inputs[*input], original);
    add_launches(submission, staged);
    return;
  }
  std::vector<Scalar> scalars = executable->default_scalars();
  std::ranges::copy(operation.scalars, scalars.begin());
  submission.add(std::move(executable), std::move(spans), std::move(scalars));
}

void add_launches(Submission& submission, std::span<const Pointwise> operations) {
  Batch batch(submission);
  for (std::size_t i = 0; i < operations.size(); ++i) batch.add(operations[i], i);
  batch.finish();
}

void add_copy(Submission& submission, const Tensor& target, const Tensor& source) {
  add_launches(submission, {.formula = "copy", .inputs = {source}, .outputs = {target}});
}

}  // namespace vktune

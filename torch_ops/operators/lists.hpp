#pragma once

// Lists of tensors as the runtime takes them, with little host time for each.

#include <bit>
#include <span>
#include <vector>
#include <vktune/lists.hpp>

#include "torch_ops/device/capture.hpp"
#include "torch_ops/device/memory.hpp"
#include "torch_ops/tensors.hpp"

namespace vk_torch {

/// A list whose items, and the memory that they hold, come from the last such list of this thread.
template <typename Item>
class Recycled {
 public:
  Recycled() : items_(std::move(spare())) {}
  Recycled(const Recycled&) = delete;
  Recycled& operator=(const Recycled&) = delete;
  ~Recycled() { spare() = std::move(items_); }

  /// The next item, with whatever it held before.
  Item& add() {
    if (count_ == items_.size()) items_.emplace_back();
    return items_[count_++];
  }

  std::span<const Item> all() const { return std::span(items_).first(count_); }

 private:
  static std::vector<Item>& spare() {
    thread_local std::vector<Item> items;
    return items;
  }

  std::vector<Item> items_;
  std::size_t count_ = 0;
};

/// Gives what `view` does, in the memory of an earlier view. It looks the device up once, and a dtype once for a run.
class Viewer {
 public:
  vktune::Tensor& set(vktune::Tensor& target, const Tensor& tensor) {
    if (tensor.device() != device_) require_current_device(tensor);
    if (tensor.scalar_type() != type_) dtype_ = require_dtype(tensor.scalar_type());
    type_ = tensor.scalar_type();
    note_for_capture(tensor.storage());
    target.data = span_of(*gpu_, tensor.storage().data(), tensor.storage().nbytes());
    target.dtype = dtype_;
    target.shape.assign(tensor.sizes().begin(), tensor.sizes().end());
    target.strides.assign(tensor.strides().begin(), tensor.strides().end());
    target.offset = tensor.storage_offset();
    return target;
  }

 private:
  const Gpu* gpu_ = &gpu();
  c10::Device device_{kVk, current_device()};
  at::ScalarType type_ = at::kFloat;
  vktune::DType dtype_ = vktune::DType::f32;
};

class Views : public Recycled<vktune::Tensor> {
 public:
  vktune::Tensor& add_view(const Tensor& tensor) { return viewer_.set(add(), tensor); }

 private:
  Viewer viewer_;
};

/// Pointwise operations that differ only in their tensors and numbers, so that the formula is written once.
class PointwiseList {
 public:
  /// `bind` gives the operation of these operands and outputs. It is called where their kinds change.
  template <typename Bind>
  void add(std::span<const IValue* const> operands, std::span<const Tensor* const> outputs, const Bind& bind) {
    std::uint64_t numbers = 0;
    for (const IValue* operand : operands) numbers = (2 * numbers) + (is_number(*operand) ? 1 : 0);
    const bool is_floating = outputs.front()->is_floating_point();
    if (formula_.empty() || numbers != numbers_) formula_ = bind().formula;
    numbers_ = numbers;
    vktune::Pointwise& operation = operations_.add();
    operation.formula = formula_;
    operation.scalars.clear();
    resize(operation.inputs, operands.size() - static_cast<std::size_t>(std::popcount(numbers)));
    for (std::size_t next = 0; const IValue* operand : operands) {
      if (is_number(*operand)) {
        operation.scalars.push_back(number_of(*operand, is_floating));
      } else {
        viewer_.set(operation.inputs[next++], operand->toTensor());
      }
    }
    resize(operation.outputs, outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) viewer_.set(operation.outputs[i], *outputs[i]);
  }

  void run() const { gpu().device.pointwise_list(operations_.all()); }

 private:
  /// An optimiser's lists take turns with narrower ones, so the views that drop out keep their memory for later.
  static void resize(std::vector<vktune::Tensor>& views, std::size_t count) {
    if (views.size() == count) return;
    thread_local std::vector<vktune::Tensor> spare;
    const bool shrinks = views.size() > count;
    std::vector<vktune::Tensor>& from = shrinks ? views : spare;
    for (; views.size() != count && !from.empty(); from.pop_back())
      (shrinks ? spare : views).push_back(std::move(from.back()));
    views.resize(count);
  }

  Recycled<vktune::Pointwise> operations_;
  Viewer viewer_;
  std::string formula_;
  std::uint64_t numbers_ = 0;  // a bit for each operand that is one
};

/// The values of a list of pointers.
template <typename Value>
std::vector<Value> pointed_at(std::span<const Value* const> pointers) {
  std::vector<Value> values;
  for (const Value* each : pointers) values.push_back(*each);
  return values;
}

}  // namespace vk_torch

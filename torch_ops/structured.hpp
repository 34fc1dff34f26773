#pragma once

// PyTorch's structured operators bring a meta function, which checks the arguments and shapes the outputs. One kernel
// that fills them serves the functional, the in-place and the `out` form.

#include <ATen/NativeFunctions.h>  // with every meta function; wheels lack parts of NativeMetaFunctions.h
#include <ATen/TensorIterator.h>
#include <ATen/TensorMeta.h>

#include <array>

#include "torch_ops/registry.hpp"

// Up to some version, outputs also have names for their dimensions.
#if __has_include(<ATen/core/Dimname.h>)
#define DIMENSION_NAMES , at::DimnameList
#define NO_DIMENSION_NAMES \
  , {}
#else
#define DIMENSION_NAMES
#define NO_DIMENSION_NAMES
#endif

namespace vk_torch {

/// The outputs of one call: new tensors, or those that the caller gave.
class OutputSet {
 public:
  OutputSet(std::size_t count, Arguments given, bool is_in_place);

  const Tensor& at(std::int64_t index) const { return tensors_.at(static_cast<std::size_t>(index)); }
  Outputs all() const { return {tensors_.data(), count_}; }

  /// The strides are a hint.
  void shape(std::int64_t index, IntArrayRef sizes, IntArrayRef strides, const at::TensorOptions& options);

 private:
  std::array<Tensor, 2> tensors_;
  std::size_t count_;
  bool is_in_place_;
};

template <typename Meta>
class Shaper final : public Meta {
 public:
  explicit Shaper(OutputSet& outputs) : outputs_(&outputs) {}

  void run(Arguments arguments) { run(arguments, &Meta::meta); }

  const Tensor& maybe_get_output(std::int64_t index) override { return outputs_->at(index); }

  void set_output_strided(std::int64_t index, IntArrayRef sizes, IntArrayRef strides,
                          at::TensorOptions options DIMENSION_NAMES) override {
    set_output_raw_strided(index, sizes, strides, options NO_DIMENSION_NAMES);
  }

  void set_output_raw_strided(std::int64_t index, IntArrayRef sizes, IntArrayRef strides,
                              at::TensorOptions options DIMENSION_NAMES) override {
    outputs_->shape(index, sizes, strides, options);
    if constexpr (std::is_base_of_v<at::TensorIteratorBase, Meta>)
      Meta::set_output_raw_strided(index, sizes, strides, options NO_DIMENSION_NAMES);
  }

 private:
  template <typename Result, typename... Parameters>
  void run(Arguments arguments, Result (Meta::*check)(Parameters...)) {
    call_unpacked<Parameters...>([&](auto&&... each) { (this->*check)(std::forward<decltype(each)>(each)...); },
                                 arguments);
  }

  OutputSet* outputs_;
};

/// Registers all three forms. `fill` gets the arguments of the functional one.
void add_forms(const std::string& name, const std::function<void(Arguments, OutputSet&)>& fill);

template <typename Meta, typename... Parameters>
void add_structured(const std::string& name, void (*kernel)(Outputs, Parameters...)) {
  add_forms(name, [kernel](Arguments arguments, OutputSet& outputs) {
    Shaper<Meta>(outputs).run(arguments);
    call_unpacked<Parameters...>([&](auto&&... each) { kernel(outputs.all(), std::forward<decltype(each)>(each)...); },
                                 arguments);
  });
}

}  // namespace vk_torch

#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/dispatch/submission.hpp"

namespace vktune {

/// A launch of a template that has no parameters; see templates/common/untuned.glsl.
struct UntunedLaunch {
  struct Argument {
    const char* operand;  // as the manifest knows it; neighbours with one name are an array
    NamedTensor tensor;
    bool is_written = false;
  };

  std::string_view kernel;
  std::vector<Argument> arguments;
  Sizes options{};  // all that `describe` depends on, but for the arguments
  std::vector<std::pair<const char*, Scalar>> scalars{};
};

/// Checks the views, and gives the call `count`, WIDE and its own variables. Returns the dtype to compute in.
using Describe = std::function<DType(Call& call, std::span<const View> views)>;

/// `describe` runs only for a layout that is new. An input that an output overlaps is copied first.
void add_untuned(Submission& submission, const UntunedLaunch& launch, const Describe& describe);

/// Throws InputError unless the tensor has this shape and dtype.
void require_like(const NamedTensor& tensor, const Sizes& shape, DType dtype);

}  // namespace vktune

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "vktune/tensor.hpp"

namespace vktune {

/// A call of a kernel of your own, which `Device::load_kernel` has loaded.
struct Launch {
  std::string kernel;
  std::vector<Tensor> tensors{};  ///< the manifest's inputs and then its outputs, in its order, with any strides

  /// Scalars, and sizes that no tensor's shape gives. The manifest has the defaults.
  std::map<std::string, double> values{};
};

}  // namespace vktune

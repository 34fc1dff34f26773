#pragma once

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "tests/helpers/scratch.hpp"
#include "tests/helpers/tensors.hpp"
#include "vktune/vktune.hpp"

namespace vktune::test {

/// f32 tensors on a `Device`, as a user of the public API has them.
class ApiTest : public testing::Test {
 protected:
  const Device& device() const { return device_; }

  Tensor floats(const Sizes& shape, std::vector<float> values = {}) {
    values.resize(static_cast<std::size_t>(count_elements(shape)));
    return {.data = buffers_.emplace_back(device_.upload(values)), .shape = shape};
  }

  Tensor random(const Sizes& shape) {
    std::vector<float> values(static_cast<std::size_t>(count_elements(shape)));
    for (float& value : values) value = static_cast<float>(dice_.uniform(-1, 1));
    return floats(shape, values);
  }

  /// All of its span.
  Values read(const Tensor& tensor) const {
    const std::vector<float> values = device_.download<float>(tensor.data);
    return {values.begin(), values.end()};
  }

  double dot(const Tensor& one, const Tensor& other) const {
    const Values values = read(one);
    return std::inner_product(values.begin(), values.end(), read(other).begin(), 0.0);
  }

 private:
  Device device_{0};
  Dice dice_{1};
  std::vector<Buffer> buffers_;
};

inline Tensor view(const Tensor& tensor, Sizes shape, Sizes strides = {}, std::int64_t offset = 0) {
  return {.data = tensor.data,
          .dtype = tensor.dtype,
          .shape = std::move(shape),
          .strides = std::move(strides),
          .offset = offset};
}

}  // namespace vktune::test

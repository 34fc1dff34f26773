#include "runtime/verification/self_test.hpp"

#include <cmath>

#include "runtime/dispatch/dispatcher.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {

Tensor TestBench::tensor(DType dtype, const Sizes& shape, const Values& values) {
  std::vector<double> elements(static_cast<std::size_t>(count_elements(shape)));
  for (std::int64_t position = 0; double& element : elements) element = values(position++);
  const std::vector<std::byte> bytes = to_bytes(dtype, elements);
  const Buffer& buffer = buffers_.emplace_back(dispatcher_->engine().allocate(bytes.size()));
  dispatcher_->engine().upload(buffer, bytes.data(), bytes.size());
  return {.data = buffer, .dtype = dtype, .shape = shape};
}

std::vector<double> TestBench::read(const Tensor& tensor) const {
  std::vector<std::byte> bytes(tensor.data.size());
  dispatcher_->engine().download(bytes.data(), tensor.data, bytes.size());
  std::vector<double> values(bytes.size() / size_of(tensor.dtype));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = to_double(element_of(bytes, tensor.dtype, i));
  return values;
}

void TestBench::expect(const Tensor& tensor, const Values& values, double tolerance) const {
  for (std::int64_t position = 0; const double given : read(tensor)) {
    const double wanted = values(position);
    if (std::isnan(given) || std::abs(given - wanted) > tolerance)
      fail<WrongResultError>("element {} is {}, but should be {}", position, given, wanted);
    ++position;
  }
}

}  // namespace vktune

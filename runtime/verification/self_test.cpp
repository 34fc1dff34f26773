#include "runtime/verification/self_test.hpp"

#include <cmath>
#include <cstring>

#include "runtime/dispatch/dispatcher.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {

Tensor TestBench::tensor(DType dtype, const Sizes& shape, const Values& values) {
  const std::size_t size = size_of(dtype);
  std::vector<std::byte> bytes(static_cast<std::size_t>(count_elements(shape)) * size);
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    const std::uint64_t bits = to_bits(dtype, values(static_cast<std::int64_t>(at / size)));
    std::memcpy(&bytes[at], &bits, size);
  }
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

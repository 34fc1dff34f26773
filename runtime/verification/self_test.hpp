#pragma once

// Tests against the host, for what has no reference kernel.

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "generator/view.hpp"
#include "vktune/error.hpp"
#include "vktune/tensor.hpp"

namespace vktune {

class Dispatcher;

class WrongResultError : public Error {
 public:
  using Error::Error;
};

/// A device, and the dense tensors of one test.
class TestBench {
 public:
  /// Gives an element by its position.
  using Values = std::function<double(std::int64_t)>;

  explicit TestBench(Dispatcher& dispatcher) : dispatcher_(&dispatcher) {}

  Dispatcher& dispatcher() const { return *dispatcher_; }

  /// Whole numbers from 0 to 100, in no order.
  static double scrambled(std::int64_t position) {
    return static_cast<double>(((position * position) + (37 * position)) % 101);
  }

  Tensor tensor(DType dtype, const Sizes& shape, const Values& values = scrambled);
  std::vector<double> read(const Tensor& tensor) const;

  /// Throws WrongResultError.
  void expect(const Tensor& tensor, const Values& values, double tolerance = 0) const;

 private:
  Dispatcher* dispatcher_;
  std::vector<Buffer> buffers_;
};

struct SelfTest {
  std::string_view subject;  // a template that is not tuned, or a part of the runtime
  void (*run)(TestBench& bench);
  std::vector<DType> dtypes{};  // those that a device may lack
};

/// Those that the folders of ops/ register, after `runtime_self_tests`.
std::span<const SelfTest> self_tests();

/// Of transfers and barriers.
std::vector<SelfTest> runtime_self_tests();

}  // namespace vktune

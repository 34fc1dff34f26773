#pragma once

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "generator/search_space.hpp"
#include "runtime/engine.hpp"
#include "vktune/gemm.hpp"

namespace vktune::test {

/// A GEMM with random operands on a device and on the host. Whatever lies between or around the elements is NaN,
/// so a stray read spoils a result and a stray write shows.
class GemmCase {
 public:
  /// Only the spans of `gemm` are filled in; a set `bias` asks for one. Offsets are of a, b, c and bias, in elements.
  GemmCase(std::shared_ptr<Engine> engine, const Gemm& gemm, std::array<std::int64_t, 4> offsets = {},
           std::uint64_t seed = 1);

  const Gemm& gemm() const { return gemm_; }
  Call call() const;

  /// Sets an element by its place in memory. Operands are numbered as the offsets.
  void set(std::size_t operand, std::int64_t index, float value);

  /// Restores C and runs a config.
  void run(const SearchSpace& space, const Config& config);

  /// Compares C and its surroundings with float64.
  testing::AssertionResult check() const;

  /// C with its surroundings.
  std::vector<std::uint32_t> result_bits() const;

 private:
  struct Array {
    std::vector<float> values;
    std::int64_t start = 0;
    Buffer buffer;
  };

  void upload(std::size_t operand);
  double at(std::size_t operand, std::int64_t index) const;
  std::pair<double, double> expected(std::int64_t matrix, std::int64_t row, std::int64_t column) const;

  std::shared_ptr<Engine> engine_;
  Gemm gemm_;
  std::array<Array, 4> arrays_;
};

std::string describe(const Gemm& gemm);

}  // namespace vktune::test

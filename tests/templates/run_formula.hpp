#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "generator/formula/formula.hpp"
#include "support/number.hpp"
#include "vktune/device.hpp"

namespace vktune::test {

using Column = std::vector<Scalar>;

constexpr std::size_t kOutputsPerKernel = 8;

/// The outputs of a formula on the device. All inputs have one length, and all operands have `dtype`.
inline std::vector<Column> run_formula(const Device& device, const std::string& formula, DType dtype,
                                       const std::vector<Column>& inputs, const std::vector<Scalar>& scalars = {}) {
  const std::size_t count = inputs.at(0).size();
  const std::size_t size = size_of(dtype);
  std::vector<std::byte> bytes(count * size);
  std::vector<Buffer> buffers;
  const auto tensor = [&] {
    return Tensor{.data = buffers.emplace_back(device.upload(bytes)), .dtype = dtype, .shape = {std::ssize(inputs[0])}};
  };
  Pointwise operation{.formula = formula, .scalars = scalars};
  for (const Column& input : inputs) {
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t bits = to_bits(dtype, input[i]);
      std::memcpy(&bytes[i * size], &bits, size);
    }
    operation.inputs.push_back(tensor());
  }
  for (std::size_t left = Formula(formula).outputs(); left > 0; --left) operation.outputs.push_back(tensor());
  device.pointwise(operation);

  std::vector<Column> outputs;
  for (const Tensor& output : operation.outputs) {
    device.download(bytes.data(), output.data, bytes.size());
    Column& column = outputs.emplace_back();
    for (std::size_t i = 0; i < count; ++i) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &bytes[i * size], size);
      column.push_back(from_bits(dtype, bits));
    }
  }
  return outputs;
}

/// A column for each term, such as "sin(a)". Compiling takes most of a test's time, so terms share kernels.
inline std::vector<Column> run_terms(const Device& device, const std::vector<std::string>& terms, DType dtype,
                                     const std::vector<Column>& inputs) {
  const std::string parameters = std::string("a, b, c, d, e").substr(0, (3 * inputs.size()) - 2);
  std::vector<Column> outputs;
  for (std::size_t first = 0; first < terms.size(); first += kOutputsPerKernel) {
    std::string formula = "(" + parameters + ") " + terms[first];
    for (std::size_t i = first + 1; i < std::min(first + kOutputsPerKernel, terms.size()); ++i)
      formula += ", " + terms[i];
    for (Column& column : run_formula(device, formula, dtype, inputs)) outputs.push_back(std::move(column));
  }
  return outputs;
}

}  // namespace vktune::test

// A linear layer with a fused bias and ReLU, on whatever kernel is best for it.

#include <algorithm>
#include <exception>
#include <iostream>
#include <vector>
#include <vktune/vktune.hpp>

int main() try {
  constexpr std::int64_t kTokens = 128;
  constexpr std::int64_t kOutputs = 384;
  constexpr std::int64_t kInputs = 256;

  const vktune::Device device(0);
  const vktune::Buffer input = device.upload(std::vector<float>(kTokens * kInputs, 0.5F));
  const vktune::Buffer weights = device.upload(std::vector<float>(kOutputs * kInputs, 0.25F));
  const vktune::Buffer bias = device.upload(std::vector<float>(kOutputs, 10));
  const vktune::Buffer output = device.allocate(sizeof(float) * kTokens * kOutputs);

  const vktune::Gemm layer{.m = kTokens,
                           .n = kOutputs,
                           .k = kInputs,
                           .trans_b = true,
                           .a = input,
                           .b = weights,
                           .c = output,
                           .bias = bias,
                           .activation = vktune::Activation::relu};
  device.gemm(layer);
  const std::vector<float> results = device.download<float>(output);

  const vktune::Selection selection = device.explain(layer);
  std::cout << device.name() << " ran " << selection.config << " (" << to_string(selection.source) << ") and got "
            << results[0] << '\n';
  return std::ranges::all_of(results, [](float value) { return value == 42; }) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

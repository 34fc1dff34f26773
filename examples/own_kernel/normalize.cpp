// Launches a kernel of one's own with its tuned config. Usage: normalize PATH/normalize.json

#include <exception>
#include <iostream>
#include <vector>
#include <vktune/vktune.hpp>

int main(int argc, char** argv) try {
  constexpr std::int64_t kRows = 512;
  constexpr std::int64_t kColumns = 256;

  const vktune::Device device(0);
  device.load_kernel(argc > 1 ? argv[1] : "normalize.json");
  const vktune::Buffer x = device.upload(std::vector<float>(kRows * kColumns, 3));
  const vktune::Buffer y = device.allocate(sizeof(float) * kRows * kColumns);

  const vktune::Launch launch{
      .kernel = "normalize",
      .tensors = {{.data = x, .shape = {kRows, kColumns}}, {.data = y, .shape = {kRows, kColumns}}},
      .values = {{"norm", 2}}};
  device.launch(launch);

  const vktune::Selection selection = device.explain(launch);
  std::cout << "It ran " << selection.config << " (" << to_string(selection.source) << ") and got "
            << device.download<float>(y).back() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

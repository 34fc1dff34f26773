#include "support/number.hpp"
#include "tests/helpers/tensors.hpp"

namespace vktune::test {
namespace {

class Products : public TensorTest {
 protected:
  /// Whole numbers, so that f64 is exact too. `is_aligned` gives the layout that the kernels for bytes need not pack.
  void expect_right(Dice& dice, std::string_view kernel, DType dtype, DType result, bool is_aligned = false) const {
    const std::int64_t batch = dice.between(1, 2);
    const std::int64_t m = dice.between(9, 40);
    const std::int64_t n = is_aligned ? 36 : dice.between(9, 40);
    const std::int64_t k = is_aligned ? 80 : dice.between(1, 150);
    TestTensor left(engine(), is_aligned ? View::dense(dtype, {batch, m, k}) : random_view(dice, dtype, {batch, m, k}));
    TestTensor right(engine(), is_aligned ? View{.dtype = dtype, .shape = {batch, k, n}, .strides = {n * k, 1, k}}
                                          : random_view(dice, dtype, {batch, k, n}));
    const TestTensor output(engine(),
                            is_aligned ? View::dense(result, {batch, m, n}) : random_view(dice, result, {batch, m, n}));
    const auto any_byte = [&](std::size_t) { return Scalar(dice.between(0, 255) - (dtype == DType::u8 ? 0 : 128)); };
    left.fill(any_byte);
    right.fill(any_byte);
    const Product product{.left = left, .right = right, .output = output};
    SearchSpace space(library(), engine()->info(), call_of(product));
    if (rounds() == 1) space.fix({{"TM", 2}, {"TN", 4}, {"FRAGMENTS_M", 2}, {"FRAGMENTS_N", 1}});  // these compile soon
    if (std::ranges::count(space.templates(), &library().find(kernel)) == 0) return;
    const auto config =
        space.find_random(library().find(kernel), Admit::worthwhile, dice.random(), [](const Config&) { return true; });
    if (!config) return;  // the device has matrices, but none of bytes
    run(product, config->text());

    const Values a = left.read();
    const Values b = right.read();
    Values expected;
    for (std::int64_t i = 0; i < batch * m * n; ++i) {
      double sum = 0;
      for (std::int64_t j = 0; j < k; ++j)
        sum += a[static_cast<std::size_t>((i / n * k) + j)] *
               b[static_cast<std::size_t>((((i / n / m * k) + j) * n) + (i % n))];
      expected.push_back(to_double(cast(result, static_cast<std::int64_t>(sum))));
    }
    EXPECT_TRUE(are_close(output.read(), expected)) << space.call().problem->key() << " " << config->text();
  }
};

TEST_F(Products, TilesTakeAnyDtypesAndStrides) {
  Dice dice(1);
  for (std::uint64_t round = 0; round < rounds(); ++round) {
    for (const DType dtype : {DType::f64, DType::i64, DType::i16}) {
      if (!engine()->info().lacks(dtype)) expect_right(dice, "product/tiled", dtype, dtype);
    }
  }
}

TEST_F(Products, BytesKeepTheirSignsInEveryLayout) {
  Dice dice(2);
  for (std::uint64_t round = 0; round < rounds(); ++round) {
    for (const char* kernel : {"product/dots", "product/matrix"}) {
      expect_right(dice, kernel, DType::i8, DType::i32, /*is_aligned=*/true);
      expect_right(dice, kernel, DType::u8, dice.pick({DType::i32, DType::u8}));
    }
  }
}

}  // namespace
}  // namespace vktune::test

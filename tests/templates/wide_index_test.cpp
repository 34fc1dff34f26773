// Tensors whose offsets need 64 bits. On a GPU they pass 2^32 elements; a CPU driver's buffers end at 2^31 bytes.

#include <gtest/gtest.h>

#include <algorithm>

#include "support/arithmetic.hpp"
#include "tests/helpers/tensors.hpp"

namespace vktune::test {
namespace {

class WideIndex : public TensorTest {
 protected:
  bool is_large() const { return engine()->info().max_buffer_bytes > 16 * kGiB; }
  std::int64_t pitch() const { return is_large() ? (std::int64_t{1} << 31) + 48 : (std::int64_t{1} << 29) + 48; }

  Values download(const Buffer& buffer, std::int64_t first, std::size_t count) const {
    std::vector<std::uint8_t> bytes(count);
    engine()->download(bytes.data(), buffer.subspan(static_cast<std::uint64_t>(first)), count);
    return {bytes.begin(), bytes.end()};
  }
};

TEST_F(WideIndex, RowsFarApart) {
  const Buffer buffer = engine()->allocate(static_cast<std::uint64_t>((2 * pitch()) + 64));
  for (std::int64_t row = 0; row < 3; ++row)
    engine()->fill(buffer.subspan(static_cast<std::uint64_t>(row * pitch()), 16), 0);
  const Tensor far{.data = buffer, .dtype = DType::u8, .shape = {3, 3}, .strides = {pitch(), 2}, .offset = 1};
  const TestTensor values = make(DType::u8, {3, 3}, {1, 2, 3, 4, 9, 6, 7, 8, 5});
  const Pointwise copy{.formula = "copy", .inputs = {values}, .outputs = {far}};
  ASSERT_EQ(std::ranges::count(call_of(copy).variables, Variables::value_type("WIDE", 1)), 1);
  run(copy);
  EXPECT_TRUE(are_close(download(buffer, 2 * pitch(), 8), {0, 7, 0, 8, 0, 5, 0, 0}));

  const TestTensor results = make(DType::i64, {3});
  run(Reduction{.input = far, .axes = {0}, .output = results});
  EXPECT_TRUE(are_close(results.read(), {12, 19, 14}));
  run(Reduction{.kind = "argmax", .input = far, .axes = {1}, .output = results}, "reduce/rows:LANES=2,ITEMS=1,SPLIT=2");
  EXPECT_TRUE(are_close(results.read(), {2, 1, 1}));
  run(Scan{.input = far, .axis = 0, .output = far});
  EXPECT_TRUE(are_close(download(buffer, 2 * pitch(), 8), {0, 12, 0, 19, 0, 14, 0, 0}));

  const TestTensor transposed = make(DType::u8, {2, 3});
  const Tensor columns{.data = buffer, .dtype = DType::u8, .shape = {2, 3}, .strides = {1, pitch()}, .offset = 2};
  run(Pointwise{.formula = "copy", .inputs = {columns}, .outputs = {transposed}}, "pointwise/tiled");
  EXPECT_TRUE(are_close(transposed.read(), {0, 0, 0, 2, 11, 19}));
}

TEST_F(WideIndex, ARowOfMoreThanFourBillion) {
  if (!is_large()) GTEST_SKIP() << engine()->info().identity.name << " has no buffer that large";
  constexpr std::int64_t kRowLength = (std::int64_t{1} << 32) + 1001;
  const Buffer buffer = engine()->allocate(kRowLength);
  const Tensor all{.data = buffer, .dtype = DType::u8, .shape = {kRowLength}};
  run(Pointwise{.formula = "fill", .outputs = {all}, .scalars = {std::int64_t{1}}});
  const Tensor two{.data = buffer, .dtype = DType::u8, .shape = {2}, .strides = {7}, .offset = kRowLength - 8};
  run(Pointwise{.formula = "add", .inputs = {two, two}, .outputs = {two}});
  const TestTensor result = make(DType::i64, {});
  run(Reduction{.input = all, .output = result});
  EXPECT_TRUE(are_close(result.read(), {kRowLength + 2}));
  run(Reduction{.kind = "argmax", .input = all, .output = result});
  EXPECT_TRUE(are_close(result.read(), {kRowLength - 8}));
}

}  // namespace
}  // namespace vktune::test

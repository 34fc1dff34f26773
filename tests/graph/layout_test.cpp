#include "graph/layout.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/helpers/dice.hpp"

namespace vktune::test {
namespace {

using graph::Layout;

std::int64_t position(const Layout& layout, std::int64_t index) {
  std::int64_t result = layout.offset;
  for (const auto& [size, stride] : layout.modes) result += std::exchange(index, index / size) % size * stride;
  return result;
}

/// Its positions lie from 0 up to `limit`.
Layout random_layout(Dice& dice, std::int64_t limit) {
  while (true) {
    Sizes shape;
    Sizes strides;
    for (std::int64_t rank = dice.between(0, 3); rank > 0; --rank) {
      shape.push_back(dice.pick({1, 2, 3, 4, 6, 12}));
      strides.push_back(dice.pick({0, 1, 1, 2, 3, 4, 5, 6, 12, 24, -1, -4}));
    }
    Layout layout = Layout::of(shape, strides, dice.one_in(2) ? 0 : dice.between(0, limit - 1));
    bool is_inside = true;
    for (std::int64_t i = 0; i < layout.count(); ++i)
      is_inside = is_inside && position(layout, i) >= 0 && position(layout, i) < limit;
    if (is_inside) return layout;
  }
}

TEST(Layouts, ComposeExactlyOrNotAtAll) {
  Dice dice(1);
  int composed = 0;
  int refused = 0;
  for (int round = 0; round < 20000; ++round) {
    const Layout outer = random_layout(dice, 1000);
    const Layout inner = random_layout(dice, outer.count());
    ASSERT_EQ(outer.after(Layout::identity(outer.count())), outer);
    const std::optional<Layout> both = outer.after(inner);
    ++(both ? composed : refused);
    if (!both) continue;
    ASSERT_EQ(both->count(), inner.count());
    for (std::int64_t i = 0; i < inner.count(); ++i) ASSERT_EQ(position(*both, i), position(outer, position(inner, i)));
  }
  EXPECT_GT(refused, 100);
  EXPECT_GT(composed, 5 * refused);
}

TEST(Layouts, OnlyAPermutationHasAnInverse) {
  const Layout permuted = Layout::of({2, 3, 4}, {3, 1, 6});
  EXPECT_EQ(permuted.after(permuted.inverse().value_or(Layout())), Layout::identity(24));
  EXPECT_FALSE(Layout::of({2, 3}, {4, 1}).inverse());
  EXPECT_FALSE(Layout::of({2, 3}, {0, 1}).inverse());
  EXPECT_FALSE(Layout::of({6}, {1}, 1).inverse());
}

TEST(Layouts, ShareAShapeOnlyIfTheirModesNest) {
  const Layout rows = Layout::of({6, 4}, {0, 1});
  EXPECT_EQ(graph::common_shape(std::array{rows, Layout::of({2, 12}, {1, 0})}), (Sizes{2, 3, 4}));
  EXPECT_FALSE(graph::common_shape(std::array{rows, Layout::of({4, 6}, {0, 1})}));
  EXPECT_EQ(rows.strides_on({2, 3, 4}), (Sizes{0, 0, 1}));
  EXPECT_FALSE(rows.strides_on({24}));
}

}  // namespace
}  // namespace vktune::test

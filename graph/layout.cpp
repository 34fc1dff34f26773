#include "graph/layout.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace vktune::graph {
namespace {

void append(Layout& layout, Layout::Mode mode) {
  if (mode.size == 1) return;
  if (!layout.modes.empty() && layout.modes.back().size * layout.modes.back().stride == mode.stride) {
    layout.modes.back().size *= mode.size;
  } else {
    layout.modes.push_back(mode);
  }
}

Sizes digits_of(const Layout& layout, std::int64_t index) {
  Sizes digits;
  for (const Layout::Mode& mode : layout.modes) digits.push_back(std::exchange(index, index / mode.size) % mode.size);
  return digits;
}

std::int64_t distance_of(const Layout& layout, const Sizes& digits) {
  std::int64_t distance = 0;
  for (std::size_t i = 0; i < digits.size(); ++i) distance += digits[i] * layout.modes[i].stride;
  return distance;
}

/// How many of `count` steps to take as one mode: fewer if they go round one digit a whole number of times.
std::int64_t steps_before_carry(const Layout& layout, const Sizes& step, std::int64_t count) {
  if (std::ranges::count(step, 0) + 1 != std::ssize(step)) return count;
  const auto digit = static_cast<std::size_t>(std::ranges::max_element(step) - step.begin());
  const std::int64_t size = layout.modes[digit].size;
  return size % step[digit] == 0 && count % (size / step[digit]) == 0 ? size / step[digit] : count;
}

}  // namespace

Layout Layout::of(const Sizes& shape, const Sizes& strides, std::int64_t offset) {
  Layout layout{.offset = offset};
  for (std::size_t i = shape.size(); i-- > 0;) append(layout, {.size = shape[i], .stride = strides[i]});
  return layout;
}

std::int64_t Layout::count() const {
  return std::accumulate(modes.begin(), modes.end(), std::int64_t{1},
                         [](std::int64_t product, const Mode& mode) { return product * mode.size; });
}

bool Layout::repeats() const {
  return std::ranges::count(modes, 0, &Mode::stride) > 0;
}

std::optional<Layout> Layout::inverse() const {
  std::vector<std::pair<std::int64_t, Mode>> by_stride;
  std::int64_t weight = 1;
  for (const Mode& mode : modes)
    by_stride.emplace_back(mode.stride, Mode{.size = mode.size, .stride = std::exchange(weight, weight * mode.size)});
  std::ranges::sort(by_stride);
  Layout result;
  for (const auto& [stride, mode] : by_stride) {
    if (stride != result.count()) return std::nullopt;
    append(result, mode);
  }
  return offset == 0 ? std::optional(result) : std::nullopt;
}

/// The composition has strides if no digit of the inner position ever carries into the next.
std::optional<Layout> Layout::after(const Layout& inner) const {
  Sizes lowest = digits_of(*this, inner.offset);
  Sizes highest = lowest;
  Layout result{.offset = offset + distance_of(*this, lowest)};
  for (Mode rest : inner.modes) {
    while (rest.size > 1) {
      const std::int64_t sign = rest.stride < 0 ? -1 : 1;
      const Sizes step = digits_of(*this, sign * rest.stride);
      const std::int64_t size = steps_before_carry(*this, step, rest.size);
      for (std::size_t i = 0; i < step.size(); ++i) (sign < 0 ? lowest : highest)[i] += sign * (size - 1) * step[i];
      append(result, {.size = size, .stride = sign * distance_of(*this, step)});
      rest = {.size = rest.size / size, .stride = rest.stride * size};
    }
  }
  for (std::size_t i = 0; i < modes.size(); ++i) {
    if (lowest[i] < 0 || highest[i] >= modes[i].size) return std::nullopt;
  }
  return result;
}

std::optional<Sizes> Layout::strides_on(const Sizes& shape) const {
  Sizes strides = dense_strides(shape);
  auto next = modes.begin();
  Mode rest;
  for (std::size_t i = shape.size(); i-- > 0;) {
    if (shape[i] == 1) continue;
    if (rest.size == 1) rest = *next++;
    if (rest.size % shape[i] != 0) return std::nullopt;
    strides[i] = rest.stride;
    rest = {.size = rest.size / shape[i], .stride = rest.stride * shape[i]};
  }
  return strides;
}

std::optional<Sizes> common_shape(std::span<const Layout> layouts) {
  std::set<std::int64_t> ends;
  for (const Layout& layout : layouts) {
    std::int64_t end = 1;
    for (const Layout::Mode& mode : layout.modes) ends.insert(end *= mode.size);
  }
  Sizes shape;
  std::int64_t previous = 1;
  for (const std::int64_t end : ends) {
    if (end % previous != 0) return std::nullopt;
    shape.insert(shape.begin(), end / std::exchange(previous, end));
  }
  return shape;
}

}  // namespace vktune::graph

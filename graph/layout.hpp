#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "generator/view.hpp"

namespace vktune::graph {

/// Maps an index from 0 to a position. It knows no shape, so a reshape leaves it as it is.
struct Layout {
  struct Mode {
    std::int64_t size = 1;
    std::int64_t stride = 0;

    auto operator<=>(const Mode&) const = default;
  };

  std::vector<Mode> modes{};  // the index's digits, from the lowest. None has size 1, and no neighbours could be one.
  std::int64_t offset = 0;

  /// For an index that counts through the shape in row-major order.
  static Layout of(const Sizes& shape, const Sizes& strides, std::int64_t offset = 0);
  static Layout of(const View& view) { return of(view.shape, view.strides); }
  static Layout identity(std::int64_t count) { return of({count}, {1}); }

  std::int64_t count() const;
  bool is_run() const { return modes.empty() || (modes.size() == 1 && modes[0].stride == 1); }
  bool is_identity() const { return is_run() && offset == 0; }

  /// Whether it stays on one position along some mode.
  bool repeats() const;

  /// Nothing unless it visits each position from 0 to `count()` once.
  std::optional<Layout> inverse() const;

  /// This map of the positions that `inner` gives. Nothing where no strides can say that.
  std::optional<Layout> after(const Layout& inner) const;

  /// Nothing if a dimension of the shape spans two modes.
  std::optional<Sizes> strides_on(const Sizes& shape) const;

  auto operator<=>(const Layout&) const = default;
};

/// The coarsest shape on which all have strides, if there is one. They have one count.
std::optional<Sizes> common_shape(std::span<const Layout> layouts);

}  // namespace vktune::graph

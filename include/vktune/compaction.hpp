#pragma once

#include <cstdint>
#include <optional>

#include "vktune/device.hpp"

namespace vktune {

// `Device::run` queues these. See docs/compaction.md.

/// Which elements of a mask are marked, in row-major order. A NaN is not zero, and differs from everything.
enum class Marks : std::uint8_t {
  nonzero,
  run_starts,  ///< the first, and each that differs from the one before it
};

inline constexpr std::int64_t kTallySize = 4097;

/// Counts the marks of a mask of any dtype.
struct MaskTally {
  Tensor mask{};
  Marks marks = Marks::nonzero;
  Tensor output{};  ///< i64 [kTallySize]. Its first element is the count, and the rest is for the two operations below.
};

/// Lists what is marked. Marks that a list has no room for are dropped.
struct Compaction {
  Tensor mask{};
  Marks marks = Marks::nonzero;
  std::optional<Tensor> tally{};        ///< of this mask, so that it is not counted again
  std::optional<Tensor> input{};        ///< with the mask's shape
  std::optional<Tensor> output{};       ///< a vector of the marked elements of `input`, and then zeros
  std::optional<Tensor> coordinates{};  ///< i32 or i64 [any, the mask's rank]: those of the marks, and then `filler`
  std::int64_t filler = -1;
  std::optional<Tensor> ranks{};  ///< i32 or i64, with the mask's shape: the number of the latest mark, from 0
};

/// Copies `input` to `output`, but puts the elements of `source`, one after another, where the mask is not zero.
struct Expansion {
  Tensor mask{};
  std::optional<Tensor> tally{};  ///< of this mask, so that it is not counted again
  Tensor input{};                 ///< with the mask's shape
  Tensor source{};                ///< a vector. Once it runs out, marks change nothing.
  Tensor output{};                ///< it may be `input`
  bool adds = false;              ///< whether the source is added to the input
};

extern template struct detail::Entry<MaskTally>;
extern template struct detail::Entry<Compaction>;
extern template struct detail::Entry<Expansion>;

}  // namespace vktune

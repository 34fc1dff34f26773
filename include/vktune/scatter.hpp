#pragma once

// Reductions of the values that go to one place. All give the same bits every time. See docs/indexing.md.

#include <cstdint>
#include <optional>
#include <string>

#include "vktune/device.hpp"

namespace vktune {

/// A NaN wins a minimum or a maximum, and a mean of integers is rounded down. `first_maximum` is for segments: it keeps
/// the first value until a later one is larger, so a NaN wins only if it comes first.
enum class Reducing : std::uint8_t { sum, product, minimum, maximum, mean, first_maximum };

/// Sets each element of the lookup's table to the reduction of its values. One that has none is the base's, or else 0.
struct ScatterReduction {
  Lookup lookup{};
  Reducing kind = Reducing::sum;
  std::optional<Tensor> base{};  ///< like the table, and may be the table itself
  bool includes_base = true;     ///< whether the base's element counts as one of the values
  std::int64_t padding = -1;     ///< values with this position are left out; it needs exactly one tensor of positions
};

/// Reduces runs of consecutive entries. An entry is a row of the input or, with `rows`, the row that it names there.
/// A bad offset or row is reported as a `Lookup` reports it.
struct SegmentReduction {
  Tensor input{};  ///< [rows, columns...], or [batch, rows, columns...] if the offsets have two axes

  /// i32 or i64, [segments + 1] or [batch, segments + 1], in ascending order. If the last is left out, the last segment
  /// ends with the entries. Without offsets, each segment has the entries over the segments, rounded up.
  std::optional<Tensor> offsets{};
  std::optional<Tensor> rows{};     ///< i32 or i64 [entries]; there is then no batch, and the first offset must be 0
  std::optional<Tensor> weights{};  ///< [entries], like the input: a factor for each entry, if there is no batch
  std::int64_t padding = -1;        ///< entries whose `rows` is this are left out
  Reducing kind = Reducing::sum;
  Scalar initial = 0.0;            ///< the result of an empty segment
  bool includes_initial = false;   ///< whether the others start from it too; it does not count towards a mean
  Tensor output{};                 ///< like the input, with segments for its rows
  std::optional<Tensor> counts{};  ///< i32 or i64 [segments] or [batch, segments]: the entries that were not left out

  /// For `first_maximum`, i32 or i64 in the output's shape: the row that each result came from, or 0 if there is none.
  std::optional<Tensor> winners{};
  std::string label = "segment_reduce";  ///< opens the message of an `IndexError`
};

/// Gives each entry the number of offsets at or before it, less one. That is its segment, if it is in one.
struct SegmentOwners {
  Tensor offsets{};  ///< as above
  Tensor output{};   ///< i32 or i64, [entries] or [batch, entries]
};

/// The gradient of a sum of segments with `rows`, as an embedding bag is. Entries that are in no segment are left out.
struct BagGradient {
  Tensor grad_output{};  ///< [segments, columns]
  Tensor rows{};
  Tensor owners{};  ///< from `SegmentOwners`
  std::optional<Tensor> weights{};
  std::int64_t padding = -1;
  bool divides_by_count = false;  ///< whether a row's gradient is divided by the number of its entries
  Tensor grad_input{};            ///< [rows, columns]; it may be f16 or bf16 where `grad_output` is f32
  std::string label = "embedding_bag";
};

/// The gradient of its weights.
struct BagWeightGradient {
  Tensor grad_output{};
  Tensor input{};
  Tensor rows{};
  Tensor owners{};
  std::int64_t padding = -1;
  Tensor grad_weights{};
};

extern template struct detail::Entry<ScatterReduction>;
extern template struct detail::Entry<SegmentReduction>;
extern template struct detail::Entry<SegmentOwners>;
extern template struct detail::Entry<BagGradient>;
extern template struct detail::Entry<BagWeightGradient>;

}  // namespace vktune

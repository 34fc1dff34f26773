#pragma once

#include "ops/index/folding.hpp"
#include "ops/index/lookup.hpp"

namespace vktune {

/// The tensors of a `SegmentLayout`, whose shapes the caller has checked.
struct Segments {
  Tensor values{};
  Tensor table{};
  std::optional<Tensor> base{};
  std::optional<Tensor> offsets{};
  std::optional<Tensor> order{};
  std::optional<Tensor> targets{};
  std::optional<Tensor> rows{};
  std::optional<Tensor> weights{};
  std::size_t column_rank = 1;
  Folding folding{};
};

void add_segments(Submission& submission, const Segments& segments);

/// Whether sorted entries are best reduced with a segment for each place, which writes the whole table. Otherwise each
/// run has one, and the table must be its own base. `row` is the length of a row that must be written in any case, or
/// 0.
bool visits_every_place(std::int64_t places, std::int64_t entries, std::int64_t row);

/// Sorts entries by their dense `places`, and reduces each run into that row of the table. An entry whose place is
/// `place_count` is left out. It sets the offsets, the order and the targets itself.
void add_sorted_segments(Submission& submission, const Tensor& places, std::int64_t place_count, Segments& segments);

/// How templates/segment/bounds.comp reads a sorted vector, or a batch of them.
enum class Bounds : std::uint8_t { owners, places, runs };
void add_bounds(Submission& submission, Bounds bounds, const Tensor& sorted, const Tensor& target);

void register_bags(Registry& registry);
void register_segment_tests(Registry& registry);

}  // namespace vktune

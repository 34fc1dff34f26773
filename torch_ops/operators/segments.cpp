// Reductions of consecutive runs along one axis.

#include <ATen/native/ReductionType.h>
#include <ATen/ops/cat.h>

#include <limits>

#include "torch_ops/operators/layers.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using at::native::ReductionType;

constexpr const char* kSegmentLabel = "segment_reduce";

/// It works on [outer, position, inner]. Its tables have a row for each segment, between two rows for the elements that
/// come before the first and after the last.
class Segments {
 public:
  Segments(const Tensor& data, const Tensor& lengths, const Tensor& offsets, std::int64_t given_axis)
      : output_shape_(data.sizes()), type_(working_type(data)) {
    TORCH_CHECK(lengths.defined() || offsets.defined(), "segment_reduce(): Either lengths or offsets must be defined.");
    const Tensor& given = offsets.defined() ? offsets : lengths;
    const char* const name = offsets.defined() ? "offsets" : "lengths";
    const std::int64_t axis = c10::maybe_wrap_dim(given_axis, data.dim());
    TORCH_CHECK(axis == given.dim() - 1 && axis < data.dim(),
                "segment_reduce(): Expected axis to be the last dimension of ", name, " but got ", axis, ".");
    const auto leading = static_cast<std::size_t>(axis);
    TORCH_CHECK(given.sizes().slice(0, leading) == data.sizes().slice(0, leading), "segment_reduce(): Expected ", name,
                " to match data before the axis, but got ", given.sizes(), " and ", data.sizes());
    require_floats(kSegmentLabel, data);
    TORCH_CHECK_NOT_IMPLEMENTED(given.scalar_type() == at::kLong || given.scalar_type() == at::kInt,
                                "\"segment_reduce\" not implemented for '", given.scalar_type(), "'");
    shape_ = {c10::multiply_integers(data.sizes().slice(0, leading)), data.size(axis),
              c10::multiply_integers(data.sizes().slice(leading + 1))};

    Tensor boundaries = given.reshape({shape_[0], given.size(-1)});
    if (!offsets.defined()) boundaries = at::cat({fresh({shape_[0], 1}, at::kLong).zero_(), boundaries.cumsum(1)}, 1);
    TORCH_CHECK(boundaries.size(1) > 0, "segment_reduce(): Expected at least one offset");
    output_shape_[leading] = boundaries.size(1) - 1;
    lengths_ = boundaries.slice(1, 1).sub(boundaries.slice(1, 0, -1)).unsqueeze(2);
    rows_ = count_boundaries(kSegmentLabel, boundaries, shape_[1]).unsqueeze(2);
  }

  IntArrayRef output_shape() const { return output_shape_; }
  const Tensor& lengths() const { return lengths_; }

  Tensor by_element(const Tensor& data) const { return data.reshape(shape_).to(type_); }
  Tensor by_segment(const Tensor& output) const { return output.reshape({shape_[0], count(), shape_[2]}).to(type_); }

  /// `kind` is one of scatter_reduce.
  Tensor reduce(const Tensor& elements, std::string_view kind, const Scalar& initial) const {
    return table_of(initial).scatter_reduce_(1, rows_.expand(shape_), elements, kind).narrow(1, 1, count());
  }

  /// Gives each element its segment's value, or 0 if it is in none.
  Tensor spread(const Tensor& values) const {
    const Tensor table = table_of(0);
    table.narrow(1, 1, count()).copy_(values);
    return gathered_along(kSegmentLabel, table, 1, rows_, shape_);
  }

  /// For each element, how many of its segment are marked.
  Tensor count_marked(const Tensor& is_marked) const { return spread(reduce(is_marked.to(type_), "sum", 0)); }

  Tensor is_outside() const { return computed("(row, count) row == 0 || row > count", {rows_, count()}, at::kBool); }

 private:
  std::int64_t count() const { return lengths_.size(1); }
  Tensor table_of(const Scalar& value) const { return fresh({shape_[0], count() + 2, shape_[2]}, type_).fill_(value); }

  at::DimVector output_shape_;
  at::ScalarType type_;
  at::DimVector shape_;
  Tensor lengths_;  // [outer, segment, 1]
  Tensor rows_;     // [outer, position, 1]
};

/// The kind for scatter_reduce, and the value of an empty segment.
std::pair<std::string_view, double> segment_combination(ReductionType reduction) {
  constexpr double kInfinite = std::numeric_limits<double>::infinity();
  if (reduction == ReductionType::MAX) return {"amax", -kInfinite};
  if (reduction == ReductionType::MIN) return {"amin", kInfinite};
  if (reduction == ReductionType::PROD) return {"prod", 1};
  return {"sum", 0};
}

Tensor reduce_segments(const Tensor& data, std::string_view name, const Tensor& lengths, const Tensor& indices,
                       const Tensor& offsets, std::int64_t axis, bool is_unsafe, const std::optional<Scalar>& initial) {
  TORCH_CHECK(!indices.defined(), "segment_reduce(): indices based reduction is not supported yet.");
  const ReductionType reduction = at::native::get_reduction_enum(name);
  if (!is_unsafe && !offsets.defined() && lengths.defined() &&
      lengths.dim() == c10::maybe_wrap_dim(axis, data.dim()) + 1) {
    TORCH_CHECK(lengths.ge(0).all().item().toBool(), "lengths contains negative value!");
    TORCH_CHECK(lengths.sum(-1).eq(data.size(axis)).all().item().toBool(),
                "segment_reduce(): Expected all rows of lengths along axis to sum to data.size(lengths.dim()-1) when "
                "!unsafe.");
  }
  const Segments segments(data, lengths, offsets, axis);
  const auto [kind, neutral] = segment_combination(reduction);
  const Tensor results = segments.reduce(segments.by_element(data), kind, initial.value_or(neutral));
  if (reduction == ReductionType::MEAN) results.div_(segments.lengths().clamp_min(initial ? 1 : 0));
  Tensor output = fresh(segments.output_shape(), data.scalar_type());
  output.view(results.sizes()).copy_(results);
  return output;
}

/// The product of the others in each element's segment. It cannot come from a quotient where the element is 0 or NaN.
Tensor segment_product_slopes(const Segments& segments, const Tensor& values, const Scalar& initial) {
  const Tensor ordinary = computed("(value) value == 0 || isnan(value) ? 1 : value", {values});
  return computed(
      "(value, ordinary, product, zeros, nans)"
      "nans > isnan(value) ? nan : zeros > (value == 0) ? 0 * product : product / ordinary",
      {values, ordinary, segments.spread(segments.reduce(ordinary, "prod", initial)),
       segments.count_marked(values.eq(0)), segments.count_marked(values.isnan())});
}

Tensor reduce_segments_backward(const Tensor& grad, const Tensor& output, const Tensor& data, std::string_view name,
                                const Tensor& lengths, const Tensor& offsets, std::int64_t axis,
                                const std::optional<Scalar>& initial) {
  const ReductionType reduction = at::native::get_reduction_enum(name);
  const Segments segments(data, lengths, offsets, axis);
  const Tensor given = segments.by_segment(grad);
  const Tensor grads = segments.spread(reduction == ReductionType::MEAN ? given.div(segments.lengths()) : given);
  if (reduction == ReductionType::PROD) {
    grads.mul_(segment_product_slopes(segments, segments.by_element(data), initial.value_or(1)))
        .masked_fill_(segments.is_outside(), 0);
  }
  if (reduction == ReductionType::MAX || reduction == ReductionType::MIN) {
    const Tensor is_extreme =
        computed("(value, extreme) isnan(value) || value == extreme",
                 {segments.by_element(data), segments.spread(segments.by_segment(output))}, at::kBool);
    // PyTorch shares only a positive gradient among ties.
    compute("(grad, is_extreme, ties) !is_extreme ? 0 : grad > 0 ? grad / ties : grad",
            {grads, is_extreme, segments.count_marked(is_extreme)}, grads);
  }
  return grads.view(data.sizes()).to(data.scalar_type());
}

const AtStart kSegments([] {
  add("segment_reduce", reduce_segments);
  add("_segment_reduce_backward", reduce_segments_backward);
});

}  // namespace
}  // namespace vk_torch

// Reductions of consecutive runs along one axis.

#include <ATen/native/ReductionType.h>
#include <ATen/ops/cumsum.h>

#include <limits>
#include <utility>

#include "torch_ops/operators/scattering.hpp"
#include "torch_ops/registry.hpp"

namespace vk_torch {
namespace {

using at::native::ReductionType;

constexpr const char* kSegmentLabel = "segment_reduce";

/// It works on [outer, position, inner].
class Segments {
 public:
  Segments(const Tensor& data, const Tensor& lengths, const Tensor& offsets, std::int64_t given_axis)
      : output_shape_(data.sizes()) {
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

    offsets_ = given.reshape({shape_[0], given.size(-1)});
    if (!offsets.defined()) {
      const Tensor each = std::exchange(offsets_, fresh({shape_[0], given.size(-1) + 1}, at::kLong).zero_());
      Tensor ends = offsets_.slice(1, 1);
      at::cumsum_out(ends, each, 1);
    }
    TORCH_CHECK(offsets_.size(1) > 0, "segment_reduce(): Expected at least one offset");
    output_shape_[leading] = count();
  }

  IntArrayRef output_shape() const { return output_shape_; }
  Tensor lengths() const { return offsets_.slice(1, 1).sub(offsets_.slice(1, 0, -1)).unsqueeze(2); }

  Tensor by_element(const Tensor& data) const { return data.reshape(shape_); }
  Tensor by_segment(const Tensor& output) const { return output.reshape({shape_[0], count(), shape_[2]}); }

  /// Without an initial value, an empty segment gets the kind's neutral one.
  void reduce(const Tensor& elements, Reducing kind, const std::optional<Scalar>& initial, const Tensor& output) const {
    gpu().device.run(vktune::SegmentReduction{.input = view(elements),
                                              .offsets = view(offsets_),
                                              .kind = kind,
                                              .initial = initial ? initial->toDouble() : neutral_of(kind),
                                              .includes_initial = initial.has_value(),
                                              .output = view(output),
                                              .label = kSegmentLabel});
  }

  /// Gives each element its segment's value, or 0 if it is in none.
  Tensor spread(const Tensor& table) {
    Tensor elements = fresh(shape_, table.scalar_type());
    vktune::Lookup lookup = lookup_along(kSegmentLabel, table, 1, owners(), elements);
    lookup.skips = true;
    gpu().device.gather(lookup);
    return elements;
  }

  /// Gives each element the reduction of its segment.
  Tensor spread_reduced(const Tensor& elements, Reducing kind, const std::optional<Scalar>& initial = std::nullopt) {
    const Tensor results = fresh({shape_[0], count(), shape_[2]}, elements.scalar_type());
    reduce(elements, kind, initial, results);
    return spread(results);
  }

  /// For each element, how many of its segment are marked.
  Tensor count_marked(const Tensor& is_marked) { return spread_reduced(is_marked.to(at::kInt), Reducing::sum); }

  Tensor is_outside() { return computed("(owner, count) owner < 0 || owner >= count", {owners(), count()}, at::kBool); }

 private:
  static double neutral_of(Reducing kind) {
    constexpr double kInfinite = std::numeric_limits<double>::infinity();
    if (kind == Reducing::minimum || kind == Reducing::maximum)
      return kind == Reducing::minimum ? kInfinite : -kInfinite;
    if (kind == Reducing::mean) return std::numeric_limits<double>::quiet_NaN();
    return kind == Reducing::product ? 1 : 0;
  }

  std::int64_t count() const { return offsets_.size(1) - 1; }

  /// [outer, position, 1]
  const Tensor& owners() {
    if (owners_.defined()) return owners_;
    const Tensor found =
        fresh({shape_[0], shape_[1]}, count() < std::numeric_limits<int>::max() ? at::kInt : at::kLong);
    gpu().device.run(vktune::SegmentOwners{.offsets = view(offsets_), .output = view(found)});
    return owners_ = found.unsqueeze(2);
  }

  at::DimVector output_shape_;
  at::DimVector shape_;
  Tensor offsets_;  // [outer, segment + 1]
  Tensor owners_;
};

Reducing reducing_of_segments(ReductionType reduction) {
  if (reduction == ReductionType::MAX) return Reducing::maximum;
  if (reduction == ReductionType::MIN) return Reducing::minimum;
  if (reduction == ReductionType::PROD) return Reducing::product;
  return reduction == ReductionType::MEAN ? Reducing::mean : Reducing::sum;
}

/// It waits for the device, but only once unless it throws.
void check_lengths(const Tensor& lengths, std::int64_t total) {
  const Tensor is_negative = lengths.lt(0).any(-1);
  const Tensor is_bad = computed("(sum, is_negative, total) is_negative || sum != total",
                                 {lengths.sum(-1), is_negative, total}, at::kBool);
  if (!(is_bad.dim() == 0 ? is_bad : is_bad.any()).item().toBool()) return;
  TORCH_CHECK(!is_negative.any().item().toBool(), "lengths contains negative value!");
  TORCH_CHECK(false,
              "segment_reduce(): Expected all rows of lengths along axis to sum to data.size(lengths.dim()-1) when "
              "!unsafe.");
}

Tensor reduce_segments(const Tensor& data, std::string_view name, const Tensor& lengths, const Tensor& indices,
                       const Tensor& offsets, std::int64_t axis, bool is_unsafe, const std::optional<Scalar>& initial) {
  TORCH_CHECK(!indices.defined(), "segment_reduce(): indices based reduction is not supported yet.");
  const ReductionType reduction = at::native::get_reduction_enum(name);
  if (!is_unsafe && !offsets.defined() && lengths.defined() &&
      lengths.dim() == c10::maybe_wrap_dim(axis, data.dim()) + 1)
    check_lengths(lengths, data.size(axis));
  const Segments segments(data, lengths, offsets, axis);
  Tensor output = fresh(segments.output_shape(), data.scalar_type());
  segments.reduce(segments.by_element(data), reducing_of_segments(reduction), initial, segments.by_segment(output));
  return output;
}

/// The product of the others in each element's segment. It cannot come from a quotient where the element is 0 or NaN.
Tensor segment_product_slopes(Segments& segments, const Tensor& values, const Scalar& initial) {
  const Tensor ordinary = computed("(value) value == 0 || isnan(value) ? 1 : value", {values});
  return computed(
      "(value, ordinary, product, zeros, nans)"
      "nans > isnan(value) ? nan : zeros > (value == 0) ? 0 * product : product / ordinary",
      {values, ordinary, segments.spread_reduced(ordinary, Reducing::product, initial),
       segments.count_marked(values.eq(0)), segments.count_marked(values.isnan())});
}

/// The gradient of a minimum or a maximum. PyTorch shares only a positive one among ties.
Tensor share_among_extremes(Segments& segments, const Tensor& grads, const Tensor& values, const Tensor& extremes) {
  const Tensor is_extreme =
      computed("(value, extreme) isnan(value) || value == extreme", {values, segments.spread(extremes)}, at::kInt);
  const Tensor ties = fresh(grads.sizes(), at::kInt);
  segments.reduce(is_extreme, Reducing::sum, std::nullopt, ties);
  Tensor shares = segments.spread(computed("(grad, ties) grad > 0 ? grad / ties : grad", {grads, ties}));
  compute("(share, is_extreme) is_extreme ? share : 0", {shares, is_extreme}, shares);
  return shares;
}

Tensor reduce_segments_backward(const Tensor& grad, const Tensor& output, const Tensor& data, std::string_view name,
                                const Tensor& lengths, const Tensor& offsets, std::int64_t axis,
                                const std::optional<Scalar>& initial) {
  const ReductionType reduction = at::native::get_reduction_enum(name);
  Segments segments(data, lengths, offsets, axis);
  const Tensor given = segments.by_segment(grad);
  Tensor grads;
  if (reduction == ReductionType::MAX || reduction == ReductionType::MIN) {
    grads = share_among_extremes(segments, given, segments.by_element(data), segments.by_segment(output));
  } else {
    const bool is_mean = reduction == ReductionType::MEAN;
    grads = segments.spread(is_mean ? computed("(grad, length) grad / length", {given, segments.lengths()}) : given);
  }
  if (reduction == ReductionType::PROD) {
    grads.mul_(segment_product_slopes(segments, in_working_type(segments.by_element(data)), initial.value_or(1)))
        .masked_fill_(segments.is_outside(), 0);
  }
  return grads.view(data.sizes()).to(data.scalar_type());
}

const AtStart kSegments([] {
  add("segment_reduce", reduce_segments);
  add("_segment_reduce_backward", reduce_segments_backward);
});

}  // namespace
}  // namespace vk_torch

// Pooling the bins of regions, and its gradient.

#include "ops/index/lookup.hpp"
#include "ops/region/region_call.hpp"

namespace vktune {
namespace {

void describe_regions(Description& description, const RegionPool& pool) {
  description.option("pooling", pool.pooling, kBinPoolingNames);
  description.option("samples", pool.samples);
  description.option("is_aligned", pool.is_aligned);
  description.option("is_position_sensitive", pool.is_position_sensitive);
  description.option("ends_are_sizes", pool.regions.ends_are_sizes);
  description.argument("scale", pool.regions.scale);
  description.depends_on(pool.regions.scale);
  description.reads({"images"}, pool.regions.images);
  description.reads({"starts"}, pool.regions.starts);
  description.reads({"ends"}, pool.regions.ends);
}

Call placed_region_call(Placement& placement, const RegionPool& pool, RegionPass pass) {
  const Placed& image = placement.at("image");
  const Placed& values = placement.at("values");
  const Sizes& sizes = image.view.shape;
  const Sizes& pooled = values.view.shape;
  if (sizes.size() != 4 || pooled.size() != 4) {
    fail<InputError>("{} is {} and {} is {}, but both must have four axes", image.slot.label(), describe(sizes),
                     values.slot.label(), describe(pooled));
  }
  const auto& [images, starts, ends, ends_are_sizes, scale] = pool.regions;
  require_alike_floats({image.slot.tensor, values.slot.tensor, &images, &starts, &ends});
  const RegionShape shape{.pass = pass,
                          .pooling = pool.pooling,
                          .batch = sizes[0],
                          .channels = pooled[1],
                          .input = {sizes[2], sizes[3]},
                          .regions = pooled[0],
                          .bins = {pooled[2], pooled[3]},
                          .samples = pool.samples,
                          .is_aligned = pool.is_aligned,
                          .is_sensitive = pool.is_position_sensitive,
                          .is_channels_last = step_of(image.view, 1) == 1 && !pool.is_position_sensitive,
                          .dtype = image.view.dtype};
  shape.check();
  image.expect(shape.image_shape(), shape.dtype);
  placement.at("images").expect({shape.regions}, images.dtype);
  placement.at("starts").expect({shape.regions, 2}, starts.dtype);
  placement.at("ends").expect({shape.regions, 2}, ends.dtype);
  if (Placed* const indices = placement.find("indices")) {
    indices->expect(pooled, DType::i32);
    indices->require_row_major();
  } else if (pass == RegionPass::backward && pool.pooling == BinPooling::maximum) {
    fail<InputError>("the gradient of a maximum needs its indices");
  }
  Call call = region_call(shape, {.image = image.view,
                                  .images = placement.at("images").view,
                                  .starts = placement.at("starts").view,
                                  .ends = placement.at("ends").view,
                                  .values = values.view,
                                  .indices = view_or_absent(placement, "indices"),
                                  .faults = view_or_absent(placement, "faults"),
                                  .ends_are_sizes = ends_are_sizes,
                                  .scale = scale});
  call.problem = region_problem(shape);
  return call;
}

}  // namespace

/// An operation that reports the regions whose image does not exist.
template <typename Fields>
// NOLINTNEXTLINE(misc-use-internal-linkage): GCC wants a base to have the linkage of what derives from it
class OnRegions : public OperationOn<Fields> {
 public:
  /// Only one that is about to run has a reporter.
  explicit OnRegions(const Fields& fields, const Reporter* reporter = nullptr)
      : OperationOn<Fields>(fields), reporter_(reporter) {}

  void set_scalars(Scalars& scalars) const override {
    if (reporter_ != nullptr) reporter_->set_scalars(scalars);
  }

  void add_to(Submission& submission) const override {
    const Reporter reporter(submission, "the image of a region", /*makes_values=*/true);
    Described<Fields>(this->op(), &reporter).add_call_to(submission);
  }

 protected:
  void describe_faults(Description& description) const {
    if (reporter_ != nullptr) reporter_->describe(description);
  }

 private:
  const Reporter* reporter_;
};

template <>
struct Described<RegionPool> final : OnRegions<RegionPool> {
  static constexpr const char* kName = "region_pool";
  using OnRegions::OnRegions;

  void describe(Description& description) const override {
    description.reads({"input", "image"}, op().input);
    describe_regions(description, op());
    description.writes({"output", "values"}, op().output);
    description.writes({"indices"}, op().indices);
    describe_faults(description);
  }

  Call call(Placement& placement) const override { return placed_region_call(placement, op(), RegionPass::forward); }
};

template <>
struct Described<RegionPoolBackward> final : OnRegions<RegionPoolBackward> {
  static constexpr const char* kName = "region_pool_backward";
  using OnRegions::OnRegions;

  void describe(Description& description) const override {
    describe_regions(description, op().forward);
    description.reads({"grad_output", "values"}, op().grad_output);
    description.reads({"indices"}, op().forward.indices);
    description.writes({"grad_input", "image"}, op().grad_input);
    describe_faults(description);
  }

  Call call(Placement& placement) const override {
    return placed_region_call(placement, op().forward, RegionPass::backward);
  }
};

template struct detail::Entry<RegionPool>;
template struct detail::Entry<RegionPoolBackward>;

void register_region(Registry& registry) {
  registry.families.push_back(region_family());
  registry.nodes.insert(registry.nodes.end(), {node_of<RegionPool>(), node_of<RegionPoolBackward>()});
}

}  // namespace vktune

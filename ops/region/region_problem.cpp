#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <random>

#include "ops/region/region_call.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

enum RegionOperand : std::uint8_t { kPooledImage, kImageNumbers, kStarts, kRegionSizes, kBins, kWinners };

/// The pixels that a bin takes on one axis, with their weights.
using BinShares = std::map<std::int64_t, double>;

/// The results of a dense call, in float64.
class HostPooler {
 public:
  HostPooler(const RegionShape& shape, const View& image, const InputReader& input)
      : shape_(&shape), image_(&image), input_(&input) {}

  /// A bin's value, and its index.
  std::pair<double, std::int64_t> pool(std::int64_t element) const {
    const std::int64_t bins = count_elements(shape_->bins);
    const std::int64_t bin = element % bins;
    const std::int64_t region = element / bins / shape_->channels;
    const std::int64_t channel = (element / bins % shape_->channels * shape_->own_bins()) + (bin % shape_->own_bins());
    const Sizes& strides = image_->strides;
    const bool is_maximum = shape_->pooling == BinPooling::maximum;
    std::pair<double, std::int64_t> result(0, is_maximum ? -1 : element % (bins * shape_->channels));
    const BinShares columns = shares(region, 1, bin % shape_->bins[1]);
    for (const auto& [y, down] : shares(region, 0, bin / shape_->bins[1])) {
      for (const auto& [x, across] : columns) {
        const double pixel = read(kPooledImage, (image_of(region) * strides[0]) + (channel * strides[1]) +
                                                    (y * strides[2]) + (x * strides[3]));
        if (!is_maximum) result.first += down * across * pixel;
        if (is_maximum && (result.second < 0 || pixel > result.first)) result = {pixel, (y * shape_->input[1]) + x};
      }
    }
    return result;
  }

  double gradient(std::int64_t element) const {
    const auto along = [&](std::size_t axis) { return element / image_->strides[axis] % image_->shape[axis]; };
    const std::int64_t bins = count_elements(shape_->bins);
    double sum = 0;
    for (std::int64_t region = 0; region < shape_->regions; ++region) {
      if (image_of(region) != along(0)) continue;
      for (std::int64_t bin = along(1) % shape_->own_bins(); bin < bins; bin += shape_->own_bins()) {
        const double down = shares(region, 0, bin / shape_->bins[1])[along(2)];
        if (down == 0) continue;
        const std::int64_t value = (((region * shape_->channels) + (along(1) / shape_->own_bins())) * bins) + bin;
        const bool is_loser = shape_->pooling == BinPooling::maximum &&
                              std::llround(read(kWinners, value)) != (along(2) * shape_->input[1]) + along(3);
        if (!is_loser) sum += down * shares(region, 1, bin % shape_->bins[1])[along(3)] * read(kBins, value);
      }
    }
    return sum;
  }

  /// For each bin of each channel, one of its pixels, or -1 if it has none.
  std::vector<double> any_winners() const {
    std::vector<double> winners;
    std::minstd_rand random(static_cast<std::uint32_t>(shape_->regions));
    const auto any_of = [&](const BinShares& pixels) {
      return pixels.begin()->first + static_cast<std::int64_t>(random() % pixels.size());
    };
    for (std::int64_t region = 0; region < shape_->regions; ++region) {
      std::vector<std::pair<BinShares, BinShares>> bins;
      for (std::int64_t bin = 0; bin < count_elements(shape_->bins); ++bin)
        bins.emplace_back(shares(region, 0, bin / shape_->bins[1]), shares(region, 1, bin % shape_->bins[1]));
      for (std::int64_t channel = 0; channel < shape_->channels; ++channel) {
        for (const auto& [rows, columns] : bins) {
          const bool is_empty = rows.empty() || columns.empty();
          winners.push_back(is_empty ? -1 : static_cast<double>((any_of(rows) * shape_->input[1]) + any_of(columns)));
        }
      }
    }
    return winners;
  }

 private:
  double read(std::size_t operand, std::int64_t element) const {
    return (*input_)(operand, static_cast<std::uint64_t>(element));
  }

  std::int64_t image_of(std::int64_t region) const { return static_cast<std::int64_t>(read(kImageNumbers, region)); }
  double rounded(double value) const { return as_computed(shape_->dtype, value); }

  /// Axis 0 is y.
  BinShares shares(std::int64_t region, std::size_t axis, std::int64_t bin) const {
    const std::int64_t element = (2 * region) + (axis == 0 ? 1 : 0);
    const double start = read(kStarts, element);
    const double size = read(kRegionSizes, element);
    if (shape_->pooling == BinPooling::interpolated) return sampled_shares(start, size, axis, static_cast<double>(bin));
    const bool is_maximum = shape_->pooling == BinPooling::maximum;
    const double pixels = std::max(std::round(start + size) - std::round(start) + (is_maximum ? 1 : 0), 1.0);
    const double bin_size = rounded(pixels / static_cast<double>(shape_->bins[axis]));
    const std::int64_t limit = shape_->input[axis] - (!is_maximum && shape_->pass == RegionPass::forward ? 1 : 0);
    const auto confined = [&](double x) {
      return std::clamp<std::int64_t>(std::llround(x + std::round(start)), 0, limit);
    };
    const std::int64_t first = confined(std::floor(rounded(static_cast<double>(bin) * bin_size)));
    const std::int64_t end = confined(std::ceil(rounded(static_cast<double>(bin + 1) * bin_size)));
    BinShares all;
    for (std::int64_t pixel = first; pixel < end; ++pixel)
      all[pixel] = is_maximum ? 1 : 1 / static_cast<double>(end - first);
    return all;
  }

  BinShares sampled_shares(double start, double size, std::size_t axis, double bin) const {
    const auto pixels = static_cast<double>(shape_->input[axis]);
    const double bin_size =
        rounded((shape_->is_aligned ? size : std::max(size, 1.0)) / static_cast<double>(shape_->bins[axis]));
    const double samples = shape_->samples > 0 ? static_cast<double>(shape_->samples) : std::ceil(bin_size);
    const double edge = rounded(start - (shape_->is_aligned ? 0.5 : 0) + rounded(bin * bin_size));
    BinShares all;
    for (int i = 0; i < samples; ++i) {
      const double x = rounded(edge + rounded((i + 0.5) * rounded(bin_size / samples)));
      if (x < -1 || x > pixels) continue;
      const double inside = std::clamp(x, 0.0, pixels - 1);
      all[std::llround(std::floor(inside))] += (1 - (inside - std::floor(inside))) / samples;
      all[std::llround(std::ceil(inside))] += (inside - std::floor(inside)) / samples;
    }
    return all;
  }

  const RegionShape* shape_;
  const View* image_;
  const InputReader* input_;
};

/// The largest power of two up to half of a size.
float half_in_bits(std::int64_t size) {
  return static_cast<float>(std::bit_floor(static_cast<std::uint64_t>(size))) / 2;
}

class RegionProblem final : public Problem {
 public:
  explicit RegionProblem(RegionShape shape) : shape_(std::move(shape)), image_(dense_image(shape_.dtype)) {}

  std::string_view family() const override { return "region"; }
  DType dtype() const override { return shape_.dtype; }
  std::vector<Field> fields() const override {
    const auto flag = [](const char* name, bool value) { return Field{name, std::int64_t{value}, !value}; };
    return {choice_field("pass", shape_.pass, kRegionPassNames),
            choice_field("pooling", shape_.pooling, kBinPoolingNames),
            {"batch", shape_.batch, shape_.batch == 1},
            {"channels", shape_.channels},
            {"input", shape_.input},
            {"regions", shape_.regions},
            {"bins", shape_.bins},
            {"samples", shape_.samples, shape_.samples == 0},
            flag("aligned", shape_.is_aligned),
            flag("sensitive", shape_.is_sensitive),
            flag("channels_last", shape_.is_channels_last)};
  }

  double flops() const override {
    const auto samples = static_cast<double>(shape_.samples > 0 ? shape_.samples : 2);
    return 8 * samples * samples * static_cast<double>(count_elements(shape_.values_shape()));
  }

  std::optional<double> distance(const Problem& other) const override {
    const auto* const region = dynamic_cast<const RegionProblem*>(&other);
    if (region == nullptr || !is_as_wide_as(other)) return std::nullopt;
    const RegionShape& theirs = region->shape_;
    if (theirs.pass != shape_.pass || theirs.pooling != shape_.pooling || theirs.is_sensitive != shape_.is_sensitive ||
        theirs.is_channels_last != shape_.is_channels_last)
      return std::nullopt;
    return doublings(shape_.regions * count_elements(shape_.bins), theirs.regions * count_elements(theirs.bins)) +
           doublings(shape_.batch * count_elements(shape_.input), theirs.batch * count_elements(theirs.input)) +
           doublings(shape_.channels, theirs.channels) + dtype_distance(other);
  }

  Call dense_call() const override { return dense_call_into(shape_.dtype); }
  Call reference_call() const override {
    Call call = dense_call_into(expected_dtype(shape_.dtype));
    // Each result of the reference's gradient looks through all the regions.
    call.watchdog_flops += host_flops(kPooledImage) * static_cast<double>(is_forward() ? 0 : image_.elements());
    return call;
  }

  MadeInputs make_inputs(const InputReader& random) const override {
    if (is_forward() || shape_.pooling != BinPooling::maximum) return {};
    MadeInputs made;
    made[kWinners] = HostPooler(shape_, image_, random).any_winners();
    return made;
  }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    const HostPooler pooler(shape_, image_, input);
    if (operand == kPooledImage) return pooler.gradient(static_cast<std::int64_t>(element));
    const auto [value, index] = pooler.pool(static_cast<std::int64_t>(element));
    return operand == kBins ? value : static_cast<double>(index);
  }
  double host_flops(std::size_t operand) const override {
    return operand == kPooledImage ? 100 * static_cast<double>(shape_.regions * shape_.bins[0]) : 2000;
  }

  Tolerance tolerance(std::size_t operand, DType stored) const override {
    if (operand == kWinners) return {};
    const double terms = is_forward() ? 1 : static_cast<double>(shape_.regions * count_elements(shape_.bins));
    return {.absolute = 32 * std::sqrt(terms) * storage_roundoff(arithmetic_type(stored)),
            .relative = storage_roundoff(stored)};
  }

 private:
  bool is_forward() const { return shape_.pass == RegionPass::forward; }

  View dense_image(DType dtype) const {
    return (shape_.is_channels_last ? channels_last_view : View::dense)(dtype, shape_.image_shape());
  }

  Call dense_call_into(DType result) const {
    const View corners = View::dense(arithmetic_type(shape_.dtype), {shape_.regions, 2});
    RegionViews views{.image = dense_image(is_forward() ? shape_.dtype : result),
                      .images = View::dense(corners.dtype, {shape_.regions}),
                      .starts = corners,
                      .ends = corners,
                      .values = View::dense(is_forward() ? result : shape_.dtype, shape_.values_shape()),
                      .ends_are_sizes = true};
    if (shape_.pooling == BinPooling::maximum) views.indices = View::dense(DType::i32, shape_.values_shape());
    Call call = region_call(shape_, views);
    call.problem = shared_from_this();
    // The regions have up to 32 pixels on a side, as on a level of a feature pyramid, and some cross the image's edges.
    const std::int64_t side = std::ranges::min(shape_.input);
    const float radius = std::min(half_in_bits(side), 16.F);
    const auto from_zero = [](float half) { return Distribution{.centre = half, .radius = half, .step = 0x1p-10}; };
    call.operands[kImageNumbers].distribution = from_zero(half_in_bits(shape_.batch));
    call.operands[kStarts].distribution = {
        .centre = (static_cast<float>(side) - radius) / 2, .radius = half_in_bits(side + (side / 2)), .step = 0x1p-10};
    call.operands[kRegionSizes].distribution = {.centre = radius + 0.25F, .radius = radius, .step = 0x1p-6};
    return call;
  }

  RegionShape shape_;
  View image_;
};

ProblemPtr parse_region(const FieldReader& fields, DType dtype) {
  const auto choice = [&](const char* key, const auto& names) {
    return fields.choice(key, {names.begin(), names.end()}, std::string(names.front()));
  };
  const RegionShape shape{.pass = static_cast<RegionPass>(choice("pass", kRegionPassNames)),
                          .pooling = static_cast<BinPooling>(choice("pooling", kBinPoolingNames)),
                          .batch = fields.integer("batch", 1, 1),
                          .channels = fields.integer("channels", 1),
                          .input = fields.integers("input", 1),
                          .regions = fields.integer("regions", 1),
                          .bins = fields.integers("bins", 1),
                          .samples = fields.integer("samples", 0, 0),
                          .is_aligned = fields.flag("aligned", false),
                          .is_sensitive = fields.flag("sensitive", false),
                          .is_channels_last = fields.flag("channels_last", false),
                          .dtype = dtype};
  shape.check();
  return region_problem(shape);
}

}  // namespace

ProblemPtr region_problem(const RegionShape& shape) {
  return std::make_shared<RegionProblem>(shape);
}

Family region_family() {
  return {.name = "region",
          .keys = {"pass", "pooling", "batch", "channels", "input", "regions", "bins", "samples", "aligned",
                   "sensitive", "channels_last"},
          .parse = parse_region};
}

}  // namespace vktune

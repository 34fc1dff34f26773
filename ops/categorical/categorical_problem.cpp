#include "ops/categorical/categorical_problem.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/fill/draws.hpp"
#include "support/arithmetic.hpp"

namespace vktune {
namespace {

// A seed's draws depend on it, so it is the same for all configs and devices.
constexpr std::int64_t kChunk = 2048;

enum CategoricalOperand : std::uint8_t { kWeights, kDrawn, kValid };

struct CategoricalSizes {
  std::int64_t rows = 1;
  std::int64_t categories = 1;
  std::int64_t samples = 1;  // of a row
  bool races = false;

  std::int64_t quads() const { return ceil_div<std::int64_t>(categories, 4); }
};

/// The position of the weight that holds a random point of their sum. Two words of Philox give that point.
std::size_t pick_on_host(std::vector<double> weights, std::int64_t first_word) {
  std::partial_sum(weights.begin(), weights.end(), weights.begin());
  const double share =
      std::ldexp(philox_word(kSampleDraw, first_word), -64) + std::ldexp(philox_word(kSampleDraw, first_word + 1), -32);
  return static_cast<std::size_t>(std::ranges::upper_bound(weights, share * weights.back()) - weights.begin());
}

class CategoricalProblem final : public Problem {
 public:
  CategoricalProblem(CategoricalSizes sizes, DType dtype) : sizes_(sizes), dtype_(dtype) {}

  std::string_view family() const override { return "categorical"; }
  DType dtype() const override { return dtype_; }
  std::vector<Field> fields() const override {
    return {{"rows", sizes_.rows, sizes_.rows == 1},
            {"categories", sizes_.categories},
            {"samples", sizes_.samples, sizes_.samples == 1},
            {"races", std::int64_t{sizes_.races}, !sizes_.races}};
  }

  double flops() const override { return static_cast<double>(sizes_.rows * (sizes_.categories + sizes_.samples)); }

  std::optional<double> distance(const Problem& other) const override {
    const auto* const categorical = dynamic_cast<const CategoricalProblem*>(&other);
    if (categorical == nullptr || !is_as_wide_as(other) || categorical->sizes_.races != sizes_.races)
      return std::nullopt;
    const CategoricalSizes& theirs = categorical->sizes_;
    return doublings(sizes_.rows, theirs.rows) + (2 * doublings(sizes_.categories, theirs.categories)) +
           doublings(sizes_.samples, theirs.samples) + dtype_distance(other);
  }

  Call dense_call() const override {
    const auto [rows, categories, samples, races] = sizes_;
    Call call = categorical_call(
        View::dense(dtype_, {rows, categories}),
        races ? View::dense(DType::f32, {rows, categories}) : View::dense(DType::i64, {rows, samples}), races);
    // A quarter are 0, unless a whole row might then be.
    call.operands[kWeights].distribution = {.centre = 1.0625, .radius = 1, .share = categories >= 64 ? 0.25F : 0};
    return call;
  }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    if (operand == kValid) return 1;
    const auto at = static_cast<std::int64_t>(element);
    if (sizes_.races) return score(at, input(kWeights, element));
    std::vector<std::vector<double>> chunks(static_cast<std::size_t>(ceil_div(sizes_.categories, kChunk)));
    std::vector<double> sums(chunks.size());
    for (std::int64_t category = 0; category < sizes_.categories; ++category) {
      const auto chunk = static_cast<std::size_t>(category / kChunk);
      const auto own = static_cast<std::uint64_t>((at / sizes_.samples * sizes_.categories) + category);
      sums[chunk] += chunks[chunk].emplace_back(input(kWeights, own));
    }
    const std::size_t chunk = pick_on_host(sums, (4 * at) + 2);
    return static_cast<double>((chunk * kChunk) + pick_on_host(chunks[chunk], 4 * at));
  }
  double host_flops(std::size_t operand) const override {
    return 500 + (sizes_.races || operand == kValid ? 0 : 10 * static_cast<double>(sizes_.categories));
  }

  Tolerance tolerance(std::size_t /*operand*/, DType /*stored*/) const override { return {.absolute = 1e-3}; }

 private:
  double score(std::int64_t element, double weight) const {
    constexpr double kNever = -65536;
    const std::int64_t category = element % sizes_.categories;
    const std::int64_t item = (element / sizes_.categories * sizes_.quads()) + (category % sizes_.quads());
    const double unit = std::ldexp(philox_word(kSampleDraw, (4 * item) + (category / sizes_.quads())) + 0.5, -32);
    return weight == 0 ? kNever : std::log2(weight / -std::log1p(-unit));
  }

  CategoricalSizes sizes_;
  DType dtype_;
};

ProblemPtr parse_categorical(const FieldReader& fields, DType dtype) {
  const CategoricalSizes sizes{.rows = fields.integer("rows", 1, 1),
                               .categories = fields.integer("categories", 1),
                               .samples = fields.integer("samples", 1, 1),
                               .races = fields.flag("races", false)};
  if (!is_floating(dtype)) fail<InputError>("the weights must have a floating dtype, not {}", to_string(dtype));
  if (sizes.categories > kMostCategories)
    fail<InputError>("there are {} categories, but at most 2^24 fit", sizes.categories);
  if (sizes.races && sizes.samples > 1) fail<InputError>("a race scores every category, so it takes no samples");
  count_elements({sizes.rows, std::max(sizes.categories, sizes.samples)});
  return std::make_shared<CategoricalProblem>(sizes, dtype);
}

}  // namespace

Call categorical_call(const View& weights, const View& target, bool races) {
  const std::int64_t categories = weights.shape.back();
  const CategoricalSizes sizes{.rows = weights.elements() / categories,
                               .categories = categories,
                               .samples = races ? 1 : target.shape.back(),
                               .races = races};
  CategoricalSizes keyed = sizes;
  keyed.rows = std::max<std::int64_t>(sizes.rows, 1);
  keyed.samples = std::max<std::int64_t>(sizes.samples, 1);
  Call call{.problem = std::make_shared<CategoricalProblem>(keyed, weights.dtype), .scalars = sample_draw_scalars()};
  constexpr double kCost = 128;  // of a weight or a draw, in f32 operations
  call.watchdog_flops = kCost * call.problem->flops();
  add_tensor(call, weights.operand("weights", false));
  add_tensor(call, target.operand("target", true));
  call.operands.push_back(View::dense(DType::i32, {1}).operand("valid", true));
  call.variables.insert(call.variables.end(), {{"DTYPE", static_cast<std::int64_t>(weights.dtype)},
                                               {"rows", sizes.rows},
                                               {"categories", categories},
                                               {"samples", sizes.samples},
                                               {"CHUNK", kChunk},
                                               {"chunks", ceil_div(categories, kChunk)},
                                               {"count", sizes.rows * (races ? sizes.quads() : sizes.samples)},
                                               {"RACES", races},
                                               {"WIDE", needs_wide_offsets(call, 2 * weights.elements())}});
  declare_types(call, DType::i64);
  return call;
}

Family categorical_family() {
  return {.name = "categorical", .keys = {"rows", "categories", "samples", "races"}, .parse = parse_categorical};
}

}  // namespace vktune

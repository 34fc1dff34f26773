// Random permutations; see templates/permutation/network.glsl.

#include <algorithm>
#include <bit>

#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/fill/draws.hpp"
#include "support/arithmetic.hpp"
#include "vktune/ordering.hpp"

namespace vktune {
namespace {

class PermutationProblem final : public Problem {
 public:
  /// Only the width of a store tells two dtypes apart, so each stands for i32 or i64.
  PermutationProblem(std::int64_t count, DType dtype)
      : count_(count),
        dtype_(size_of(dtype) == 8 || count > INT32_MAX ? DType::i64 : DType::i32),
        // A grid that is about square and has few spare cells. One of under four by four would mix slowly.
        column_bits_(std::max<std::uint64_t>(std::bit_width(static_cast<std::uint64_t>(count)) / 2, 2)),
        rows_(std::max<std::uint64_t>(ceil_div(static_cast<std::uint64_t>(count), columns()), 4)) {}

  std::string_view family() const override { return "permutation"; }
  DType dtype() const override { return dtype_; }
  std::vector<Field> fields() const override { return {{"n", count_}}; }

  double flops() const override { return static_cast<double>(count_); }

  std::optional<double> distance(const Problem& other) const override {
    const auto* const theirs = dynamic_cast<const PermutationProblem*>(&other);
    if (theirs == nullptr) return std::nullopt;
    return doublings(count_, theirs->count_) + dtype_distance(other);
  }

  Call call(const View& target) const {
    constexpr double kElementCost = 1024;  // in f32 operations
    Call call{
        .problem = shared_from_this(), .scalars = sample_draw_scalars(), .watchdog_flops = kElementCost * flops()};
    add_tensor(call, target.operand("target", true));
    call.variables.insert(call.variables.end(), {{"count", target.elements()},
                                                 {"column_bits", column_bits_},
                                                 {"grid_rows", rows_},
                                                 {"WIDE", needs_wide_offsets(call)}});
    declare_types(call, arithmetic_type(target.dtype));
    return call;
  }

  Call dense_call() const override { return call(View::dense(dtype_, {count_})); }

  double host_result(std::size_t /*operand*/, std::uint64_t element, const InputReader& /*input*/) const override {
    constexpr std::int64_t kRounds = 12;  // each has a key of four words
    std::uint64_t number = element;
    for (bool is_spare = true; is_spare; is_spare = std::cmp_greater_equal(number, count_)) {
      for (std::int64_t key = 0; key < 4 * kRounds; key += 4) {
        const std::uint64_t row = ((number / columns()) + hashed(number % columns(), key, rows_)) % rows_;
        number = (row * columns()) + ((number + hashed(row, key + 2, columns())) % columns());
      }
    }
    return static_cast<double>(number);
  }
  double host_flops(std::size_t /*operand*/) const override { return 5000; }

  Tolerance tolerance(std::size_t /*operand*/, DType /*stored*/) const override { return {}; }

 private:
  std::uint64_t columns() const { return std::uint64_t{1} << column_bits_; }

  static std::uint64_t hashed(std::uint64_t index, std::int64_t key, std::uint64_t range) {
    std::uint32_t hash = (static_cast<std::uint32_t>(index) + philox_word(kSampleDraw, key)) * 0x9e3779b1U;
    hash = (hash ^ (hash >> 15U) ^ philox_word(kSampleDraw, key + 1)) * 0x85ebca6bU;
    hash = (hash ^ (hash >> 13U)) * 0xc2b2ae35U;
    return (hash * range) >> 32U;
  }

  std::int64_t count_;
  DType dtype_;
  std::uint64_t column_bits_;
  std::uint64_t rows_;
};

ProblemPtr parse_permutation(const FieldReader& fields, DType dtype) {
  return std::make_shared<PermutationProblem>(count_elements({fields.integer("n", 1)}), dtype);
}

}  // namespace

template <>
struct Described<RandomPermutation> final : OperationOn<RandomPermutation> {
  static constexpr const char* kName = "permutation";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.draws({.seed = &op().draw.seed, .offset = &op().draw.offset});
    description.writes({"output", "target"}, op().output);
  }

  Call call(Placement& placement) const override {
    const View& view = placement.at("target").require_row_major();
    if (view.shape.size() != 1)
      fail<InputError>("the output has the shape {}, but must have one axis", vktune::describe(view.shape));
    return std::make_shared<PermutationProblem>(std::max<std::int64_t>(view.elements(), 1), view.dtype)->call(view);
  }

  void set_scalars(Scalars& scalars) const override { add_draws(scalars, {&op().draw, 1}); }
};

template struct detail::Entry<RandomPermutation>;

void register_permutation(Registry& registry) {
  registry.families.push_back({.name = "permutation", .keys = {"n"}, .parse = parse_permutation});
  registry.nodes.push_back(node_of<RandomPermutation>());
}

}  // namespace vktune

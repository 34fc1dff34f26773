// Matrix products of any dtypes and strides. It is the smallest family, and docs/operations.md walks through it.

#include "generator/dice.hpp"
#include "generator/shader_types.hpp"
#include "generator/strides.hpp"
#include "ops/gemm/gemm_problem.hpp"
#include "ops/registry.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

/// The bytes that runs along one axis of a batch of matrices are aligned to. Without runs, those of an element.
std::int64_t run_alignment(const View& view, std::size_t axis) {
  const auto size = static_cast<std::int64_t>(size_of(view.dtype));
  if (view.strides[axis] != 1 || view.strides[3 - axis] < 0) return size;
  const auto step = [&](std::size_t other) { return view.shape[other] > 1 ? size * view.strides[other] : 0; };
  return common_alignment({static_cast<std::int64_t>(view.address % 16), step(0), step(3 - axis)});
}

/// How an operand lies whose K is this axis.
void declare_layout(Call& call, const std::string& name, const View& view, std::size_t axis) {
  const std::size_t lines = 3 - axis;
  const bool is_along_k = view.shape[lines] == 1 || std::abs(view.strides[axis]) <= std::abs(view.strides[lines]);
  call.variables.emplace_back(name + "_ALONG_K", is_along_k);
  call.variables.emplace_back("ALIGN_" + name, run_alignment(view, is_along_k ? axis : lines));
}

class ProductProblem final : public Problem {
 public:
  ProductProblem(std::int64_t batch, std::int64_t m, std::int64_t n, std::int64_t k, ProductTypes types)
      : batch_(batch), m_(m), n_(n), k_(k), types_(types) {
    if (is_floating(types.a) != is_floating(types.b) || is_floating(types.a) != is_floating(types.c))
      fail<InputError>("a product's dtypes must all be floats, or none");
  }

  std::string_view family() const override { return "product"; }
  DType dtype() const override { return types_.a; }
  std::vector<Field> fields() const override {
    return {{"batch", batch_, batch_ == 1}, {"m", m_}, {"n", n_}, {"k", k_}, types_.fields()[0], types_.fields()[1]};
  }

  double flops() const override { return host_flops(0) * static_cast<double>(batch_ * m_ * n_); }
  double bytes() const override { return static_cast<double>(batch_) * types_.bytes(m_, n_, k_); }

  std::optional<double> distance(const Problem& other) const override {
    const auto* theirs = dynamic_cast<const ProductProblem*>(&other);
    if (theirs == nullptr || theirs->types_.sum != types_.sum || !is_as_wide_as(other)) return std::nullopt;
    return doublings(batch_, theirs->batch_) + doublings(m_, theirs->m_) + doublings(n_, theirs->n_) +
           doublings(k_, theirs->k_);
  }

  Call dense_call() const override { return dense_call_into(types_.c); }
  Call reference_call() const override { return dense_call_into(expected_dtype(types_.c)); }

  /// The views are those of left, right and the output.
  Call call(const std::array<View, 3>& views) const {
    constexpr double kWideCost = 16;  // of a 64-bit operation, in the slow f32 ones that the watchdog assumes
    Call call{.problem = shared_from_this(), .watchdog_flops = (size_of(types_.sum) == 8 ? kWideCost : 1) * flops()};
    for (std::size_t i = 0; const std::string name : {"left", "right", "target"}) {
      Operand operand = views.at(i).operand(name, name == "target");
      if (!is_floating(operand.dtype)) operand.distribution = {.centre = 4, .radius = 8};
      add_tensor(call, operand);
      call.arrays[name + "_strides"] = views.at(i++).strides;
    }
    call.variables.insert(call.variables.end(),
                          {{"batch", batch_}, {"m", m_}, {"n", n_}, {"k", k_}, {"WIDE", needs_wide_offsets(call, k_)}});
    call.variables.insert(call.variables.end(), {{"DTYPE", static_cast<std::int64_t>(types_.a)},
                                                 {"DTYPE_B", static_cast<std::int64_t>(types_.b)},
                                                 {"ALIGN_TARGET", run_alignment(views[2], 2)}});
    declare_layout(call, "LEFT", views[0], 2);
    declare_layout(call, "RIGHT", views[1], 1);
    declare_types(call, types_.sum);
    return call;
  }

  double host_result(std::size_t /*operand*/, std::uint64_t element, const InputReader& input) const override {
    const auto [m, n, k] = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>(m_, n_, k_);
    double sum = 0;
    for (std::uint64_t i = 0; i < k; ++i)
      sum += input(0, (element / n * k) + i) * input(1, (((element / n / m * k) + i) * n) + (element % n));
    return is_floating(types_.c) ? sum : to_double(cast(types_.c, sum));
  }
  double host_flops(std::size_t /*operand*/) const override { return 2 * static_cast<double>(k_); }

  Tolerance tolerance(std::size_t /*operand*/, DType stored) const override {
    if (!is_floating(types_.sum)) return {};
    Tolerance tolerance = product_tolerance(k_, DType::f32, stored);
    if (types_.sum == DType::f64) tolerance.absolute *= 0x1p-29;
    return tolerance;
  }

 private:
  Call dense_call_into(DType output) const {
    return call({View::dense(types_.a, {batch_, m_, k_}), View::dense(types_.b, {batch_, k_, n_}),
                 View::dense(output, {batch_, m_, n_})});
  }

  std::int64_t batch_, m_, n_, k_;
  ProductTypes types_;
};

ProblemPtr parse_product(const FieldReader& fields, DType dtype) {
  const Sizes sizes = {fields.integer("batch", 1, 1), fields.integer("m", 1), fields.integer("n", 1),
                       fields.integer("k", 1)};
  count_elements(sizes);
  return std::make_shared<ProductProblem>(sizes[0], sizes[1], sizes[2], sizes[3], ProductTypes(fields, dtype));
}

std::string draw_product(Dice& form, Dice& sizes, DType dtype) {
  const std::int64_t step = form.step(0.7);
  return fmt::format("batch={},m={},n={},k={},dtype_c={}", sizes.chance(0.25) ? sizes.size(2, 64) : 1,
                     sizes.size(8, 4096), sizes.size(16, 4096, step), sizes.size(16, 8192, step),
                     dtype == DType::i8 ? "i32" : "f64");
}

}  // namespace

template <>
struct Described<Product> final : OperationOn<Product> {
  static constexpr const char* kName = "product";
  using OperationOn::OperationOn;

  void describe(Description& description) const override {
    description.reads({.name = "left", .key = "a"}, op().left);
    description.reads({.name = "right", .key = "b"}, op().right);
    description.writes({"output", "target"}, op().output);
  }

  Call call(Placement& placement) const override {
    const auto& [left, right, output] = op();
    if (left.shape.size() != 3 || right.shape.size() != 3) {
      fail<InputError>("left has the shape {} and right {}, but both must have three axes",
                       vktune::describe(left.shape), vktune::describe(right.shape));
    }
    const auto [batch, m, n, k] = std::array{left.shape[0], left.shape[1], right.shape[2], left.shape[2]};
    placement.at("right").expect({batch, k, n}, right.dtype);
    placement.at("target").expect({batch, m, n}, output.dtype);
    return std::make_shared<ProductProblem>(batch, m, n, k, ProductTypes(left.dtype, right.dtype, output.dtype))
        ->call({placement.at("left").view, placement.at("right").view, placement.at("target").view});
  }
};

template struct detail::Entry<Product>;

void register_product(Registry& registry) {
  registry.families.push_back({.name = "product",
                               .keys = {"batch", "m", "n", "k", "dtype_b", "dtype_c"},
                               .parse = parse_product,
                               .shapes = {.draw = draw_product, .dtypes = {DType::f64, DType::i8}, .weight = 0.15}});
  registry.nodes.push_back(node_of<Product>());
}

}  // namespace vktune

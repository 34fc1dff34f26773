// Seeded random shapes, broadcasts, strides, dtypes and legal configs, against the host.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "ops/pointwise/pointwise_call.hpp"
#include "support/number.hpp"
#include "tests/helpers/tensors.hpp"

// NOLINTNEXTLINE(misc-use-internal-linkage): the library defines it
extern template struct vktune::detail::Entry<std::span<const vktune::Pointwise>>;

namespace vktune::test {
namespace {

/// Its results are small whole numbers, which every dtype and every order of evaluation gives exactly.
struct Example {
  const char* formula;
  std::size_t inputs;
  std::size_t outputs;
  double (*result)(const Values& x, double scalar, std::size_t output);
};

constexpr std::array<Example, 5> kExamples = {{
    {"(a; s) a", 1, 1, [](const Values& x, double, std::size_t) { return x[0]; }},
    {"add", 2, 1, [](const Values& x, double s, std::size_t) { return x[0] + (s * x[1]); }},
    {"(a, b, c; s) a > s ? b : c * 2", 3, 1,
     [](const Values& x, double s, std::size_t) { return x[0] > s ? x[1] : x[2] * 2; }},
    {"(a, b; s) t = a * b; t + s, t + a", 2, 2,
     [](const Values& x, double s, std::size_t i) { return (x[0] * x[1]) + (i == 0 ? s : x[0]); }},
    {"fill", 0, 1, [](const Values&, double s, std::size_t) { return s; }},
}};

class RandomPointwise : public TensorTest, public testing::WithParamInterface<std::size_t> {
 protected:
  Dice& dice() { return dice_; }

  std::vector<DType> random_dtypes(const Example& example) {
    const auto any = [&] {
      return kDTypeTable.at(static_cast<std::size_t>(dice_.between(0, std::ssize(kDTypeTable) - 1))).dtype;
    };
    std::vector dtypes(example.inputs + example.outputs, any());
    if (dice_.one_in(2)) std::ranges::generate(dtypes, any);
    return dtypes;
  }

  Pointwise make_operation(const Example& example, const std::vector<View>& views) {
    Pointwise operation{.formula = example.formula, .scalars = {dice_.between(2, 5)}};
    for (std::size_t i = 0; i < views.size(); ++i) {
      TestTensor& tensor = tensors_.emplace_back(engine(), views[i], dice_.one_in(5) ? dice_.between(1, 7) : 0);
      if (i < example.inputs) tensor.fill([&](std::size_t) { return dice_.between(0, 9); });
      (i < example.inputs ? operation.inputs : operation.outputs).push_back(tensor);
    }
    return operation;
  }

  /// Operations are checked in the order in which they were made.
  void check(const Example& example, const Pointwise& operation) {
    std::vector<Values> given;
    for (std::size_t i = 0; i < example.inputs + example.outputs; ++i, tensors_.pop_front())
      given.push_back(tensors_.front().read());
    for (std::size_t output = 0; output < example.outputs; ++output) {
      const Tensor& target = operation.outputs[output];
      Values expected;
      for (std::size_t i = 0; i < given.back().size(); ++i) {
        Values x;
        for (const Tensor& input : operation.inputs)
          x.push_back(given[x.size()][broadcast_index(i, target.shape, input.shape)]);
        expected.push_back(to_double(cast(target.dtype, example.result(x, to_double(operation.scalars[0]), output))));
      }
      EXPECT_TRUE(are_close(given[example.inputs + output], expected));
    }
  }

  void run_and_check(const Example& example, const std::vector<View>& views, std::string_view kernel) {
    const Pointwise operation = make_operation(example, views);
    const Call call = call_of(operation);
    const std::string config = dice_.one_in(4) ? "" : random_config(dice_, call, kernel).text();
    std::string trace = config;
    for (const View& view : views)
      trace += fmt::format("; {} {} by {}", to_string(view.dtype), vktune::describe(view.shape),
                           vktune::describe(view.strides));
    SCOPED_TRACE(trace);
    EXPECT_EQ(run(operation, call, config), 1U);
    check(example, operation);
  }

 private:
  Dice dice_{GetParam()};
  std::deque<TestTensor> tensors_;
};

TEST_P(RandomPointwise, AnyStrides) {
  const Example& example = kExamples.at(GetParam());
  for (std::uint64_t round = 0; round < 6 * rounds(); ++round) {
    // Eight dimensions outgrow the push constants.
    const Sizes shape = random_shape(dice(), dice().pick({0, 1, 1, 2, 2, 3, 4, 8}), 6000);
    std::vector<View> views;
    for (const DType dtype : random_dtypes(example)) {
      Sizes own = shape;
      if (views.size() < example.inputs && dice().one_in(2)) {
        own.erase(own.begin(), own.begin() + dice().between(0, std::ssize(own) / 2));
        std::ranges::replace_if(own, [&](std::int64_t) { return dice().one_in(3); }, 1);
      }
      views.push_back(random_view(dice(), dtype, own));
    }
    run_and_check(example, views, {});
  }
}

TEST_P(RandomPointwise, TransposedInputs) {
  const Example& example = kExamples.at(GetParam() % (kExamples.size() - 1));
  for (std::uint64_t round = 0; round < 3 * rounds(); ++round) {
    const std::int64_t unit = dice().pick({1, 8});
    const Sizes shape = {dice().between(1, 3), unit * dice().between(2, 100 / unit),
                         unit * dice().between(2, 100 / unit)};
    std::vector<View> views;
    for (const DType dtype : random_dtypes(example)) {
      View& view = views.emplace_back(View::dense(dtype, shape));
      if (views.size() == 1 || (views.size() <= example.inputs && dice().one_in(2)))
        view.strides = {shape[1] * shape[2], 1, shape[1]};
    }
    run_and_check(example, views, "pointwise/tiled");
  }
}

TEST_P(RandomPointwise, Lists) {
  const Example& example = kExamples.at(GetParam());
  for (std::uint64_t round = 0; round < rounds(); ++round) {
    const std::vector<DType> dtypes = random_dtypes(example);
    std::vector<Pointwise> list;
    std::vector<FormulaLayout> layouts;
    for (std::int64_t left = dice().between(2, 40); left > 0; --left) {
      const Sizes shape = random_shape(dice(), dice().between(1, 2), dice().pick({50, 5000}));
      std::vector<View> views;
      for (const DType dtype : dtypes)
        views.push_back(View::dense(dtype, views.size() == 1 && example.inputs == 3 ? Sizes() : shape));
      const Pointwise& operation = list.emplace_back(make_operation(example, views));
      FormulaLayout& layout = layouts.emplace_back(FormulaLayout{.scalars = operation.scalars});
      std::ranges::transform(operation.inputs, std::back_inserter(layout.inputs), View::of);
      std::ranges::transform(operation.outputs, std::back_inserter(layout.outputs), View::of);
    }
    const Call call = pointwise_list_call(Formula(example.formula), layouts);
    const std::string config = random_config(dice(), call).text();
    SCOPED_TRACE(config);
    EXPECT_EQ(run(std::span<const Pointwise>(list), call, config), 1U);
    for (const Pointwise& operation : list) check(example, operation);
  }
}

INSTANTIATE_TEST_SUITE_P(Templates, RandomPointwise, testing::Range<std::size_t>(0, kExamples.size()));

}  // namespace
}  // namespace vktune::test

#include "tests/helpers/tensors.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "support/arithmetic.hpp"
#include "support/number.hpp"

namespace vktune::test {
namespace {

/// Of a product or a convolution. A CPU driver's time to compile one grows with the square of what a thread unrolls.
bool has_large_tile(const SearchSpace& space, const Config& config) {
  if (config.kernel->family != "gemm" && config.kernel->family != "conv") return false;
  Scope parameters(space.device());
  parameters.set(config.parameters());
  const auto value = [&](const char* name) { return parameters.find(Symbol(name)).value_or(1); };
  const auto loads_much = [](const Dispatch& pass) { return pass.scope.find(Symbol("chunks_per_thread")) > 8; };
  return value("TM") * value("TN") > 32 || value("FRAGMENTS_M") * value("FRAGMENTS_N") > 4 ||
         value("TILE") * value("CHANNELS") * value("INPUTS") > 16 ||
         std::ranges::any_of(space.plan(config).dispatches, loads_much);
}

}  // namespace

TestTensor::TestTensor(std::shared_ptr<Engine> engine, View view, std::int64_t lead) : engine_(std::move(engine)) {
  constexpr std::uint64_t kMargin = 1024;
  const Operand extent = view.operand({}, false);
  blank_.assign(extent.bytes + (2 * kMargin), std::byte{0xff});
  buffer_ = engine_->allocate(blank_.size());
  engine_->upload(buffer_, blank_.data(), blank_.size());
  tensor_ = {.data = buffer_,
             .dtype = view.dtype,
             .shape = std::move(view.shape),
             .strides = std::move(view.strides),
             .offset = static_cast<std::int64_t>((kMargin + extent.origin) / size_of(view.dtype)) + lead};
}

std::size_t TestTensor::byte_of(std::size_t index) const {
  std::int64_t offset = tensor_.offset;
  auto rest = static_cast<std::int64_t>(index);
  for (std::size_t i = tensor_.shape.size(); i-- > 0; rest /= tensor_.shape[i])
    offset += rest % tensor_.shape[i] * tensor_.strides[i];
  return static_cast<std::size_t>(offset) * size_of(tensor_.dtype);
}

void TestTensor::fill(const std::function<Scalar(std::size_t)>& value) {
  std::vector<std::byte> bytes = blank_;
  const auto count = static_cast<std::size_t>(count_elements(tensor_.shape));
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t bits = to_bits(tensor_.dtype, value(i));
    std::memcpy(&bytes[byte_of(i)], &bits, size_of(tensor_.dtype));
  }
  engine_->upload(buffer_, bytes.data(), bytes.size());
}

std::vector<Scalar> TestTensor::read_exactly() const {
  std::vector<std::byte> bytes(blank_.size());
  engine_->download(bytes.data(), buffer_, bytes.size());
  std::vector<std::byte> around = bytes;
  std::vector<Scalar> values(static_cast<std::size_t>(count_elements(tensor_.shape)));
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::size_t first = byte_of(i);
    values[i] = element_of(bytes, tensor_.dtype, first / size_of(tensor_.dtype));
    std::memset(&around[first], 0xff, size_of(tensor_.dtype));
  }
  EXPECT_TRUE(around == blank_) << "a kernel wrote outside the tensor";
  return values;
}

Values TestTensor::read() const {
  Values values;
  for (const Scalar& value : read_exactly()) values.push_back(to_double(value));
  return values;
}

Sizes random_shape(Dice& dice, std::int64_t rank, std::int64_t most) {
  Sizes shape;
  for (std::int64_t left = rank; left > 0; --left) {
    const double share = std::pow(static_cast<double>(most), dice.uniform(0.4, 1.6) / static_cast<double>(left));
    const std::int64_t size = std::clamp<std::int64_t>(static_cast<std::int64_t>(share), 1, most);
    shape.push_back(dice.one_in(10) ? 1 : round_up<std::int64_t>(size, size > 4 && dice.one_in(2) ? 8 : 1));
    most = std::max<std::int64_t>(most / shape.back(), 1);
  }
  return shape;
}

View random_view(Dice& dice, DType dtype, const Sizes& shape) {
  View view = View::dense(dtype, shape);
  if (dice.one_in(2)) return view;
  std::vector<std::size_t> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (dice.one_in(2)) std::ranges::shuffle(order, dice.random());
  std::int64_t stride = dice.one_in(6) ? 2 : 1;
  for (const std::size_t axis : order) {
    view.strides[axis] = dice.one_in(8) ? -stride : stride;
    stride = (stride * shape[axis]) + dice.pick({0, 0, 1, 8});
  }
  return view;
}

std::size_t broadcast_index(std::size_t index, const Sizes& shape, const Sizes& own) {
  std::size_t result = 0;
  std::size_t stride = 1;
  for (std::size_t back = 1; back <= own.size(); ++back) {
    const auto size = static_cast<std::size_t>(shape[shape.size() - back]);
    if (own[own.size() - back] > 1) result += index % size * std::exchange(stride, stride * size);
    index /= size;
  }
  return result;
}

testing::AssertionResult are_close(const Values& actual, const Values& expected, Tolerance tolerance) {
  if (actual.size() != expected.size())
    return testing::AssertionFailure() << actual.size() << " values, not " << expected.size();
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    const double allowed = tolerance.absolute + (tolerance.relative * std::abs(expected[i]));
    if (std::isfinite(expected[i]) && std::abs(actual[i] - expected[i]) <= allowed) continue;
    return testing::AssertionFailure() << "element " << i << " of " << actual.size() << " is " << actual[i] << ", not "
                                       << expected[i];
  }
  return testing::AssertionSuccess();
}

TestTensor TensorTest::make(DType dtype, const Sizes& shape, const Values& values) const {
  TestTensor tensor(engine_, View::dense(dtype, shape));
  if (!values.empty()) tensor.fill([&](std::size_t i) { return values[i % values.size()]; });
  return tensor;
}

Config TensorTest::random_config(Dice& dice, const Call& call, std::string_view only) const {
  const SearchSpace space(library_, engine_->info(), call);
  std::vector<const Template*> templates = space.templates();
  std::erase_if(templates, [&](const Template* kernel) { return !only.empty() && kernel->name != only; });
  const Template& kernel = *templates.at(static_cast<std::size_t>(dice.between(0, std::ssize(templates) - 1)));
  const bool is_cpu = engine_->info().kind == DeviceKind::cpu;
  // Most values of SPLIT leave a workgroup one tile, so half the time it stays small.
  const std::int64_t most_splits = dice.pick({1, 1, 4, 8192});
  const auto is_quick = [&](const Config& each) {
    std::map<std::string, std::int64_t> values;
    for (const auto& [name, value] : each.parameters()) values[name] = value;
    if (values["SPLIT"] > most_splits || (is_cpu && std::max(values["ITEMS"], std::int64_t{1}) * values["VECTOR"] > 16))
      return false;
    const Plan plan = space.plan(each);
    return !is_cpu || plan.dispatches.empty() ||
           plan.dispatches.back().scope.find(Symbol("LOADS")).value_or(1) * values["VECTOR"] <= 16;
  };
  // A depth-first search that began with a large tile would refuse millions of configs, so it starts afresh.
  const auto draw = [&] { return space.find_random(kernel, Admit::legal, dice.random(), is_quick).value(); };
  constexpr int kMostDraws = 100;
  Config config = draw();
  for (int draws = 1; is_cpu && draws < kMostDraws && has_large_tile(space, config); ++draws) config = draw();
  return config;
}

}  // namespace vktune::test

#include "tests/helpers/gemm_case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "ops/gemm/gemm_problem.hpp"

namespace vktune::test {
namespace {

constexpr std::int64_t kMargin = 512;

double activate(Activation activation, double x) {
  switch (activation) {
    case Activation::none:
      return x;
    case Activation::relu:
      return x < 0 ? 0 : x;
    case Activation::gelu:
      return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Activation::gelu_tanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x)))) / 2;
    case Activation::silu:
      return x / (1 + std::exp(-x));
    case Activation::sigmoid:
      return 1 / (1 + std::exp(-x));
    case Activation::tanh:
      return std::tanh(x);
  }
  return NAN;
}

float rounded(DType dtype, float value) {
  return decode(dtype, encode(dtype, value));
}

}  // namespace

GemmCase::GemmCase(std::shared_ptr<Engine> engine, const Gemm& gemm, std::array<std::int64_t, 4> offsets,
                   std::uint64_t seed)
    : engine_(std::move(engine)), gemm_(gemm) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<float> uniform(-1, 1);
  const GemmLayout layout = gemm_layout(gemm);
  const std::int64_t bias_length = gemm.bias_axis == BiasAxis::row ? gemm.m : gemm.n;
  const std::array matrices = {layout.a, layout.b, layout.c,
                               MatrixLayout{.rows = gemm.bias ? 1 : 0, .columns = bias_length}};
  const std::vector<Operand> operands = call().operands;
  std::array<Span, 4> spans;
  for (std::size_t i = 0; i < arrays_.size(); ++i) {
    Array& array = arrays_[i];
    const MatrixLayout& matrix = matrices[i];
    array.start = kMargin + offsets[i];
    array.values.assign(static_cast<std::size_t>(array.start + kMargin) + operands[i].elements(), NAN);
    const bool is_read = i != 2 || gemm.beta != 0;
    for (std::int64_t line = 0; is_read && line < gemm.batch * matrix.rows; ++line) {
      const std::int64_t first =
          array.start + (line / matrix.rows * matrix.stride) + (line % matrix.rows * matrix.leading);
      for (std::int64_t column = 0; column < matrix.columns; ++column) {
        array.values.at(static_cast<std::size_t>(first + column)) = rounded(gemm.dtype, uniform(random));
      }
    }
    array.buffer = engine_->allocate(array.values.size() * size_of(gemm.dtype));
    spans[i] = array.buffer.subspan(static_cast<std::uint64_t>(array.start) * size_of(gemm.dtype), operands[i].bytes);
    upload(i);
  }
  gemm_.a = spans[0];
  gemm_.b = spans[1];
  gemm_.c = spans[2];
  if (gemm.bias) gemm_.bias = spans[3];
}

Call GemmCase::call() const {
  return gemm_call(gemm_layout(gemm_));
}

void GemmCase::upload(std::size_t operand) {
  const Array& array = arrays_[operand];
  std::vector<char> bytes(array.buffer.size());
  for (std::size_t i = 0; i < array.values.size(); ++i) {
    const std::uint32_t bits = encode(gemm_.dtype, array.values[i]);
    std::memcpy(&bytes[i * size_of(gemm_.dtype)], &bits, size_of(gemm_.dtype));
  }
  engine_->upload(array.buffer, bytes.data(), bytes.size());
}

void GemmCase::set(std::size_t operand, std::int64_t index, float value) {
  arrays_[operand].values.at(static_cast<std::size_t>(arrays_[operand].start + index)) = rounded(gemm_.dtype, value);
  upload(operand);
}

void GemmCase::run(const SearchSpace& space, const Config& config) {
  upload(2);
  const auto executable = engine_->prepare(space, config);
  const std::array spans = {gemm_.a, gemm_.b, gemm_.c, gemm_.bias.value_or(Span())};
  for (std::size_t i = 0; const Operand& operand : executable->operands())
    engine_->check_span(spans.at(i++), operand.bytes, operand.name);
  const Buffer workspace = engine_->allocate(executable->workspace_bytes());
  engine_->fill(workspace, 0xffffffff);
  engine_->run(*executable, spans, std::array<Scalar, 2>{gemm_.alpha, gemm_.beta}, workspace);
}

double GemmCase::at(std::size_t operand, std::int64_t index) const {
  return arrays_[operand].values[static_cast<std::size_t>(arrays_[operand].start + index)];
}

/// The result, and the sum of the magnitudes that went into it.
std::pair<double, double> GemmCase::expected(std::int64_t matrix, std::int64_t row, std::int64_t column) const {
  const auto [shape, a, b, c, reads_c, bias, bias_address, activation] = gemm_layout(gemm_);
  double sum = 0;
  double magnitude = 1;
  const auto add = [&](double term) {
    sum += term;
    magnitude += std::abs(term);
  };
  for (std::int64_t i = 0; i < shape.k; ++i) {
    add(gemm_.alpha * at(0, (matrix * a.stride) + (shape.trans_a ? (i * a.leading) + row : (row * a.leading) + i)) *
        at(1, (matrix * b.stride) + (shape.trans_b ? (column * b.leading) + i : (i * b.leading) + column)));
  }
  if (reads_c) add(gemm_.beta * at(2, (matrix * c.stride) + (row * c.leading) + column));
  if (gemm_.bias) add(at(3, gemm_.bias_axis == BiasAxis::row ? row : column));
  return {activate(activation, sum), magnitude};
}

std::vector<std::uint32_t> GemmCase::result_bits() const {
  const Array& c = arrays_[2];
  std::vector<char> bytes(c.buffer.size());
  engine_->download(bytes.data(), c.buffer, bytes.size());
  std::vector<std::uint32_t> bits(c.values.size());
  for (std::size_t i = 0; i < bits.size(); ++i)
    std::memcpy(&bits[i], &bytes[i * size_of(gemm_.dtype)], size_of(gemm_.dtype));
  return bits;
}

testing::AssertionResult GemmCase::check() const {
  const MatrixLayout c = gemm_layout(gemm_).c;
  const std::uint32_t untouched = encode(gemm_.dtype, NAN);
  std::vector<std::uint32_t> bits = result_bits();
  for (std::int64_t i = 0; i < gemm_.batch * gemm_.m * gemm_.n; ++i) {
    const std::int64_t matrix = i / (gemm_.m * gemm_.n);
    const std::int64_t row = i / gemm_.n % gemm_.m;
    const std::int64_t column = i % gemm_.n;
    const auto index = static_cast<std::size_t>(arrays_[2].start + (matrix * c.stride) + (row * c.leading) + column);
    const double actual = decode(gemm_.dtype, std::exchange(bits[index], untouched));
    const auto [wanted, magnitude] = expected(matrix, row, column);
    const double allowed = (storage_roundoff(gemm_.dtype) * std::abs(wanted)) + (0x1p-20 * magnitude);
    const bool matches = std::isfinite(wanted) ? std::abs(actual - wanted) <= allowed
                                               : actual == wanted || (std::isnan(actual) && std::isnan(wanted));
    if (!matches)
      return testing::AssertionFailure() << fmt::format("C[{}][{}][{}] is {}, not {}", matrix, row, column, actual,
                                                        wanted);
  }
  const auto stray = std::ranges::find_if(bits, [&](std::uint32_t each) { return each != untouched; });
  if (stray != bits.end())
    return testing::AssertionFailure() << "a write outside C, at " << stray - bits.begin() - arrays_[2].start;
  return testing::AssertionSuccess();
}

std::string describe(const Gemm& gemm) {
  std::string text = fmt::format("alpha={} beta={}", gemm.alpha, gemm.beta);
  for (const auto& [name, value] : gemm_call(gemm_layout(gemm)).variables) text += fmt::format(" {}={}", name, value);
  return text;
}

}  // namespace vktune::test

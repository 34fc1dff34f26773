#include "ops/attention/attention_call.hpp"
#include "ops/attention/attention_shapes.hpp"

#include <algorithm>
#include <cmath>

#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"

namespace vktune {
namespace {

using enum AttentionLayout::Slot;

constexpr std::int64_t kMaxHeadSize = 512;
constexpr std::int64_t kMaxRows = std::int64_t{1} << 30;

double real(std::int64_t size) {
  return static_cast<double>(size);
}

/// The textbook formulas on the dense call's inputs. A row counts through batch, heads and length.
class HostAttention {
 public:
  HostAttention(const AttentionShape& shape, const InputReader& input) : shape_(shape), input_(&input) {}

  double forward(std::int64_t row, std::optional<std::int64_t> column) const {
    double total = 0;
    double sum = 0;
    for (const std::int64_t other : keys_of(row)) {
      const double weight = std::exp(score(row, other));
      total += weight;
      if (column) sum += weight * at(value, other, *column);
    }
    return column ? sum / total : std::log(total);
  }

  double gradient(std::size_t slot, std::int64_t row, std::int64_t column) const {
    double sum = 0;
    if (slot == dq) {
      for (const std::int64_t other : keys_of(row)) sum += score_gradient(row, other) * at(key, other, column);
      return sum;
    }
    for (const std::int64_t other : queries_of(row)) {
      sum += slot == dk ? score_gradient(other, row) * at(query, other, column)
                        : probability(other, row) * at(grad_output, other, column);
    }
    return sum;
  }

 private:
  double at(std::size_t slot, std::int64_t row, std::int64_t column) const {
    const std::int64_t width = slot == query || slot == key ? shape_.head_dim : shape_.value_dim;
    return (*input_)(slot, static_cast<std::uint64_t>(slot == logsumexp ? row : (row * width) + column));
  }

  Sizes keys_of(std::int64_t row) const {
    const std::int64_t count = shape_.causal ? std::min((row % shape_.q_len) + 1, shape_.kv_len) : shape_.kv_len;
    Sizes rows;
    for (std::int64_t i = 0; i < count; ++i) rows.push_back((row / shape_.q_len / shape_.group() * shape_.kv_len) + i);
    return rows;
  }

  Sizes queries_of(std::int64_t row) const {
    Sizes rows;
    for (std::int64_t member = 0; member < shape_.group(); ++member) {
      const std::int64_t head = (row / shape_.kv_len * shape_.group()) + member;
      for (std::int64_t i = shape_.causal ? row % shape_.kv_len : 0; i < shape_.q_len; ++i)
        rows.push_back((head * shape_.q_len) + i);
    }
    return rows;
  }

  double score(std::int64_t query_row, std::int64_t key_row) const {
    double sum = 0;
    for (std::int64_t i = 0; i < shape_.head_dim; ++i) sum += at(query, query_row, i) * at(key, key_row, i);
    return sum * shape_.usual_scale();
  }

  double probability(std::int64_t query_row, std::int64_t key_row) const {
    return std::exp(score(query_row, key_row) - at(logsumexp, query_row, 0));
  }

  double score_gradient(std::int64_t query_row, std::int64_t key_row) const {
    double sum = 0;
    for (std::int64_t i = 0; i < shape_.value_dim; ++i)
      sum += at(grad_output, query_row, i) * (at(value, key_row, i) - at(output, query_row, i));
    return sum * probability(query_row, key_row) * shape_.usual_scale();
  }

  AttentionShape shape_;
  const InputReader* input_;
};

class AttentionProblem final : public Problem {
 public:
  explicit AttentionProblem(const AttentionShape& shape) : shape_(shape) {}

  std::string_view family() const override { return "attention"; }
  DType dtype() const override { return shape_.dtype; }

  std::vector<Field> fields() const override {
    return {{.name = "pass", .value = shape_.is_backward ? "backward" : "forward", .is_default = !shape_.is_backward},
            {.name = "batch", .value = shape_.batch, .is_default = shape_.batch == 1},
            {.name = "heads", .value = shape_.heads},
            {.name = "kv_heads", .value = shape_.kv_heads, .is_default = shape_.kv_heads == shape_.heads},
            {.name = "q_len", .value = shape_.q_len},
            {.name = "kv_len", .value = shape_.kv_len},
            {.name = "head_dim", .value = shape_.head_dim},
            {.name = "value_dim", .value = shape_.value_dim, .is_default = shape_.value_dim == shape_.head_dim},
            {.name = "causal", .value = shape_.causal ? 1 : 0, .is_default = !shape_.causal}};
  }

  /// The products that the mathematics needs: two forward and five backward, on the scores that are not hidden.
  double flops() const override {
    const double seen = real(keys_seen());
    const double scores = (real(shape_.q_len) * seen) - (shape_.causal ? seen * (seen - 1) / 2 : 0);
    const std::int64_t depth =
        shape_.is_backward ? (3 * shape_.head_dim) + (2 * shape_.value_dim) : shape_.head_dim + shape_.value_dim;
    return 2 * real(shape_.batch * shape_.heads) * scores * real(depth);
  }

  double bytes() const override {
    const double queries = real(shape_.batch * shape_.heads * shape_.q_len);
    const double keys = real(shape_.batch * shape_.kv_heads * keys_seen());
    const double row_bytes = real(shape_.head_dim + shape_.value_dim) * static_cast<double>(size_of(dtype()));
    return ((shape_.is_backward ? 2 : 1) * (queries + keys) * row_bytes) + (4 * queries);
  }

  std::optional<double> distance(const Problem& other) const override {
    const auto* attention = dynamic_cast<const AttentionProblem*>(&other);
    if (attention == nullptr) return std::nullopt;
    const AttentionShape& theirs = attention->shape_;
    if (!is_as_wide_as(other) || theirs.is_backward != shape_.is_backward) return std::nullopt;
    // The head size decides what fits in registers.
    return (4 * doublings(std::max(shape_.head_dim, shape_.value_dim), std::max(theirs.head_dim, theirs.value_dim))) +
           doublings(shape_.q_len, theirs.q_len) + doublings(shape_.kv_len, theirs.kv_len) +
           doublings(shape_.batch * shape_.heads, theirs.batch * theirs.heads) +
           doublings(shape_.group(), theirs.group()) + (shape_.causal == theirs.causal ? 0 : 1) + dtype_distance(other);
  }

  /// Backward, the logsumexp is an input, and suits only scores of the usual size. In f16 a score's gradient would
  /// overflow.
  Outliers outliers() const override {
    // Keys in a half often tie in the element that a query's outlier meets. Their weights then hang on the rest of the
    // score, which must not be lost in rounding.
    const double of_query = dtype() == DType::f32 ? outlier_size(DType::f32) : outlier_size(DType::f16);
    if (!shape_.is_backward) return {.operands = {value, query}, .size = outlier_size(dtype()), .later_size = of_query};
    return {.operands = {grad_output}, .size = dtype() == DType::f16 ? 0x1p8 : outlier_size(dtype())};
  }

  Call dense_call() const override {
    Call call = attention_call(AttentionLayout::dense(shape_));
    // Forward, scores that are far apart, so that a row's maximum moves. Backward, weights that sum to about 1.
    if (!shape_.is_backward) call.operands[query].distribution = {.radius = 8};
    call.operands[logsumexp].distribution = {.centre = std::round(4 * std::log(static_cast<float>(keys_seen()))) / 4,
                                             .radius = 0.25};
    if (!shape_.is_backward) return call;
    // A value that equalled the output would cancel an outlier of the gradient exactly, and so hide it from the check.
    const float step = dtype() == DType::f32 ? 0x1p-22F : 0x1p-6F;
    call.operands[value].distribution = {.step = step};
    call.operands[output].distribution = {.centre = step / 2, .step = step};
    return call;
  }

  double host_result(std::size_t operand, std::uint64_t element, const InputReader& input) const override {
    const HostAttention host(shape_, input);
    const auto index = static_cast<std::int64_t>(element);
    if (operand == logsumexp) return host.forward(index, std::nullopt);
    const std::int64_t width = operand == dq || operand == dk ? shape_.head_dim : shape_.value_dim;
    return operand == output ? host.forward(index / width, index % width)
                             : host.gradient(operand, index / width, index % width);
  }

  double host_flops(std::size_t operand) const override {
    return 2 * real(terms(operand)) * real(shape_.head_dim + (shape_.is_backward ? 2 * shape_.value_dim : 1));
  }

  ProblemPtr miniature() const override {
    constexpr std::int64_t kMostTerms = 512;
    if (terms(output) <= kMostTerms && (!shape_.is_backward || terms(dk) <= kMostTerms)) return nullptr;
    AttentionShape small = shape_;
    const std::int64_t group = std::min<std::int64_t>(shape_.group(), 4);
    small.batch = std::min<std::int64_t>(shape_.batch, 2);
    small.kv_heads = std::min<std::int64_t>(shape_.kv_heads, 2);
    small.heads = group * small.kv_heads;
    small.q_len = std::min(shape_.q_len, kMostTerms / 4);
    small.kv_len = std::min(shape_.kv_len, kMostTerms / 4);
    return attention_problem(small);
  }

  /// docs/attention.md derives these.
  Tolerance tolerance(std::size_t operand, DType stored) const override {
    constexpr double kRoundoff = 0x1p-24;
    const double count = real(terms(operand));
    const double truncation = dtype() == DType::f32 ? 0 : kRoundoff * count / 8;
    const double summing = (4 * kRoundoff * std::sqrt(count)) + truncation;
    const double relative = storage_roundoff(stored) + summing;
    if (!shape_.is_backward) return {.absolute = (1024 * kRoundoff) + relative, .relative = relative};
    const double gain = operand == dv ? 1 : std::sqrt(real(shape_.value_dim) / real(shape_.head_dim));
    const double typical = gain * std::sqrt(count) / real(keys_seen());
    const double underflow = stored == DType::f16 ? 2 * kRoundoff * std::sqrt(count) : 0;
    return {.absolute = (typical * ((256 * kRoundoff) + (6 * relative))) + underflow, .relative = relative};
  }

 protected:
  /// The batch, the heads, the queries and the keys, and the head's size.
  std::string brief() const override {
    return fmt::format("{}{}x{}{}x{}{}x{}{}", shape_.is_backward ? "grad " : "", shape_.batch, shape_.heads,
                       shape_.kv_heads == shape_.heads ? "" : fmt::format("/{}", shape_.kv_heads), shape_.q_len,
                       shape_.kv_len == shape_.q_len ? "" : fmt::format("/{}", shape_.kv_len), shape_.head_dim,
                       shape_.causal ? " causal" : "");
  }

 private:
  std::int64_t keys_seen() const { return shape_.causal ? std::min(shape_.q_len, shape_.kv_len) : shape_.kv_len; }

  /// The most terms that a result sums.
  std::int64_t terms(std::size_t operand) const { return operand >= dk ? shape_.group() * shape_.q_len : keys_seen(); }

  AttentionShape shape_;
};

ProblemPtr parse_attention(const FieldReader& fields, DType dtype) {
  const std::int64_t heads = fields.integer("heads", 1);
  const std::int64_t q_len = fields.integer("q_len", 1);
  const std::int64_t head_dim = fields.integer("head_dim", 1);
  return attention_problem({.batch = fields.integer("batch", 1, 1),
                            .heads = heads,
                            .kv_heads = fields.integer("kv_heads", 1, heads),
                            .q_len = q_len,
                            .kv_len = fields.integer("kv_len", 1, q_len),
                            .head_dim = head_dim,
                            .value_dim = fields.integer("value_dim", 1, head_dim),
                            .causal = fields.flag("causal", false),
                            .is_backward = fields.choice("pass", {"forward", "backward"}, "forward") == 1,
                            .dtype = dtype});
}

}  // namespace

double AttentionShape::usual_scale() const {
  return 1 / std::sqrt(real(head_dim));
}

void AttentionShape::check() const {
  require_f32_or_half("attention", dtype);
  if (kv_heads > heads || group() * kv_heads != heads)
    fail<InputError>("the {} heads of the queries are not a multiple of the {} of the keys", heads, kv_heads);
  for (const auto& [name, size] : {std::pair("queries and keys", head_dim), {"values", value_dim}}) {
    if (size < 1 || size > kMaxHeadSize)
      fail<InputError>("the head size of the {} is {}, but must be from 1 to {}", name, size, kMaxHeadSize);
  }
  if (checked_product({batch, heads, q_len}).value_or(kMaxRows + 1) > kMaxRows) {
    fail<InputError>("batch * heads * queries = {} * {} * {} is above the limit of {}", batch, heads, q_len, kMaxRows);
  }
  if (checked_product({batch, kv_heads, kv_len}).value_or(kMaxRows + 1) > kMaxRows) {
    fail<InputError>("batch * heads * keys = {} * {} * {} is above the limit of {}", batch, kv_heads, kv_len, kMaxRows);
  }
}

ProblemPtr attention_problem(const AttentionShape& shape) {
  shape.check();
  return std::make_shared<AttentionProblem>(shape);
}

Family attention_family() {
  return {.name = "attention",
          .keys = {"pass", "batch", "heads", "kv_heads", "q_len", "kv_len", "head_dim", "value_dim", "causal"},
          .parse = parse_attention,
          .shapes = attention_shapes()};
}

}  // namespace vktune

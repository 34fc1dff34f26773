#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "generator/formula/formula.hpp"

namespace vktune {
namespace {

/// One that is defined by a formula. The primitives are operators too.
struct Operator {
  std::string_view name;
  std::string_view definition;
};

/// Names and the order of arguments are ATen's. A new row needs a case in tools/record_operators.py.
constexpr auto kOperators = std::to_array<Operator>({
    {"copy", "(a) a"},
    {"fill", "(; value) value"},
    {"masked_fill", "(a, mask; value) mask ? value : a"},

    // Arithmetic
    {"add", "(a, b; alpha = 1) a + alpha * b"},
    {"sub", "(a, b; alpha = 1) a - alpha * b"},
    {"rsub", "(a, b; alpha = 1) b - alpha * a"},
    {"addcmul", "(a, b, c; value = 1) a + value * b * c"},
    {"addcdiv", "(a, b, c; value = 1) a + value * b / c"},
    {"lerp", "(a, b, weight) gap = b - a; abs(weight) < 0.5 ? a + weight * gap : b - gap * (1 - weight)"},
    {"square", "(a) 1 * a * a"},  // the 1 makes a boolean an integer
    {"reciprocal", "(a) 1 / a"},
    {"lcm", "(a, b) abs(div_trunc(a, gcd(a, b)) * b)"},
    {"frac", "(a) a - trunc(a)"},
    {"deg2rad", "(a) a * 0.017453292519943295"},
    {"rad2deg", "(a) a * 57.29577951308232"},
    {"clamp", "(a; min, max) minimum(maximum(a, min), max)"},
    {"clamp_min", "(a; min) maximum(a, min)"},
    {"clamp_max", "(a; max) minimum(a, max)"},
    {"fmin", "(a, b) isnan(b) || a < b ? a : b"},
    {"fmax", "(a, b) isnan(b) || a > b ? a : b"},
    {"heaviside", "(a, b) a == 0 ? b : a > 0"},

    // Predicates and special values. A mention of inf would make integers floats.
    {"logical_xor", "(a, b) !a != !b"},
    {"isnan", "(a) a != a"},
    {"isinf", "(a) a == a && !isfinite(a)"},
    {"isposinf", "(a) a > 0 && !isfinite(a)"},
    {"isneginf", "(a) a < 0 && !isfinite(a)"},
    {"isfinite", "(a) a == 0 || a == a && a * 4 != a"},  // Mesa 22 takes a * 0 for 0, whatever it is told
    {"nan_to_num",
     "(a; not_a_number, posinf, neginf) isfinite(a) ? a : a > 0 ? posinf : a < 0 ? neginf : not_a_number"},

    // Logarithms
    {"logaddexp", "(a, b) maximum(a, b) + log1p(exp(a == b ? 0 : -abs(a - b)))"},
    {"logaddexp2", "(a, b) maximum(a, b) + log1p(exp2(a == b ? 0 : -abs(a - b))) * 1.4426950408889634"},
    {"xlogy", "(a, b) a == 0 && !isnan(b) ? 0 : a * log(b)"},
    {"xlog1py", "(a, b) a == 0 && !isnan(b) ? 0 : a * log1p(b)"},
    {"logit", "(a; eps = -1) p = eps < 0 ? a : a < eps ? eps : a > 1 - eps ? 1 - eps : a; log(p / (1 - p))"},
    {"sinc", "(a) abs(a) < 1e-30 ? 1 : sin(pi * a) / (pi * a)"},

    // Special functions. Most are primitives.
    {"entr", "(a) a < 0 ? -inf : a == 0 ? 0 : -a * log(a)"},
    {"spherical_bessel_j0", "(a) isinf(a) ? 0 : abs(a) < 1e-9 ? 1 : sin(a) / a"},

    // Activations
    {"relu", "(a) a < 0 ? 0 : a"},
    {"threshold", "(a; threshold, value) a <= threshold ? value : a"},
    {"hardtanh", "(a; min = -1, max = 1) clamp(a, min, max)"},
    {"leaky_relu", "(a; slope = 0.01) a > 0 ? a : a * slope"},
    {"prelu", "(a, weight) leaky_relu(a, weight)"},
    {"elu", "(a; alpha = 1, scale = 1, input_scale = 1) a > 0 ? a * scale : expm1(a * input_scale) * (alpha * scale)"},
    {"gelu", "(a) a * ndtr(a)"},
    {"gelu_tanh", "(a) a * sigmoid(a * (1.5957691216057308 + 0.07135481627260025 * (a * a)))"},
    {"silu", "(a) a * sigmoid(a)"},
    {"mish", "(a) a * tanh(log1p(exp(a)))"},
    {"softplus", "(a; beta = 1, threshold = 20) a * beta > threshold ? a : log1p(exp(a * beta)) / beta"},
    {"log_sigmoid", "(a) minimum(a, 0) - log1p(exp(-abs(a)))"},
    {"hardsigmoid", "(a) clamp(a + 3, 0, 6) * 0.16666666666666666"},
    {"hardswish", "(a) a * hardsigmoid(a)"},
    {"hardshrink", "(a; lambda = 0.5) abs(a) <= lambda ? 0 : a"},
    {"softshrink", "(a; lambda = 0.5) abs(a) <= lambda ? 0 : a - copysign(lambda, a)"},
    {"glu", "(a, b) a * sigmoid(b)"},

    // Their gradients, from the input a or from the output y
    {"threshold_backward", "(grad, a; threshold) a <= threshold ? 0 : grad"},
    {"hardtanh_backward", "(grad, a; min = -1, max = 1) a > min && a < max ? grad : 0"},
    {"leaky_relu_backward", "(grad, a; slope = 0.01) a > 0 ? grad : grad * slope"},
    {"prelu_backward", "(grad, a, weight) a > 0 ? grad : grad * weight, a > 0 ? 0 : grad * a"},
    {"elu_backward",
     "(grad, a; alpha = 1, scale = 1, input_scale = 1)"
     "a > 0 ? grad * scale : grad * input_scale * (alpha * scale) * exp(a * input_scale)"},
    {"elu_backward_from_result",
     "(grad, y; alpha = 1, scale = 1, input_scale = 1)"
     "y > 0 ? grad * scale : grad * input_scale * (y + alpha * scale)"},
    {"gelu_backward", "(grad, a) grad * (ndtr(a) + a * (exp(-0.5 * a * a) * 0.3989422804014327))"},
    {"gelu_tanh_backward",
     "(grad, a) s = sigmoid(a * (1.5957691216057308 + 0.07135481627260025 * (a * a)));"
     "grad * (s + a * (s * (1 - s)) * (1.5957691216057308 + 0.21406444881780073 * (a * a)))"},
    {"silu_backward", "(grad, a) s = sigmoid(a); grad * s * (1 + a * (1 - s))"},
    {"mish_backward", "(grad, a) t = tanh(log1p(exp(a))); grad * (t + a * sigmoid(a) * (1 - t * t))"},
    {"softplus_backward", "(grad, a; beta = 1, threshold = 20) a * beta > threshold ? grad : grad * sigmoid(a * beta)"},
    {"log_sigmoid_backward", "(grad, a) grad * sigmoid(-a)"},
    {"hardsigmoid_backward", "(grad, a) abs(a) < 3 ? grad * 0.1666666716337204 : 0"},  // PyTorch's is a float
    {"hardswish_backward", "(grad, a) a <= -3 ? 0 : a >= 3 ? grad : grad * (a * 0.3333333333333333 + 0.5)"},
    {"hardshrink_backward", "(grad, a; lambda = 0.5) abs(a) > lambda ? grad : 0"},
    {"softshrink_backward", "(grad, a; lambda = 0.5) hardshrink_backward(grad, a, lambda)"},
    {"glu_backward", "(grad, a, b) s = sigmoid(b); grad * s, (1 - s) * s * grad * a"},
    {"sigmoid_backward", "(grad, y) grad * (1 - y) * y"},
    {"tanh_backward", "(grad, y) grad * (1 - y * y)"},
    {"logit_backward",
     "(grad, a; eps = -1) low = maximum(eps, 0);"
     "a >= low && a <= 1 - low ? grad / (a * (1 - a)) : eps < 0 ? nan : 0"},
    {"native_dropout_backward", "(grad, mask; scale) grad * mask * scale"},

    // Losses before their reduction. `norm` is 1 over the number of elements for a mean.
    {"mse_loss", "(a, target) square(a - target)"},
    {"mse_loss_backward", "(grad, a, target; norm = 1) 2 * norm * (a - target) * grad"},
    {"smooth_l1_loss",
     "(a, target; beta = 1) gap = abs(a - target); gap < beta ? 0.5 * gap * gap / beta : gap - 0.5 * beta"},
    {"smooth_l1_loss_backward",
     "(grad, a, target; beta = 1, norm = 1) gap = a - target;"
     "norm * grad * (gap <= -beta ? -1 : gap >= beta ? 1 : gap / beta)"},
    {"huber_loss",
     "(a, target; delta = 1) gap = abs(a - target); gap < delta ? 0.5 * gap * gap : delta * (gap - 0.5 * delta)"},
    {"huber_loss_backward", "(grad, a, target; delta = 1, norm = 1) norm * grad * clamp(a - target, -delta, delta)"},
    {"binary_cross_entropy", "(a, target) (target - 1) * maximum(log1p(-a), -100) - target * maximum(log(a), -100)"},
    {"binary_cross_entropy_backward",
     "(grad, a, target; norm = 1) grad * (a - target) / maximum((1 - a) * a, 9.999999960041972e-13) * norm"},

    // Layers
    {"batch_norm_inference",
     "(a, weight, bias, mean, variance; eps = 1e-5) (a - mean) * rsqrt(variance + eps) * weight + bias"},
});

}  // namespace

std::vector<std::string> operator_names() {
  std::vector<std::string> names;
  for (const Operator& each : kOperators) names.emplace_back(each.name);
  for (const Primitive& each : primitives()) names.emplace_back(each.name);
  return names;
}

std::optional<std::string> find_definition(std::string_view name) {
  if (const Primitive* const primitive = find_primitive(name)) {
    return fmt::format("({1}) {0}({1})", name, std::string_view("a, b, c").substr(0, (3 * primitive->arity) - 2));
  }
  const auto* const found = std::ranges::find(kOperators, name, &Operator::name);
  if (found == kOperators.end()) return std::nullopt;
  return std::string(found->definition);
}

}  // namespace vktune

// The classical orthogonal polynomials, each of x and of a degree that may vary between elements.

#include <ATen/ops/special_chebyshev_polynomial_t_meta.h>
#include <ATen/ops/special_chebyshev_polynomial_u_meta.h>
#include <ATen/ops/special_chebyshev_polynomial_v_meta.h>
#include <ATen/ops/special_chebyshev_polynomial_w_meta.h>
#include <ATen/ops/special_hermite_polynomial_h_meta.h>
#include <ATen/ops/special_hermite_polynomial_he_meta.h>
#include <ATen/ops/special_laguerre_polynomial_l_meta.h>
#include <ATen/ops/special_legendre_polynomial_p_meta.h>
#include <ATen/ops/special_shifted_chebyshev_polynomial_t_meta.h>
#include <ATen/ops/special_shifted_chebyshev_polynomial_u_meta.h>
#include <ATen/ops/special_shifted_chebyshev_polynomial_v_meta.h>
#include <ATen/ops/special_shifted_chebyshev_polynomial_w_meta.h>

#include "torch_ops/operators/special.hpp"

namespace vk_torch {
namespace {

struct PolynomialFamily {
  const char* first;  // of degree 1
  const char* next;   // of degree k + 1, from p of degree k and o of degree k - 1
  // Where a closed form takes the place of the recurrence, and that form. `parity` is (-1)^n, `angle` is acos(|x|), and
  // `most` is the degree above which PyTorch gives up on Hermite's.
  const char* is_closed;
  const char* closed;
};

// The recurrence is exact for small degrees at short x. Angles are taken from the nearer end, as they lose digits at
// pi.
constexpr const char* kChebyshevStep = "2 * x * p - o";
constexpr const char* kChebyshevIsClosed = "n > 8 && abs(x) <= 1";
constexpr PolynomialFamily kChebyshevT{"x", kChebyshevStep, kChebyshevIsClosed,
                                       "(x < 0 ? parity : 1) * cos(n * angle)"};
constexpr PolynomialFamily kChebyshevU{
    "2 * x", kChebyshevStep, kChebyshevIsClosed,
    "(x < 0 ? parity : 1) * (angle == 0 ? n + 1 : sin((n + 1) * angle) / sin(angle))"};
constexpr PolynomialFamily kChebyshevV{"2 * x - 1", kChebyshevStep, kChebyshevIsClosed,
                                       "x < 0 ? parity * sines : cosines"};
constexpr PolynomialFamily kChebyshevW{"2 * x + 1", kChebyshevStep, kChebyshevIsClosed,
                                       "x < 0 ? parity * cosines : sines"};
constexpr PolynomialFamily kHermiteH{"2 * x", "2 * x * p - 2 * k * o", "n > most", "nan"};
constexpr PolynomialFamily kHermiteHe{"x", "x * p - k * o", "n > most", "nan"};
constexpr PolynomialFamily kLaguerre{"1 - x", "((2 * k + (1 - x)) * p - k * o) / (k + 1)", "x == 0", "1"};
constexpr PolynomialFamily kLegendre{"x", "((2 * k + 1) * x * p - k * o) / (k + 1)", "abs(x) == 1",
                                     "x < 0 ? parity : 1"};

Tensor evaluate_family(const PolynomialFamily& family, const Tensor& x, const Tensor& degree, at::ScalarType type) {
  const Tensor value = fresh_like(x);
  const Tensor before = fresh_like(x);
  const Tensor last = fresh_like(x);  // the degree at which an element's recurrence ends
  // As on the CPU, a degree that i64 cannot hold counts as negative.
  compute(c10::str("(x, degree, most) n = degree < 9223372036854775807.0 ? trunc(degree) : -1;"
                   "parity = 1 - 2 * fmod(n, 2); angle = acos(abs(x));"
                   "sines = angle == 0 ? 2 * n + 1 : sin((n + 0.5) * angle) / sin(0.5 * angle);"
                   "cosines = cos((n + 0.5) * angle) / cos(0.5 * angle); is_closed = ",
                   family.is_closed, "; n < 0 ? 0 : n == 0 ? 1 : is_closed ? (", family.closed, ") : ", family.first,
                   ", 1, is_closed ? 0 : n"),
          {x, degree, type == at::kDouble ? 512 : 128}, {value, before, last});
  const std::string step = c10::str("(x, p, o, last, k) k < last ? ", family.next, " : p, p");
  // Overflow soon makes NaN, which ends the longest recurrences. So their length is found anew as they go.
  for (std::int64_t k = 1;;) {
    const auto longest = computed("(last, p) isnan(p) ? 0 : last", {last, value}).max().item<double>();
    const auto end = static_cast<std::int64_t>(std::clamp(longest, 0.0, static_cast<double>(k + 256)));
    for (; k < end; ++k) compute(step, {x, value, before, last, k}, {value, before});
    if (static_cast<double>(k) >= longest) return value;
  }
}

template <const PolynomialFamily& Family, bool IsShifted = false>
Tensor orthogonal_polynomial(const Tensor& x, const Tensor& degree, at::ScalarType type) {
  return evaluate_family(Family, IsShifted ? computed("(x) 2 * x - 1", {x}) : x, degree, type);
}

const AtStart kOrthogonalPolynomials([] {
  ADD_SPECIAL(special_chebyshev_polynomial_t, orthogonal_polynomial<kChebyshevT>);
  ADD_SPECIAL(special_chebyshev_polynomial_u, orthogonal_polynomial<kChebyshevU>);
  ADD_SPECIAL(special_chebyshev_polynomial_v, orthogonal_polynomial<kChebyshevV>);
  ADD_SPECIAL(special_chebyshev_polynomial_w, orthogonal_polynomial<kChebyshevW>);
  ADD_SPECIAL(special_shifted_chebyshev_polynomial_t, orthogonal_polynomial<kChebyshevT, true>);
  ADD_SPECIAL(special_shifted_chebyshev_polynomial_u, orthogonal_polynomial<kChebyshevU, true>);
  ADD_SPECIAL(special_shifted_chebyshev_polynomial_v, orthogonal_polynomial<kChebyshevV, true>);
  ADD_SPECIAL(special_shifted_chebyshev_polynomial_w, orthogonal_polynomial<kChebyshevW, true>);
  ADD_SPECIAL(special_hermite_polynomial_h, orthogonal_polynomial<kHermiteH>);
  ADD_SPECIAL(special_hermite_polynomial_he, orthogonal_polynomial<kHermiteHe>);
  ADD_SPECIAL(special_laguerre_polynomial_l, orthogonal_polynomial<kLaguerre>);
  ADD_SPECIAL(special_legendre_polynomial_p, orthogonal_polynomial<kLegendre>);
});

}  // namespace
}  // namespace vk_torch

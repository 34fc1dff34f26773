// The classical orthogonal polynomials, each of x and of a degree that may vary between elements.

const int kMathChebyshevT = 0, kMathChebyshevU = 1, kMathChebyshevV = 2, kMathChebyshevW = 3;
const int kMathHermiteH = 4, kMathHermiteHe = 5, kMathLaguerre = 6, kMathLegendre = 7;

// A longer recurrence could outlast a GPU's watchdog, so it gives NaN.
const int kMathHighestDegree = 65536;

// Up to this degree the recurrence is quicker than the closed form. It is also exact for small degrees at short x.
#if MATH_HAS_SPARE_BITS
const int kMathLongestChebyshev = 48;
#else
const int kMathLongestChebyshev = 8;
#endif

// The polynomial of degree k + 1, from those of degree k and k - 1.
precise Float math_next_polynomial(const int family, Float x, Float k, Float p, Float before) {
  if (family == kMathHermiteH) return 2 * x * p - 2 * k * before;
  if (family == kMathHermiteHe) return x * p - k * before;
  if (family == kMathLaguerre) return math_inner_div((2 * k + (1 - x)) * p - k * before, k + 1);
  if (family == kMathLegendre) return math_inner_div((2 * k + 1) * x * p - k * before, k + 1);
  return 2 * x * p - before;
}

// Overflow soon makes NaN, which ends the loop. Lavapipe limits a thread's turns, so each takes several steps.
precise Float math_recurrence(const int family, Float x, Float n) {
  Float p = family == kMathChebyshevU || family == kMathHermiteH ? 2 * x : family == kMathLaguerre ? 1 - x : x;
  if (family == kMathChebyshevV || family == kMathChebyshevW) p = 2 * x + (family == kMathChebyshevV ? -1 : 1);
  const Float last = n > kMathHighestDegree ? 1 : n;
  Float before = 1, k = 1;
#if MATH_HAS_SPARE_BITS
  // Unrolled, the usual degrees have constant coefficients and need no division.
  [[unroll]] for (int known = 1; known < 12; ++known) {
    if (known >= int(last)) break;
    const Float next = math_next_polynomial(family, x, Float(known), p, before);
    before = p;
    p = next;
  }
  k = min(last, 12);
#endif
  while (k < last && !isnan(p)) {
    [[unroll]] for (int step = 0; step < 4; ++step) {
      const Float next = math_next_polynomial(family, x, k, p, before);
      before = p;
      p = k++ < last ? next : p;
    }
  }
  return k < n ? MATH_NAN : p;
}

// But for its sign. The angle is taken from the nearer end, as it loses digits at pi.
precise Float math_closed_chebyshev(const int family, Float x, Float n) {
  const Float angle = math_acos(abs(x)), shift = family == kMathChebyshevT ? 0 : family == kMathChebyshevU ? 1 : 0.5;
  const Float2 above = math_sin_cos((n + shift) * angle), below = math_sin_cos(shift * angle);
  const bool has_sines = family == kMathChebyshevU || family == (x < 0 ? kMathChebyshevV : kMathChebyshevW);
  const Float2 ratio = !has_sines ? Float2(above.y, below.y) : angle == 0 ? Float2(n + shift, shift) : Float2(above.x, below.x);
  return math_div(ratio.x, ratio.y);
}

precise Float math_orthogonal(const int family, Float x, Float degree) {
  // As in PyTorch, a degree that i64 cannot hold counts as negative, and Hermite's end where they would overflow.
  const Float n = degree < MATH_TWO_TO(63) ? math_trunc(degree) : -1;
  const Float parity = x < 0 && !math_is_whole(0.5 * n) ? -1 : 1;
  if (n <= 0) return Float(n == 0);
  if ((family == kMathHermiteH || family == kMathHermiteHe) && n > (REAL == F64 ? 512 : 128)) return MATH_NAN;
  if (family == kMathLaguerre && x == 0 || family == kMathLegendre && abs(x) == 1) return parity;
  if (family <= kMathChebyshevW && n > kMathLongestChebyshev && abs(x) <= 1) return parity * math_closed_chebyshev(family, x, n);
  return math_recurrence(family, x, n);
}

precise Float math_shifted_chebyshev(const int family, Float x, Float degree) { return math_orthogonal(family, 2 * x - 1, degree); }

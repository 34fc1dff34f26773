// The laws that are drawn by rejection, with a thread for each element.

#define STRIDE_SETS 1
#include "common/untuned.glsl"
#include "fill/philox.glsl"

// The logarithm of a float's sample needs more digits than it, and more range.
#if LAW == LOG_GAMMA
#define Sample double
#else
#define Sample Real
#endif

BEGIN_ARGUMENTS {
  Address first, second, target;
  Sample least;
  Index count;
  DRAW;
  uint first_group;
} END_ARGUMENTS;

#include "random/units.glsl"

// A round keeps its candidate at least two times in three, so only bad parameters could use up all.
const int kRounds = 64;

Real4 units_of_round(int number) { return draw_units(words_of(OWN_ITEM) + uvec2(0, number << 24)); }

#if LAW == GAMMA || LAW == LOG_GAMMA
const Real kThird = MATH_BY_TYPE(1.0 / 3, 1.0lf / 3);

// By Marsaglia and Tsang's method. A shape under 1 is raised by 1, and its sample scaled down by a power of a unit.
precise Sample draw_sample() {
  const Real shape = READ(FIRST, args.first, OWN_ITEM);
  const Real centre = (shape < 1 ? shape + 1 : shape) - kThird, width = math_rsqrt(centre) * kThird;
  Real step = 0;
  Real4 units;
  [[dont_unroll]] for (int number = 0; number < kRounds; ++number) {
    units = units_of_round(number);
    const Real noise = normals_of(units.xy).x, square = noise * noise;
    if (noise * width <= -1) continue;
    step = noise * width;
    if (units.z > 0.0331 * square * square) break;
    // exp(u) - 1 - u, which would cancel for a small u.
    const Real u = 3 * math_log1p(step);
    const Real rest = abs(u) < 0.34 ? u * u * math_exp_polynomial(u) : step * fma(step, step + 3, 3) - u;
    if (!(wait_of(units.z) < centre * rest - 0.5 * square)) break;
  }
  const Sample log_scale = math_is_zero(shape) ? -MATH_INFINITY : shape < 1 ? -math_div(Sample(wait_of(units.w)), Sample(shape)) : 0;
  const Sample root = 1 + Sample(step), cube = root * root * root;
#if LAW == GAMMA
  const Sample value = centre * cube * math_exp(log_scale);
#elif REAL == F32
  const Sample value = math_inner_log(centre * cube) + log_scale;
#else
  const Sample value = math_log(centre) + 3 * math_log1p(step) + log_scale;
#endif
  return shape >= 0 ? (value < args.least ? args.least : value) : MATH_NAN;
}
#else
// A binomial law counts its rarer outcome. Poisson's is its limit, with a chance of 0.
Real mean, trials, chance;

// For a mean under 10, whose tail beyond these steps is less than a rounding.
Real count_by_inversion() {
  const Real odds = math_div(chance, 1 - chance);
  Real rest = units_of_round(0).x, mass = math_exp(LAW == POISSON ? -mean : trials * math_log1p(-chance)), count = 0;
  [[dont_unroll]] for (int number = 0; number < kRounds && rest >= mass; ++number) {
    rest -= mass;
    mass *= (LAW == POISSON ? mean : (trials - count) * odds) * math_quick_reciprocal(count + 1);
    if (!(mass > 0)) break;
    ++count;
  }
  return count;
}

// The mass of a binomial count is in proportion to Poisson's for it, times that for the other trials.
Real log_mass_of(Real count) {
  Real sum = 0;
  [[dont_unroll]] for (int side = 0; side < (LAW == POISSON ? 1 : 2); ++side) {
    sum += math_log_poisson_mass(side == 0 ? count : trials - count, side == 0 ? mean : trials - mean);
  }
  return sum;
}

// Hörmann's transformed rejection. `a` and `b` are the widths of its hat, and `sure` is the height of a box under the law.
Real count_under_hat() {
  const Real spread = math_sqrt(mean * (1 - chance)), b = (LAW == POISSON ? 0.931 : 1.15) + 2.53 * spread;
#if LAW == POISSON
  const Real centre = mean + 0.43, a = 0.02483 * b - 0.059, sure = 0.9277 - 3.6224 * math_quick_reciprocal(b - 2);
  const Real height = 1.1239 + 1.1328 * math_quick_reciprocal(b - 3.4), at_mode = 0;
#else
  const Real centre = mean + 0.5, a = 0.0248 * b + 0.01 * chance - 0.0873, sure = 0.92 - 4.2 * math_quick_reciprocal(b);
  const Real height = (2.83 + 5.1 * math_quick_reciprocal(b)) * spread, at_mode = log_mass_of(math_floor(mean + chance));
#endif
  Real4 units;
  [[dont_unroll]] for (int number = 0; number < kRounds; ++number) {
    units = number % 2 == 0 ? units_of_round(number) : units.zwxy;
    const Real u = units.x - 0.5, edge = 0.5 - abs(u), steepness = math_quick_reciprocal(max(edge, MATH_TWO_TO(-54)));
    const Real count = math_floor((2 * a * steepness + b) * u + centre);
    if (edge >= 0.07 && units.y <= sure) return count;
    if (count < 0 || (LAW == BINOMIAL && count > trials)) continue;
    if (math_log(math_div(units.y * height, a * steepness * steepness + b)) <= log_mass_of(count) - at_mode) return count;
  }
  return math_floor(mean);
}

// From 1e36 on, the whole law lies within a rounding of its mean.
Real draw_count() { return mean < 10 ? count_by_inversion() : mean < 1e36 ? count_under_hat() : mean; }

Real draw_sample() {
  const Real first = READ(FIRST, args.first, OWN_ITEM);
#if LAW == POISSON
  mean = first;
  trials = chance = 0;
  return mean < 0 ? MATH_NAN : draw_count();
#else
  const Real given = READ(SECOND, args.second, OWN_ITEM);
  trials = first < 0 ? 0 : math_floor(first);
  if (trials == 0 || given <= 0) return 0;
  if (given >= 1) return trials;
  chance = given > 0.5 ? 1 - given : given;
  mean = trials * chance;
  const Real rare = draw_count();
  return given > 0.5 ? trials - rare : rare;
#endif
}
#endif

void main() {
  if (OWN_ITEM >= args.count) return;
  const Sample value = draw_sample();
  WRITE(TARGET, args.target, OWN_ITEM, value)
}

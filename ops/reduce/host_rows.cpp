#include "ops/reduce/host_rows.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace vktune::host {
namespace {

template <typename Term>
double total(const HostRow& row, const Term& term) {
  long double result = 0;  // so that f64 kernels too are checked against something better
  for (std::size_t i = 0; i < row.x.size(); ++i) result += term(i);
  return static_cast<double>(result);
}

double count(const HostRow& row) {
  return static_cast<double>(row.x.size());
}

}  // namespace

double sum(const HostRow& row) {
  return total(row, [&](std::size_t i) { return row.x[i]; });
}

double product(const HostRow& row) {
  return std::accumulate(row.x.begin(), row.x.end(), 1.0, std::multiplies<>());
}

double mean(const HostRow& row) {
  return sum(row) / count(row);
}

double variance(const HostRow& row, double correction) {
  const double centre = mean(row);
  return total(row, [&](std::size_t i) { return std::pow(row.x[i] - centre, 2); }) /
         std::max(count(row) - correction, 0.0);
}

double norm(const HostRow& row, double p) {
  if (p == 0) return count(row) - static_cast<double>(std::ranges::count(row.x, 0.0));
  if (std::isinf(p))
    return std::abs(std::ranges::max(row.x, {}, [&](double x) { return p > 0 ? std::abs(x) : -std::abs(x); }));
  return std::pow(total(row, [&](std::size_t i) { return std::pow(std::abs(row.x[i]), p); }), 1 / p);
}

double exclusive_or(const HostRow& row) {
  std::int64_t bits = 0;
  for (const double x : row.x) bits ^= row.has_floats ? std::bit_cast<std::int64_t>(x) : static_cast<std::int64_t>(x);
  return static_cast<double>(bits);
}

double logsumexp(const HostRow& row) {
  const double largest = std::ranges::max(row.x);
  return largest + std::log(total(row, [&](std::size_t i) { return std::exp(row.x[i] - largest); }));
}

HostResults extreme(const HostRow& row, double sign, bool last) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < row.x.size(); ++i) {
    if (sign * row.x[i] > sign * row.x[best] || (last && row.x[i] == row.x[best])) best = i;
  }
  const auto position = static_cast<double>(best);
  return last ? HostResults{.first = row.x[best], .second = position}
              : HostResults{.first = position, .second = row.x[best]};
}

HostResults normalize(const HostRow& row, bool is_centred) {
  const double centre = is_centred ? mean(row) : 0;
  const double rstd =
      1 / std::sqrt(row.parameter + (is_centred ? variance(row, 0) : std::pow(norm(row, 2), 2) / count(row)));
  return {
      .first = centre, .second = rstd, .y = ((row.x[row.at] - centre) * rstd * row.weight[row.at]) + row.bias[row.at]};
}

HostResults normalize_backward(const HostRow& row, bool is_centred, bool fixed_statistics) {
  const auto normalised = [&](std::size_t i) { return (row.x[i] - row.mean) * row.rstd; };
  const auto gradient = [&](std::size_t i) { return row.dy[i] * row.weight[i]; };
  const double through_mean = is_centred ? total(row, gradient) : 0;
  const double through_rstd =
      normalised(row.at) * total(row, [&](std::size_t i) { return gradient(i) * normalised(i); });
  return {.y = row.rstd * (gradient(row.at) - (fixed_statistics ? 0 : (through_mean + through_rstd) / count(row)))};
}

HostResults softmax_backward(const HostRow& row, bool is_log) {
  const double output = row.x[row.at];
  const double shared = total(row, [&](std::size_t i) { return row.dy[i] * (is_log ? 1 : row.x[i]); });
  return {.y = is_log ? row.dy[row.at] - (std::exp(output) * shared) : output * (row.dy[row.at] - shared)};
}

}  // namespace vktune::host

#pragma once

#include "ops/reduce/kinds.hpp"

/// Textbook float64 results of the kinds, which the reference kernel is checked against.
namespace vktune::host {

double sum(const HostRow& row);
double product(const HostRow& row);
double mean(const HostRow& row);
double variance(const HostRow& row, double correction);
double norm(const HostRow& row, double p);
double logsumexp(const HostRow& row);
double exclusive_or(const HostRow& row);

/// The position and the value of the largest of `sign` times x: the first such, or the last.
HostResults extreme(const HostRow& row, double sign, bool last = false);

HostResults normalize(const HostRow& row, bool is_centred);
HostResults normalize_backward(const HostRow& row, bool is_centred, bool fixed_statistics = false);
HostResults softmax_backward(const HostRow& row, bool is_log);

}  // namespace vktune::host

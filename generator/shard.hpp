#pragma once

#include <cstddef>
#include <vector>

#include "generator/workload.hpp"

namespace vktune {

/// The entries that fall to one of `count` shards, from 0. Each problem is in exactly one, on every machine the same,
/// and the shards deserve about the same time of tuning.
std::vector<Workload> shard(std::vector<Workload> workloads, std::size_t index, std::size_t count);

std::size_t count_distinct_problems(const std::vector<Workload>& workloads);

}  // namespace vktune

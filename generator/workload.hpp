#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "generator/family.hpp"

namespace vktune {

struct WorkloadEntry {
  ProblemPtr problem;
  std::int64_t count = 1;  // calls per step
  std::string origin{};    // such as "model.json: problem 3", for messages
};

struct Workload {
  std::string name;
  std::vector<WorkloadEntry> entries{};
  std::vector<std::string> calls{};  // of the program that recorded it, for `parse_recorded_call`
};

/// A problem with no dtype of its own appears once for each of `dtypes`. `origin` opens every error message.
Workload parse_workload(std::string_view bytes, const std::string& origin, const std::vector<DType>& dtypes,
                        OwnFamilies own = {});

/// A file, or else a built-in workload.
Workload load_workload(const std::string& file_or_name, const std::vector<DType>& dtypes, OwnFamilies own = {});

Workload builtin_workload(const std::string& name, const std::vector<DType>& dtypes);
std::vector<std::string> builtin_workload_names();

/// From specs such as "gemm:m=64,n=64,k=64", which have the fields of a workload file.
Workload workload_from_specs(const std::vector<std::string>& specs, const std::vector<DType>& dtypes,
                             OwnFamilies own = {});

/// The JSON object that stands for it in a workload file, with no count.
std::string workload_entry(const Problem& problem);

/// The inverse of `Problem::key`.
ProblemPtr parse_problem(const std::string& spec, OwnFamilies own = {});

/// The same for a key from a database. Null if it is of a family that this version lacks.
ProblemPtr parse_stored_problem(const std::string& key, OwnFamilies own = {});

/// The entries that fall to one of `count` shards, from 0. Each problem is in exactly one, on every machine the same,
/// and the shards deserve about the same time of tuning.
std::vector<Workload> shard(std::vector<Workload> workloads, std::size_t index, std::size_t count);

std::size_t count_distinct_problems(const std::vector<Workload>& workloads);

}  // namespace vktune

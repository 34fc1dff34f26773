#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "generator/field_reader.hpp"
#include "generator/problem.hpp"

namespace vktune {

/// An `op` of a workload file.
struct Family {
  std::string name;
  std::vector<std::string> keys;  // beside op, dtype and count
  std::function<ProblemPtr(const FieldReader& fields, DType dtype)> parse;
  bool fuses = false;  // whether its problems may have a fused formula
};

/// Those of users' kernels.
using OwnFamilies = std::span<const Family>;

/// Those that the folders of ops/ register.
std::span<const Family> built_in_families();

/// In any letter case. Throws InputError.
const Family& find_family(std::string_view name, OwnFamilies own = {});

}  // namespace vktune

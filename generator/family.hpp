#pragma once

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
  ProblemPtr (*parse)(const FieldReader& fields, DType dtype);
};

/// In any letter case. Throws InputError.
const Family& find_family(std::string_view name);

}  // namespace vktune

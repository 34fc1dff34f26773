#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "generator/field_reader.hpp"
#include "generator/problem.hpp"

namespace vktune {

class Dice;

/// The shapes that a survey of a device draws from.
struct ShapeSpace {
  /// A form's first so many choices say what kind of problem it is. A survey covers every kind before their variants.
  static constexpr int kMainChoices = 3;

  /// A problem's fields, such as "m=64,n=64,k=64". Problems with one `form` should share their shaders.
  std::function<std::string(Dice& form, Dice& sizes, DType dtype)> draw{};
  std::vector<DType> dtypes{};
  double weight = 0;  // its share of the survey's time for compiling
};

/// An `op` of a workload file.
struct Family {
  std::string name;
  std::vector<std::string> keys;  // beside op, dtype and count
  std::function<ProblemPtr(const FieldReader& fields, DType dtype)> parse;
  bool fuses = false;  // whether its problems may have a fused formula
  ShapeSpace shapes{};
};

/// Those of users' kernels.
using OwnFamilies = std::span<const Family>;

/// Those that the folders of ops/ register.
std::span<const Family> built_in_families();

/// In any letter case. Throws InputError.
const Family& find_family(std::string_view name, OwnFamilies own = {});

}  // namespace vktune

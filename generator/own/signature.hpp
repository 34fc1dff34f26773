#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "generator/field_reader.hpp"
#include "generator/problem.hpp"

namespace vktune {

struct TensorArgument {
  std::string name;
  std::vector<Expression> shape;
  std::optional<DType> dtype;     // none: the problem's
  std::vector<Expression> range;  // of the inputs of verification, where it depends on the sizes
  Distribution distribution{};
  bool is_output = false;
  bool has_range = false;
};

/// What a user's kernel takes and gives. Its names are identifiers, and so are safe in GLSL and in SQL.
struct Signature {
  std::string name;
  Variables sizes;                      // with their defaults
  std::vector<TensorArgument> tensors;  // the inputs, then the outputs
  std::vector<std::pair<std::string, Scalar>> scalars;
  Tolerance tolerance;
  std::optional<Expression> flops;
  Vocabulary vocabulary;  // which the reference has too
};

/// From the manifest's top level. Throws InputError.
Signature parse_signature(const FieldReader& manifest, const std::string& default_name);

/// Throws InputError.
std::vector<std::int64_t> evaluate_at(const std::vector<Expression>& expressions, const Variables& sizes);

/// The arguments by which vktune/arguments.glsl hides that a grid is cut into slices. No name in a manifest has
/// letters of both cases.
constexpr std::string_view kFirstGroupArgument = "firstGroup";
constexpr std::string_view kFirstThreadArgument = "firstThread";
constexpr std::string_view kAllGroupsArgument = "allGroups";

/// The GLSL of vktune/arguments.glsl: `args`, with these further buffers, and a load or a store for each tensor.
std::string declare_arguments(const Signature& signature, const std::vector<std::string>& workspaces);

}  // namespace vktune

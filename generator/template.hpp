#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "generator/expression.hpp"
#include "generator/shader_source.hpp"

namespace vktune {

struct Parameter {
  std::string name;
  Symbol symbol;
  std::vector<std::int64_t> values;
  std::int64_t default_value = 0;
};

struct Definition {
  Symbol symbol;
  Expression expression;
};

/// Where a manifest uses a name.
struct NameUse {
  Symbol symbol;
  std::string file;
  std::string expression;
  bool is_buffer = false;  // the expression picks a buffer, so the name may be an operand's or a workspace's
};

/// A bit for each of a template's parameters.
using ParameterSet = std::uint64_t;

/// What can be decided once some number of leading parameters have values. A search prunes with it early.
struct Stage {
  std::vector<Definition> values;  // each after those that it uses
  std::vector<Expression> constraints;
  std::vector<Expression> worthwhile;  // heuristics: a config that fails one is legal, but not worth measuring
};

/// A config that the default rule may pick, and that a search starts from.
struct Preset {
  Expression rank;  // the highest wins; 0 or less means not for this problem
  std::map<std::string, Expression> parameters;
};

struct BufferArgument {
  std::string name;
  Expression buffer;  // an operand's or a workspace's name evaluates to its index
  bool is_written = false;
};

/// A dispatch of a shader, or else all those of a part of the call.
struct Pass {
  std::shared_ptr<const ShaderSource> shader;
  std::string part;
  std::string part_template;  // empty for the default rule
  std::int64_t order = 0;
  Expression when;
  std::vector<Definition> values;  // in order; they hide the template's
  Expression groups;
  Expression subgroup_size;  // 0 leaves it to the driver
  std::vector<BufferArgument> buffers;
};

/// How a config occupies the device, which is where the cost model starts from.
struct LoadModel {
  Expression groups;                   // of the main pass
  Expression work;                     // of one workgroup, with what it wastes beyond the edges
  Expression fill;                     // the workgroups that keep a core busy
  std::optional<std::size_t> split{};  // the parameter that divides the work among more workgroups
};

/// GLSL with its manifest. docs/templates.md has the format.
struct Template {
  std::string name;
  std::string family;  // empty for the kernels of verification, which are never candidates
  std::string hash;    // of what runs, so not of value lists, constraints or presets
  std::vector<Expression> requirements;
  std::vector<NameUse> inputs;  // the names that the device or the call must give
  std::vector<Parameter> parameters;
  std::vector<Stage> stages;  // one more than there are parameters
  std::vector<Preset> presets;
  std::vector<Expression> default_if;  // a preset that fails one comes after all that pass
  std::vector<std::string> samples;    // small problems, on which it proves itself to a driver
  std::vector<Definition> workspaces;
  std::vector<Definition> aliases;  // further names for buffers
  std::vector<Pass> passes;
  std::map<std::size_t, ParameterSet> sources;  // of each parameter and value, by its symbol's index
  std::optional<LoadModel> load;
  std::vector<Expression> cost_inputs;  // what else bears on its time, beside its parameters
  bool is_users = false;

  std::optional<std::size_t> split() const { return load ? load->split : std::nullopt; }

  /// The parameters that it depends on, also through values.
  ParameterSet sources_of(const Expression& expression) const;

  /// Throws InputError if the scope lacks one of the inputs.
  void require_inputs(const Scope& scope) const;
};

enum class LetterCase : std::uint8_t { lower, upper };

/// Throws InputError unless it is a letter, and then letters, digits and single underscores.
void require_identifier(std::string_view name, LetterCase letters);

}  // namespace vktune

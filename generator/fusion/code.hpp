#pragma once

// A key has only the hash of a problem's code, so that no database holds code. This is where a process keeps the rest.

#include <optional>
#include <string>
#include <vector>

#include "generator/field_reader.hpp"
#include "generator/formula/formula.hpp"
#include "generator/problem.hpp"

namespace vktune {

struct Code {
  Formula formula;
  std::string operands;  // their dtypes and what they follow, as each family spells it
};

/// Returns its hash. Any thread may call these.
std::string remember_code(const Code& code);
std::optional<Code> find_code(const std::string& hash);
std::vector<Code> remembered_code();

/// The hash in the field `expression`, or that of the fields `formula` and `operands`. Empty if there is neither.
/// Throws InputError.
std::string read_code(const FieldReader& fields);

/// Those two fields. Throws InputError if the hash is unknown.
std::vector<Field> code_fields(const std::string& hash);

}  // namespace vktune

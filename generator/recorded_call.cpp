#include "generator/recorded_call.hpp"

#include <nlohmann/json.hpp>

#include "generator/formula/primitives.hpp"
#include "generator/workload.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::size_t kChecksumDigits = 8;

std::string checksum_of(std::string_view body) {
  return digest(fmt::format("{} {}", VKTUNE_VERSION, body)).substr(0, kChecksumDigits);
}

Json encode_call(const Call& call) {
  // By position, so that a new member of Call does not compile until it has been thought of here.
  [[maybe_unused]] const auto& [problem, variables, operands, scalars, arrays, macros, parts, joint, is_formula, kernel,
                                watchdog_flops, functions, most_workspace_bytes] = call;
  Json object = Json::object();
  if (problem) object["problem"] = Json::parse(workload_entry(*problem));
  if (!kernel.empty()) object["kernel"] = kernel;
  std::string assignments;
  for (const auto& [name, value] : variables) assignments += fmt::format(",{}={}", name, value);
  if (!assignments.empty()) object["variables"] = assignments.substr(1);
  for (const Operand& each : operands)
    object["operands"].push_back({each.name, to_string(each.dtype), each.bytes, each.is_output, each.origin});
  for (const auto& [name, value] : scalars) object["scalars"].push_back(name);
  if (!arrays.empty()) object["arrays"] = arrays;
  if (!macros.empty()) object["macros"] = macros;
  for (const auto& [name, part] : parts) object["parts"][name] = encode_call(*part);
  for (const Primitive* function : functions) object["functions"].push_back(function->name);
  return object;
}

ProblemPtr decode_problem(const Json& entry, OwnFamilies own) {
  find_family(entry.at("op").get<std::string>(), own);  // its message asks for a missing --template
  try {
    const Json workload = {{"problems", Json::array({entry})}};
    return parse_workload(workload.dump(), "", {}, own).entries.front().problem;
  } catch (const InputError&) {
    fail<InputError>("it has an empty tensor, or another size that a workload cannot hold");
  }
}

Call decode_call(Json object, OwnFamilies own) {
  Call call;
  if (object.contains("problem")) call.problem = decode_problem(object["problem"], own);
  call.kernel = object.value("kernel", "");
  for (const auto& [name, value] : split_assignments(object.value("variables", "")))
    call.variables.emplace_back(name, parse_integer(value).value_or(0));
  for (const Json& each : object["operands"]) {
    call.operands.push_back({.name = each.at(0),
                             .dtype = parse_dtype(each.at(1).get<std::string>()),
                             .bytes = each.at(2),
                             .is_output = each.at(3),
                             .origin = each.at(4)});
  }
  for (const Json& name : object["scalars"]) call.scalars.emplace_back(name, Scalar());
  call.arrays = object.value("arrays", Arrays());
  call.macros = object.value("macros", Macros());
  for (const auto& [name, part] : object["parts"].items())
    call.parts[name] = std::make_shared<const Call>(decode_call(part, own));
  for (const Json& name : object["functions"]) {
    const Primitive* const function = find_primitive(name.get<std::string>());
    if (function == nullptr) fail<InputError>("there is no function {}", to_line(name));
    call.functions.push_back(function);
  }
  return call;
}

}  // namespace

std::string format_recorded_call(const Call& call) {
  const std::string body = to_line(encode_call(call));
  return checksum_of(body) + body;
}

Call parse_recorded_call(std::string_view text, OwnFamilies own) {
  const std::string_view body = text.substr(std::min(kChecksumDigits, text.size()));
  if (!text.starts_with(checksum_of(body)))
    fail<InputError>("another version of vktune recorded it, or it has been edited; record the program again");
  try {
    return decode_call(parse_json(body), own);
  } catch (const Json::exception& error) {
    fail<InputError>("it is not a call of this build: {}", printable(error.what()));
  }
}

}  // namespace vktune

#include "generator/own/signature.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "generator/device_info.hpp"
#include "generator/manifest.hpp"
#include "support/fail.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

/// Hands out each name once. They share one scope with the device's variables, and become members of a GLSL block.
std::string claim_name(const std::string& name, std::set<std::string>& taken) {
  const std::set<std::string_view> reserved = {
      "op",     "dtype",  "count",  "counters", "zeros",  "first_group", "in",     "out",  "input",    "output",
      "filter", "buffer", "sample", "length",   "shared", "common",      "active", "half", "partition"};
  require_identifier(name, LetterCase::lower);
  if (!taken.insert(name).second || reserved.contains(name) || Scope(DeviceInfo()).find(Symbol(name)))
    fail<InputError>("the name {} is taken: by another argument, by vktune or by GLSL", quote(name));
  return name;
}

Expression over_sizes(const Json& value, const Signature& signature) {
  Expression expression = parse_expression(value, signature.vocabulary);
  for (const Symbol symbol : expression.symbols()) {
    if (std::ranges::count(signature.sizes, symbol.name(), &Variables::value_type::first) == 0)
      fail<InputError>("{} is not one of the 'sizes'", quote(symbol.name()));
  }
  return expression;
}

/// The 'inputs' or the 'outputs' as an object, also where they are given as a list.
Json tensors_by_name(const FieldReader& manifest, const char* key) {
  const Json* given = manifest.find(key);
  if (given == nullptr || !given->is_array()) return manifest.object(key);
  Json tensors = Json::object();
  with_context(fmt::format("'{}'", key), [&] {
    for (const Json& tensor : *given) {
      const std::string name = FieldReader(tensor).text("name");
      if (tensors.contains(name)) fail<InputError>("the name {} is given twice", quote(name));
      tensors[name] = Json::object();
      for (const auto& item : tensor.items()) {
        if (lowercase(item.key()) != "name") tensors[name][item.key()] = item.value();
      }
    }
  });
  return tensors;
}

TensorArgument parse_tensor(std::string name, const Json& given, const Signature& signature) {
  const Json object = given.is_array() ? Json{{"shape", given}} : given;
  const FieldReader fields(object);
  fields.allow_only({"shape", "dtype", "range"});
  TensorArgument tensor{.name = std::move(name)};
  for (const Json& axis : fields.list("shape")) tensor.shape.push_back(over_sizes(axis, signature));
  if (fields.find("dtype") != nullptr) tensor.dtype = parse_dtype(fields.text("dtype"));
  // Truncated, numbers between -1 and 1 would all be 0.
  if (tensor.dtype && !is_floating(*tensor.dtype))
    tensor.distribution =
        tensor.dtype == DType::boolean ? Distribution{.share = 0.5} : Distribution{.centre = 8, .radius = 8};
  if (fields.find("range") == nullptr) return tensor;
  tensor.has_range = true;
  const Json& range = fields.list("range");
  if (range.size() != 2) fail<InputError>("'range' must be [low, high]");
  if (range[0].is_number() && range[1].is_number()) {
    tensor.distribution = uniform_between(range[0], range[1]);
  } else {
    for (const Json& end : range) tensor.range.push_back(over_sizes(end, signature));
  }
  return tensor;
}

Tolerance parse_tolerance(const Json& object) {
  constexpr double kUsual = 1e-5;
  const FieldReader fields(object);
  fields.allow_only({"absolute", "relative"});
  const Tolerance tolerance{.absolute = fields.number("absolute", kUsual),
                            .relative = fields.number("relative", kUsual)};
  if (std::min(tolerance.absolute, tolerance.relative) < 0) fail<InputError>("it must not be negative");
  return tolerance;
}

/// Lavapipe runs a branch that no thread takes, and a loop's body once more after its end. If it knows that all threads
/// have one address, it loads from it even then. So there `args` is a copy, whose addresses seem to differ by thread.
std::string mask_loads_on_cpus(std::set<std::string> members) {
  members.insert(fmt::format("uint {}", kAllGroupsArgument));
  std::string fields;
  std::vector<std::string> values;
  for (const std::string& member : members) {
    const std::string value = "args." + member.substr(member.find(' ') + 1);
    fields += member + "; ";
    values.push_back(member.starts_with("Address ") ? fmt::format("advance({}, vktune_zero, 1)", value) : value);
  }
  return fmt::format(R"(#if VKTUNE_IS_CPU
#extension GL_KHR_shader_subgroup_basic : require
uint vktune_zero = gl_SubgroupInvocationID * uint(args.{} == 0);
struct VktuneArguments {{ {}}};
VktuneArguments vktune_args = VktuneArguments({});
#define args vktune_args
#endif
)",
                     kAllGroupsArgument, fields, join(values, ", "));
}

}  // namespace

Signature parse_signature(const FieldReader& manifest, const std::string& default_name) {
  Signature signature{.name = manifest.text("name", default_name), .vocabulary = parse_vocabulary(manifest)};
  with_context("'name'", [&] { require_identifier(signature.name, LetterCase::lower); });
  std::set<std::string> names;
  const auto for_each_in = [&](const char* key, const Json& object, const auto& visit) {
    for (const auto& item : object.items())
      with_context(fmt::format("'{}': {}", key, quote(item.key())),
                   [&] { visit(claim_name(item.key(), names), item.value()); });
  };
  for_each_in("sizes", manifest.object("sizes"), [&](const std::string& name, const Json&) {
    signature.sizes.emplace_back(name, FieldReader(manifest.object("sizes")).integer(name, 1));
  });
  for (const bool is_output : {false, true}) {
    const char* key = is_output ? "outputs" : "inputs";
    for_each_in(key, tensors_by_name(manifest, key), [&](const std::string& name, const Json& value) {
      signature.tensors.emplace_back(parse_tensor(name, value, signature)).is_output = is_output;
    });
  }
  if (std::ranges::none_of(signature.tensors, &TensorArgument::is_output))
    fail<InputError>(R"('outputs' must name at least one tensor, such as {{"y": ["rows"]}})");
  for_each_in("scalars", manifest.object("scalars"), [&](const std::string& name, const Json&) {
    signature.scalars.emplace_back(name, FieldReader(manifest.object("scalars")).number(name));
  });
  signature.tolerance = with_context("'tolerance'", [&] { return parse_tolerance(manifest.object("tolerance")); });
  if (const Json* flops = manifest.find("flops"))
    signature.flops = with_context("'flops'", [&] { return over_sizes(*flops, signature); });
  return signature;
}

std::vector<std::int64_t> evaluate_at(const std::vector<Expression>& expressions, const Variables& sizes) {
  const DeviceInfo any;
  Scope scope(any);
  scope.set(sizes);
  std::vector<std::int64_t> values;
  for (const Expression& expression : expressions) {
    try {
      values.push_back(expression.evaluate(scope));
    } catch (const ArithmeticError& error) {
      fail<InputError>("{}: {}", quote(expression.text()), error.what());
    }
  }
  return values;
}

std::string declare_arguments(const Signature& signature, const std::vector<std::string>& workspaces) {
  std::string text;
  for (const char* part : {"prelude", "arguments", "element"})
    text += fmt::format("#include \"common/{}.glsl\"\n", part);
  // All is in the order of the names, so that the text, and with it the hash, does not follow that of the keys.
  std::vector<TensorArgument> tensors = signature.tensors;
  std::ranges::sort(tensors, {}, &TensorArgument::name);
  std::set<std::string> members;
  for (const TensorArgument& tensor : tensors) members.insert("Address " + tensor.name);
  for (const std::string& name : workspaces) members.insert("Address " + name);
  for (const auto& [name, size] : signature.sizes) members.insert("uint " + name);
  for (const auto& [name, value] : signature.scalars) members.insert("float " + name);
  text += "BEGIN_ARGUMENTS {\n";
  for (const std::string& member : members) text += fmt::format("  {};\n", member);
  text += fmt::format(R"(  uint {0}, {1}, {2};
}} END_ARGUMENTS;
uvec3 vktune_group = gl_WorkGroupID + uvec3(args.{0}, 0, 0);
uvec3 vktune_thread = gl_GlobalInvocationID + uvec3(args.{1}, 0, 0);
#define gl_WorkGroupID vktune_group
#define gl_GlobalInvocationID vktune_thread
#define gl_NumWorkGroups uvec3(args.{2}, 1, 1)
#define GROUP_INDEX (vktune_group.x)
)",
                      kFirstGroupArgument, kFirstThreadArgument, kAllGroupsArgument);
  text += mask_loads_on_cpus(members);
  for (const TensorArgument& tensor : tensors) {
    const std::string& name = tensor.name;
    const std::string upper = uppercase(name);
    const std::string place = fmt::format("advance(args.{}, i, SIZE_{})", name, upper);
    const std::string_view type = row_of(arithmetic_type(tensor.dtype.value_or(DType::f32))).glsl;
    text += fmt::format(
        "{0} load_{1}(uint i) {{ const uvec4 bits = load_bytes({2}, SIZE_{3}, SIZE_{3}); return FROM_{3}(bits, 0); "
        "}}\n",
        type, name, place, upper);
    if (!tensor.is_output) continue;
    text += fmt::format(
        "void store_{1}(uint i, {0} value) {{ uvec4 bits = uvec4(0); PUT_{3}(bits, 0, 1, value); "
        "store_bytes({2}, bits, SIZE_{3}, SIZE_{3}); }}\n",
        type, name, place, upper);
  }
  return text;
}

}  // namespace vktune

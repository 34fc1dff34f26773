#include "generator/own/own_kernel.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "generator/device_info.hpp"
#include "generator/own/own_problem.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

namespace fs = std::filesystem;

constexpr std::array kSignatureKeys = {"name",    "description", "sizes", "inputs",   "outputs",
                                       "scalars", "tolerance",   "flops", "reference"};
constexpr std::array kPassKeys = {"shader", "groups", "subgroup_size"};
constexpr std::array kTemplateKeys = {"requires", "parameters",    "values",    "constraints", "worthwhile",
                                      "presets",  "preset_values", "workspace", "load",        "passes"};

/// vktune states the version. The line stays, so that the numbers of the others do.
std::string without_version(std::string_view glsl) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (glsl.find('\0') != std::string_view::npos) fail<InputError>("it must be saved as UTF-8");
  std::istringstream lines(std::string(glsl.substr(glsl.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0)));
  std::string text;
  for (std::string line; std::getline(lines, line);) text += (trim(line).starts_with("#version") ? "" : line) + '\n';
  return text;
}

/// The template's part of the manifest or of its "reference", as a built-in manifest would have it.
Json spell_out(const FieldReader& fields, const Signature& signature) {
  Json manifest = {{"include", {"common/dtypes.part.json"}}};
  Json single = Json::object();
  for (const char* key : kTemplateKeys) {
    if (const Json* value = fields.find(key)) manifest[key] = *value;
  }
  for (const char* key : kPassKeys) {
    if (const Json* value = fields.find(key)) single[key] = *value;
  }
  if (manifest.contains("passes") == !single.empty())
    fail<InputError>("give either 'shader' and 'groups', or 'passes'");
  manifest["passes"] = single.empty() ? fields.list("passes") : Json::array({single});
  if (manifest["passes"].empty()) fail<InputError>("'passes' is empty");
  for (Json& pass : manifest["passes"]) {
    const FieldReader given(pass);
    if (given.find("reads") != nullptr || given.find("writes") != nullptr) continue;
    for (const TensorArgument& tensor : signature.tensors)
      pass[tensor.is_output ? "writes" : "reads"][tensor.name] = tensor.name;
    for (const auto& item : fields.object("workspace").items()) pass["writes"][item.key()] = item.key();
  }
  return manifest;
}

Template build(const std::string& role, const FieldReader& fields, const Signature& signature, const FileReader& read) {
  std::vector<std::string> workspaces;
  for (const auto& item : fields.object("workspace").items()) {
    require_identifier(item.key(), LetterCase::lower);
    workspaces.push_back(item.key());
  }
  // A grid may be cut into slices only for a shader that asks for its place in the whole.
  std::string latest_shader;
  const FileReader with_arguments = [&](const std::string& path) {
    if (path != "vktune/arguments.glsl") return latest_shader = read(path);
    return declare_arguments(signature, workspaces, latest_shader.find("GROUP_INDEX") != std::string::npos);
  };
  Template kernel =
      parse_template(fmt::format("{}/{}", signature.name, role), spell_out(fields, signature), with_arguments);
  kernel.is_users = true;
  return kernel;
}

/// Where a built-in manifest's mistake would show in the tests, a user's must show as it is read.
void check_names(const Template& kernel, const Call& call) {
  const DeviceInfo any;
  Scope scope(any);
  scope.set(call.variables);
  const auto define = [&](Symbol symbol) {
    if (scope.find(symbol)) fail<InputError>("the name {} is taken", quote(symbol.name()));
    scope.set(symbol, 1);
  };
  const auto check = [&](const Expression& expression) {
    for (const Symbol symbol : expression.symbols()) {
      if (!scope.find(symbol))
        fail<InputError>("{} has the unknown name {}", quote(expression.text()), quote(symbol.name()));
    }
  };
  std::ranges::for_each(kernel.requirements, check);
  for (const Parameter& parameter : kernel.parameters) define(parameter.symbol);
  for (const Stage& stage : kernel.stages) {
    for (const Definition& value : stage.values) {
      check(value.expression);
      define(value.symbol);
    }
    std::ranges::for_each(stage.constraints, check);
    std::ranges::for_each(stage.worthwhile, check);
  }
  for (const Operand& operand : call.operands) define(Symbol(operand.name));
  for (const Definition& workspace : kernel.workspaces) {
    check(workspace.expression);
    define(workspace.symbol);
  }
  for (const Pass& pass : kernel.passes) {
    for (const Definition& value : pass.values) scope.set(value.symbol, 1);
    check(pass.groups);
  }
}

OwnKernel read_kernel(const fs::path& path, const FileReader& built_in) {
  const Json document = parse_json(read_file(path, kMaxJsonBytes));
  const FieldReader fields(document);
  std::vector<std::string> keys(kTemplateKeys.begin(), kTemplateKeys.end());
  keys.insert(keys.end(), kPassKeys.begin(), kPassKeys.end());
  const std::vector<std::string> keys_of_reference = keys;
  keys.insert(keys.end(), kSignatureKeys.begin(), kSignatureKeys.end());
  fields.allow_only(keys);

  std::string stem = lowercase(path.stem().string());
  std::ranges::replace(stem, '-', '_');
  const auto signature = std::make_shared<const Signature>(parse_signature(fields, stem));
  if (is_built_in_family(signature->name) || signature->name.starts_with("sqlite"))
    fail<InputError>("the name {} is taken; give another 'name'", quote(signature->name));
  const FileReader read = [&](const std::string& name) {
    const fs::path file = path.parent_path() / name;
    std::error_code unreadable;
    if (name.starts_with("common/") && !fs::exists(file, unreadable)) return built_in(name);
    if (name.find_first_of("\"\n") != std::string::npos) fail<InputError>("{} cannot name a shader", quote(name));
    return with_context(printable(file.string()), [&] { return without_version(read_file(file, kMaxJsonBytes)); });
  };
  if (fields.find("reference") == nullptr) fail<InputError>("'reference' is missing: a plain shader to verify against");
  OwnKernel kernel{.manifest = fs::absolute(path),
                   .signature = signature,
                   .tuned = build("kernel", fields, *signature, read),
                   .reference = with_context("'reference'", [&] {
                     const FieldReader reference(fields.object("reference"));
                     reference.allow_only(keys_of_reference);
                     return build("reference", reference, *signature, read);
                   })};
  const Call call = std::make_shared<OwnProblem>(signature, signature->sizes, DType::f32)->dense_call();
  check_names(kernel.tuned, call);
  with_context("'reference'", [&] { check_names(kernel.reference, call); });
  kernel.tuned.family = signature->name;
  // What was wrong may be right against another reference.
  std::string judged = kernel.tuned.hash + kernel.reference.hash;
  for (const char* key : {"inputs", "outputs", "scalars", "tolerance"}) judged += fields.object(key).dump();
  kernel.tuned.hash = digest(judged).substr(0, kernel.tuned.hash.size());
  return kernel;
}

}  // namespace

OwnKernel load_own_kernel(const fs::path& manifest, const FileReader& built_in) {
  return with_context(printable(manifest.string()), [&] { return read_kernel(manifest, built_in); });
}

}  // namespace vktune

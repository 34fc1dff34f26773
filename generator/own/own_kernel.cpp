#include "generator/own/own_kernel.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "generator/config.hpp"
#include "generator/manifest.hpp"
#include "generator/own/own_problem.hpp"
#include "support/embedded.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

namespace fs = std::filesystem;

constexpr std::array kSignatureKeys = {"name",    "description", "sizes", "inputs",   "outputs",
                                       "scalars", "tolerance",   "flops", "reference"};
constexpr std::array kPassKeys = {"shader", "groups", "subgroup_size"};
constexpr std::array kTemplateKeys = {"requires",  "parameters",    "values",       "constraints", "worthwhile",
                                      "presets",   "preset_values", "workspace",    "load",        "passes",
                                      "constants", "functions",     "preset_bases", "default_if",  "cost_inputs"};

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
Json spell_out(const FieldReader& fields) {
  Json manifest = Json::object();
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
  return manifest;
}

Template build(const std::string& role, const FieldReader& fields, const Signature& signature, const FileReader& read) {
  std::vector<std::string> workspaces;
  for (const auto& item : fields.object("workspace").items()) {
    require_identifier(item.key(), LetterCase::lower);
    workspaces.push_back(item.key());
  }
  const FileReader with_arguments = [&](const std::string& path) {
    return path == "vktune/arguments.glsl" ? declare_arguments(signature, workspaces) : read(path);
  };
  const std::string name = fmt::format("{}/{}", signature.name, role);
  ManifestReader reader(with_arguments);
  Template kernel = link_template(name, reader.parse(name, spell_out(fields), signature.vocabulary));
  kernel.is_users = true;
  return kernel;
}

/// Of all that decides what runs and whether it is right, but not of the order of the manifest's keys.
std::string hash_of(const OwnKernel& kernel) {
  const Signature& signature = *kernel.signature;
  std::set<std::string> facts;
  for (const TensorArgument& tensor : signature.tensors) {
    std::string text = fmt::format("{} {} {} {} {} ", tensor.name, tensor.dtype ? to_string(*tensor.dtype) : "",
                                   tensor.has_range, tensor.distribution.centre, tensor.distribution.radius);
    for (const Expression& each : tensor.shape) text += each.meaning();
    for (const Expression& each : tensor.range) text += " to " + each.meaning();
    facts.insert(text + (tensor.is_output ? "out" : "in"));
  }
  for (const auto& [name, value] : signature.scalars) facts.insert(fmt::format("{}={}", name, to_double(value)));
  // What was wrong may be right against another reference.
  for (const Parameter& each : kernel.reference.parameters)
    facts.insert(fmt::format("{}={}", each.name, each.default_value));
  return digest(fmt::format("{} {} {} {} {}", kernel.tuned.hash, kernel.reference.hash, signature.tolerance.absolute,
                            signature.tolerance.relative, fmt::join(facts, "\n")))
      .substr(0, kernel.tuned.hash.size());
}

std::string built_in(const std::string& path) {
  const auto file = embedded_files().find("templates/" + path);
  if (file == embedded_files().end()) fail<InputError>("there is no template file {}", quote(path));
  return std::string(file->second);
}

OwnKernel read_kernel(const fs::path& path) {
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
  if (std::ranges::count(built_in_families(), signature->name, &Family::name) > 0 ||
      signature->name.starts_with("sqlite"))
    fail<InputError>("the name {} is taken; give another 'name'", quote(signature->name));
  std::vector<fs::path> files = {fs::absolute(path)};
  const FileReader read = [&](const std::string& name) {
    const fs::path file = path.parent_path() / name;
    std::error_code unreadable;
    if (name.starts_with("common/") && !fs::exists(file, unreadable)) return built_in(name);
    if (name.find_first_of("\"\n") != std::string::npos) fail<InputError>("{} cannot name a shader", quote(name));
    files.push_back(fs::absolute(file));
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
  check_key_order(document, *signature, kernel.tuned, kernel.reference);
  check_own_template(kernel.tuned, call);
  with_context("'reference'", [&] { check_own_template(kernel.reference, call); });
  kernel.tuned.family = signature->name;
  kernel.tuned.hash = hash_of(kernel);
  kernel.files = std::move(files);
  return kernel;
}

}  // namespace

OwnKernel load_own_kernel(const fs::path& manifest) {
  return with_context(printable(manifest.string()), [&] { return read_kernel(manifest); });
}

}  // namespace vktune

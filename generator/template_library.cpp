#include "generator/template_library.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "generator/device_info.hpp"
#include "generator/fusion/fusion.hpp"
#include "generator/manifest.hpp"
#include "generator/own/own_problem.hpp"
#include "generator/plan.hpp"
#include "generator/workload.hpp"
#include "support/embedded.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/json.hpp"
#include "support/platform.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

namespace fs = std::filesystem;

std::map<std::string, std::string> gather_files(const std::optional<fs::path>& overlay) {
  constexpr std::string_view kFolder = "templates/";
  std::map<std::string, std::string> files;
  for (const auto& [path, text] : embedded_files()) {
    if (path.starts_with(kFolder)) files.emplace(path.substr(kFolder.size()), text);
  }
  if (!overlay) return files;
  if (!fs::is_directory(*overlay)) fail<InputError>("the template folder {} does not exist", quote(overlay->string()));
  for (const fs::path& path : fs::recursive_directory_iterator(*overlay)) {
    if (path.extension() != ".json" && path.extension() != ".comp" && path.extension() != ".glsl") continue;
    files[path.lexically_relative(*overlay).generic_string()] =
        with_context(path.string(), [&] { return read_file(path, kMaxJsonBytes); });
  }
  return files;
}

bool is_embedded(const std::string& path, const std::string& text) {
  const auto file = embedded_files().find("templates/" + path);
  return file != embedded_files().end() && file->second == text;
}

/// With those of a fused formula, if the problem can take one.
Variables variables_of(const std::string& sample) {
  const Call call = parse_problem(sample)->dense_call();
  if (!call.joint) return call.variables;
  const Operand& joint = call.operands[*call.joint];
  Fusion fusion{.formula = Formula("copy"),
                .joint = View::dense(DType::f32, {static_cast<std::int64_t>(joint.elements())})};
  joint.is_output ? fusion.outputs.push_back(DType::f32) : fusion.inputs.push_back(fusion.joint);
  return with_fusion(call, fusion).variables;
}

/// Whether the manifest, one of its parts or one of their shaders is or includes the file.
bool depends_on(const Manifest& manifest, const std::string& path) {
  const auto includes = [&](const std::shared_ptr<const ShaderSource>& shader) {
    return shader && shader->includes(path);
  };
  return std::ranges::any_of(manifest.files, [&](const Manifest* file) {
    return file->path == path || includes(file->shader) || std::ranges::any_of(file->passes, includes, &Pass::shader);
  });
}

struct Shelf {
  std::map<std::string, Template, std::less<>> templates;
  std::vector<std::string> overlaid;
};

Shelf read_templates(const std::optional<fs::path>& overlay) {
  const std::map<std::string, std::string> files = gather_files(overlay);
  std::vector<std::string> changed;
  for (const auto& [path, text] : files) {
    if (!is_embedded(path, text)) changed.push_back(path);
  }
  ManifestReader reader([&](const std::string& path) {
    const auto file = files.find(path);
    if (file == files.end()) fail<InputError>("there is no template file {}", quote(path));
    return file->second;
  });
  Shelf shelf;
  for (const auto& [path, text] : files) {
    if (!path.ends_with(".json") || path.ends_with(".part.json")) continue;
    const std::string name = path.substr(0, path.rfind('.'));
    const Manifest& manifest = reader.read(path);
    shelf.templates.emplace(name, with_context(path, [&] { return link_template(name, manifest); }));
    if (std::string& family = shelf.templates.at(name).family; !family.empty())
      family = with_context(path, [&] { return find_family(family, {}).name; });
    if (std::ranges::any_of(changed, [&](const std::string& each) { return depends_on(manifest, each); }))
      shelf.overlaid.push_back(name);
  }
  return shelf;
}

/// A process reads them once, however many devices it opens.
const Shelf& built_in_templates() {
  static const auto* const kShelf = new Shelf(read_templates(std::nullopt));  // never freed: threads may outlive main
  return *kShelf;
}

}  // namespace

TemplateLibrary::TemplateLibrary() : TemplateLibrary(environment("VKTUNE_TEMPLATES")) {}

TemplateLibrary::TemplateLibrary(const std::optional<fs::path>& overlay) {
  Shelf shelf = overlay ? read_templates(overlay) : Shelf(built_in_templates());
  templates_ = std::move(shelf.templates);
  overlaid_ = std::move(shelf.overlaid);
  for (const std::string& name : overlaid_) check_variables(find(name));
}

void TemplateLibrary::check_variables(const Template& kernel) const {
  const DeviceInfo device;
  Scope scope(device);
  scope.set(runtime_variables(device));
  const bool competes = !kernel.family.empty();
  for (const Template* each : candidates(competes ? kernel.family : kernel.name.substr(0, kernel.name.find('/')))) {
    for (const std::string& sample : each->samples)
      scope.set(with_context(each->name, [&] { return variables_of(sample); }));
  }
  // Any other template has no problem to make a call of, so its shaders show what its calls give.
  if (!competes) scope.set({{"groups", 1}});  // or they give the grid itself
  for (const NameUse& use : kernel.inputs) {
    const auto shows = [&](const Pass& pass) { return pass.shader && pass.shader->has_word(use.symbol.name()); };
    if (!competes && !scope.find(use.symbol) && std::ranges::any_of(kernel.passes, shows)) scope.set(use.symbol, 1);
  }
  kernel.require_inputs(scope);
}

std::string TemplateLibrary::add_own(const fs::path& manifest) {
  const OwnKernel kernel = load_own_kernel(manifest);
  const std::string& name = kernel.signature->name;
  for (const Template* each : {&kernel.tuned, &kernel.reference}) templates_.insert_or_assign(each->name, *each);
  own_kernels_.insert_or_assign(name, kernel);
  std::erase_if(own_families_, [&](const Family& family) { return family.name == name; });
  own_families_.push_back(own_family(kernel.signature));
  return name;
}

std::vector<fs::path> TemplateLibrary::own_manifests() const {
  std::vector<fs::path> paths;
  for (const auto& [name, kernel] : own_kernels_) paths.push_back(kernel.manifest);
  return paths;
}

const OwnKernel& TemplateLibrary::own_kernel(std::string_view name) const {
  if (const auto found = own_kernels_.find(name); found != own_kernels_.end()) return found->second;
  std::vector<std::string> names;
  for (const Family& family : own_families_) names.push_back(family.name);
  fail<InputError>("no kernel {} has been loaded; those that have: {}", quote(name),
                   names.empty() ? "none" : join(names, ", "));
}

const Template& TemplateLibrary::find(std::string_view name) const {
  if (const auto found = templates_.find(name); found != templates_.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& [known, kernel] : templates_) {
    if (!kernel.family.empty()) names.push_back(known);
  }
  fail<InputError>("unknown template {}; the templates are {}", quote(name), join(names, ", "));
}

std::vector<const Template*> TemplateLibrary::candidates(std::string_view family) const {
  std::vector<const Template*> result;
  for (const auto& [name, kernel] : templates_) {
    if (kernel.family == family) result.push_back(&kernel);
  }
  return result;
}

bool TemplateLibrary::has_parameter_value(std::string_view name, std::int64_t value) const {
  for (const auto& [known, kernel] : templates_) {
    const auto parameter = std::ranges::find(kernel.parameters, name, &Parameter::name);
    if (parameter != kernel.parameters.end() && std::ranges::count(parameter->values, value) > 0) return true;
  }
  return false;
}

std::optional<Config> TemplateLibrary::adapt_config(std::string_view text) const {
  try {
    return parse_config(text, /*drop_unknown=*/true);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Config TemplateLibrary::parse_config(std::string_view text, bool drop_unknown) const {
  const std::size_t colon = text.find(':');
  const Template& kernel = find(trim(text.substr(0, colon)));
  Config config = Config::with_defaults(kernel);
  if (colon == std::string_view::npos) return config;
  for (const auto& [name, word] : split_assignments(text.substr(colon + 1))) {
    const auto parameter = std::ranges::find(kernel.parameters, uppercase(name), &Parameter::name);
    if (parameter == kernel.parameters.end()) {
      if (drop_unknown) continue;
      fail<InputError>("{} has no parameter {}; its defaults are {}", kernel.name, quote(name),
                       Config::with_defaults(kernel).text());
    }
    const auto value =
        std::ranges::find(parameter->values, word, [](std::int64_t each) { return std::to_string(each); });
    if (value == parameter->values.end()) {
      fail<InputError>("{} of {} cannot be {}; its values are {}", parameter->name, kernel.name, quote(word),
                       fmt::join(parameter->values, ", "));
    }
    config.values[static_cast<std::size_t>(parameter - kernel.parameters.begin())] = *value;
  }
  return config;
}

}  // namespace vktune

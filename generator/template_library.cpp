#include "generator/template_library.hpp"

#include <fmt/ranges.h>

#include <algorithm>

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

}  // namespace

TemplateLibrary::TemplateLibrary() : TemplateLibrary(environment("VKTUNE_TEMPLATES")) {}

TemplateLibrary::TemplateLibrary(const std::optional<fs::path>& overlay) {
  const std::map<std::string, std::string> files = gather_files(overlay);
  const FileReader read = [&](const std::string& path) {
    const auto file = files.find(path);
    if (file == files.end()) fail<InputError>("there is no template file {}", quote(path));
    return file->second;
  };
  for (const auto& [path, text] : files) {
    if (!path.ends_with(".json") || path.ends_with(".part.json")) continue;
    const std::string name = path.substr(0, path.rfind('.'));
    templates_.emplace(name, parse_template(name, read));
  }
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

Config TemplateLibrary::parse_config(std::string_view text) const {
  return parse_config(text, /*drop_unknown=*/false);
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

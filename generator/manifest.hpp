#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "generator/field_reader.hpp"
#include "generator/template.hpp"

namespace vktune {

/// One file of a template: its manifest, or a part. docs/templates.md has the format.
struct Manifest {
  std::string path;
  std::vector<const Manifest*> files;  // itself, then all that it includes. The first to define a name wins.
  std::vector<Symbol> needs;
  std::optional<std::vector<Symbol>> gives;  // none if it declares neither, and so shares all
  std::vector<NameUse> uses;
  Vocabulary vocabulary;  // with that of the includes, as are the bases
  std::map<std::string, std::map<std::string, Expression>> preset_bases;

  std::string family;
  std::string split;
  std::vector<std::string> samples;
  std::shared_ptr<const ShaderSource> shader;
  std::vector<Parameter> parameters;
  std::vector<Expression> requirements, constraints, worthwhile, default_if, cost_inputs;
  std::vector<Definition> constants, call, values, preset_values, workspaces, aliases, load;
  std::vector<Preset> presets;
  std::vector<Pass> passes;
};

/// Reads each manifest and shader once, however many templates share it. All its methods throw InputError.
class ManifestReader {
 public:
  explicit ManifestReader(FileReader read) : read_(std::move(read)) {}

  const Manifest& read(const std::string& path);
  const Manifest& parse(const std::string& path, const Json& document, Vocabulary vocabulary = {});

 private:
  void include_parts(Manifest& file, const Json& paths);
  std::shared_ptr<const ShaderSource> shader(const std::string& path);
  Pass parse_pass(Manifest& file, const Json& object);

  FileReader read_;
  std::map<std::string, Manifest> manifests_;
  std::map<std::string, std::shared_ptr<const ShaderSource>> shaders_;
  FileScans scans_;
};

/// A manifest's or a part's `constants` and `functions`, added to those that it has from elsewhere.
Vocabulary parse_vocabulary(const FieldReader& fields, Vocabulary vocabulary = {});

/// From text or a number. Throws InputError.
Expression parse_expression(const Json& value, const Vocabulary& vocabulary);

/// Merges a manifest with its includes, and checks what each needs and gives. Throws InputError.
Template link_template(const std::string& name, const Manifest& manifest);

}  // namespace vktune

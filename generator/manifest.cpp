#include "generator/manifest.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "generator/syntax.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

constexpr std::int64_t kLeastInteger = std::numeric_limits<std::int32_t>::min();

std::string source_of(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

Json list(const FieldReader& fields, const char* key) {
  return fields.find(key) != nullptr ? fields.list(key) : Json::array();
}

void define(Vocabulary& vocabulary, const std::string& name, const NamedFormula& formula) {
  if (Expression::is_built_in(name) || vocabulary.try_emplace(name, formula).first->second != formula)
    fail<InputError>("the name {} is taken", quote(name));
}

/// From a head such as "area(rows, columns)".
std::pair<std::string, NamedFormula> parse_function(std::string_view head, const Json& body) {
  Parser parser(head, {.noun = "function"});
  const std::string name(parser.name());
  require_identifier(name, LetterCase::lower);
  NamedFormula function{.parameters = {}, .body = source_of(body)};
  for (parser.expect("("); function.parameters.empty() || parser.accept(",");) {
    const std::string& parameter = function.parameters.emplace_back(parser.name());
    if (std::ranges::count(function.parameters, parameter) > 1) fail<InputError>("{} is given twice", quote(parameter));
  }
  parser.expect(")");
  parser.expect_end();
  return {name, function};
}

/// Notes the names that the expression takes from the template or the call, which are all but `locals`.
Expression expression(Manifest& file, const Json& value, const std::vector<Definition>& locals = {},
                      bool is_buffer = false) {
  Expression parsed = parse_expression(value, file.vocabulary);
  for (const Symbol symbol : parsed.symbols()) {
    const auto is_noted = [&](const NameUse& use) { return use.symbol == symbol && use.is_buffer == is_buffer; };
    if (std::ranges::count(locals, symbol, &Definition::symbol) == 0 && std::ranges::none_of(file.uses, is_noted))
      file.uses.push_back({.symbol = symbol, .file = file.path, .expression = parsed.text(), .is_buffer = is_buffer});
  }
  return parsed;
}

Expression field(Manifest& file, const FieldReader& fields, const char* key, std::optional<int> fallback,
                 const std::vector<Definition>& locals = {}) {
  const Json* value = fields.find(key);
  if (value == nullptr && !fallback) fail<InputError>("the key '{}' is missing", key);
  return expression(file, value != nullptr ? *value : Json(fallback.value_or(0)), locals);
}

Symbol variable_named(const Manifest& file, const std::string& name) {
  const auto known = file.vocabulary.find(name);
  if (known != file.vocabulary.end() && known->second.parameters.empty())
    fail<InputError>("the name {} is taken by a constant", quote(name));
  return Symbol(name);
}

std::vector<Definition> definitions(Manifest& file, const Json& object, bool are_buffers = false) {
  std::vector<Definition> result;
  for (const auto& [name, value] : object.items())
    result.push_back({.symbol = variable_named(file, name), .expression = expression(file, value, {}, are_buffers)});
  return result;
}

/// Its `choices` become constants that count from 0, since configs are stored as numbers.
Parameter parse_parameter(Manifest& file, const std::string& name, const Json& given) {
  require_identifier(name, LetterCase::upper);
  const Json object = given.is_object() ? given : Json{{"values", given}};
  const FieldReader fields(object);
  const Json choices = list(fields, "choices");
  fields.allow_only({choices.empty() ? "values" : "choices", "default"});
  Parameter parameter{.name = name, .symbol = Symbol(name), .values = {}};
  if (choices.empty()) parameter.values = fields.integers("values", kLeastInteger);
  for (const std::string choice : choices) {
    require_identifier(choice, LetterCase::upper);
    define(file.vocabulary, choice, {.parameters = {}, .body = std::to_string(parameter.values.size())});
    parameter.values.push_back(std::ssize(parameter.values));
  }
  if (parameter.values.empty()) fail<InputError>("it has no values");
  if (std::set(parameter.values.begin(), parameter.values.end()).size() < parameter.values.size())
    fail<InputError>("a value is given twice");
  parameter.default_value =
      choices.empty() ? fields.integer("default", kLeastInteger, parameter.values.front())
                      : std::ranges::find(choices, Json(fields.text("default", choices.front()))) - choices.begin();
  if (std::ranges::count(parameter.values, parameter.default_value) == 0)
    fail<InputError>("the default is not one of the values");
  return parameter;
}

std::map<std::string, Expression> parse_config(Manifest& file, const Json& object) {
  std::map<std::string, Expression> config;
  for (const auto& [name, value] : object.items()) config.emplace(name, expression(file, value));
  return config;
}

Preset parse_preset(Manifest& file, const Json& object) {
  const FieldReader fields(object);
  fields.allow_only({"rank", "bases", "config"});
  Preset preset{.rank = field(file, fields, "rank", 1), .parameters = parse_config(file, fields.object("config"))};
  for (const std::string name : list(fields, "bases")) {
    const auto base = file.preset_bases.find(name);
    if (base == file.preset_bases.end()) fail<InputError>("a preset has the unknown base {}", quote(name));
    preset.parameters.insert(base->second.begin(), base->second.end());
  }
  return preset;
}

void parse_load(Manifest& file, const FieldReader& fields) {
  fields.allow_only({"groups", "work", "fill", "split"});
  for (const char* key : {"groups", "work", "fill"}) {
    if (const Json* value = fields.find(key)) file.load.push_back({Symbol(key), expression(file, *value)});
  }
  file.split = fields.text("split", "");
}

/// Expands each of them once, so that a mistake shows even in one that nothing uses.
void check_vocabulary(Manifest& file, const FieldReader& fields) {
  for (const auto& [name, formula] : file.vocabulary) {
    if (!formula.parameters.empty()) continue;
    const Expression value = with_context(name, [&file, &text = name] { return Expression(text, file.vocabulary); });
    if (!value.symbols().empty())
      fail<InputError>("the constant {} depends on {}; make it a value", quote(name), quote(value.symbols()[0].name()));
    file.constants.push_back({.symbol = Symbol(name), .expression = value});
  }
  for (const auto& [head, body] : fields.object("functions").items()) {
    std::vector<Definition> parameters;
    for (const std::string& name : parse_function(head, body).second.parameters)
      parameters.push_back({.symbol = variable_named(file, name), .expression = Expression("0")});
    with_context(printable(head), [&] { return expression(file, head, parameters); });
  }
}

}  // namespace

Vocabulary parse_vocabulary(const FieldReader& fields, Vocabulary vocabulary) {
  for (const auto& [name, value] : fields.object("constants").items()) {
    require_identifier(name, LetterCase::upper);
    define(vocabulary, name, {.parameters = {}, .body = source_of(value)});
  }
  for (const auto& [head, body] : fields.object("functions").items()) {
    const auto [name, function] = with_context(printable(head), [&] { return parse_function(head, body); });
    define(vocabulary, name, function);
  }
  return vocabulary;
}

Expression parse_expression(const Json& value, const Vocabulary& vocabulary) {
  return Expression(source_of(value), vocabulary);
}

const Manifest& ManifestReader::read(const std::string& path) {
  const auto known = manifests_.find(path);
  if (known == manifests_.end()) return *with_context(path, [&] { return &parse(path, parse_json(read_(path))); });
  if (known->second.files.empty()) fail<InputError>("the includes form a cycle");
  return known->second;
}

std::shared_ptr<const ShaderSource> ManifestReader::shader(const std::string& path) {
  std::shared_ptr<const ShaderSource>& source = shaders_[path];
  if (!source) source = std::make_shared<ShaderSource>(path, read_, &scans_);
  return source;
}

Pass ManifestReader::parse_pass(Manifest& file, const Json& object) {
  const FieldReader fields(object);
  const bool is_part = fields.find("part") != nullptr;
  if (is_part) fields.allow_only({"part", "template", "order", "when", "reads", "writes"});
  if (!is_part) fields.allow_only({"shader", "order", "when", "values", "groups", "subgroup_size", "reads", "writes"});
  std::vector<Definition> values;
  for (const auto& [name, value] : fields.object("values").items())
    values.push_back({.symbol = variable_named(file, name), .expression = expression(file, value, values)});
  Pass pass{.shader = fields.find("shader") != nullptr ? shader(fields.text("shader")) : nullptr,
            .part = fields.text("part", ""),
            .part_template = fields.text("template", ""),
            .order = fields.integer("order", kLeastInteger, 0),
            .when = field(file, fields, "when", 1),
            .values = values,
            .groups = field(file, fields, "groups", is_part ? std::optional(0) : std::nullopt, values),
            .subgroup_size = field(file, fields, "subgroup_size", 0, values),
            .buffers = {}};
  for (const bool written : {false, true}) {
    for (const auto& [name, value] : fields.object(written ? "writes" : "reads").items())
      pass.buffers.push_back({.name = name, .buffer = expression(file, value, values, true), .is_written = written});
  }
  return pass;
}

void ManifestReader::include_parts(Manifest& file, const Json& paths) {
  std::vector<const Manifest*> files = {&file};
  for (const std::string other : paths) {
    const Manifest& part = read(other);
    for (const Manifest* each : part.files) {
      if (std::ranges::count(files, each) == 0) files.push_back(each);
    }
    for (const auto& [name, formula] : part.vocabulary) define(file.vocabulary, name, formula);
    file.preset_bases.insert(part.preset_bases.begin(), part.preset_bases.end());
  }
  file.files = std::move(files);
}

const Manifest& ManifestReader::parse(const std::string& path, const Json& document, Vocabulary vocabulary) try {
  const FieldReader fields(document);
  fields.allow_only({"description", "family",    "include",       "needs",        "gives",     "requires",
                     "constants",   "functions", "parameters",    "call",         "values",    "constraints",
                     "worthwhile",  "presets",   "preset_values", "preset_bases", "workspace", "buffers",
                     "load",        "shader",    "passes",        "default_if",   "samples",   "cost_inputs"});
  Manifest& file = manifests_[path];
  file.path = path;
  file.vocabulary = std::move(vocabulary);
  include_parts(file, list(fields, "include"));

  if (fields.find("needs") != nullptr || fields.find("gives") != nullptr) {
    file.gives.emplace();
    for (const std::string name : list(fields, "needs")) file.needs.emplace_back(name);
    for (const std::string name : list(fields, "gives")) file.gives->emplace_back(name);
  }
  file.vocabulary = parse_vocabulary(fields, file.vocabulary);
  for (const auto& item : fields.object("parameters").items()) {
    file.parameters.push_back(
        with_context(printable(item.key()), [&] { return parse_parameter(file, item.key(), item.value()); }));
  }
  for (const Parameter& parameter : file.parameters) variable_named(file, parameter.name);
  check_vocabulary(file, fields);

  file.family = fields.text("family", "");
  if (fields.find("shader") != nullptr) file.shader = shader(fields.text("shader"));
  for (const Json& item : list(fields, "requires")) file.requirements.push_back(expression(file, item));
  for (const Json& item : list(fields, "constraints")) file.constraints.push_back(expression(file, item));
  for (const Json& item : list(fields, "worthwhile")) file.worthwhile.push_back(expression(file, item));
  for (const Json& item : list(fields, "default_if")) file.default_if.push_back(expression(file, item));
  for (const Json& item : list(fields, "cost_inputs")) file.cost_inputs.push_back(expression(file, item));
  for (const Json& item : list(fields, "samples")) {
    if (!item.is_string()) fail<InputError>("each of 'samples' must be a text, such as \"gemm:m=67,n=45,k=83\"");
    file.samples.push_back(item);
  }
  file.call = definitions(file, fields.object("call"));
  file.values = definitions(file, fields.object("values"));
  file.preset_values = definitions(file, fields.object("preset_values"));
  file.workspaces = definitions(file, fields.object("workspace"));
  file.aliases = definitions(file, fields.object("buffers"), /*are_buffers=*/true);
  const FieldReader bases(fields.object("preset_bases"));
  for (const auto& item : fields.object("preset_bases").items())
    file.preset_bases.insert_or_assign(item.key(), parse_config(file, bases.object(lowercase(item.key()))));
  for (const Json& item : list(fields, "presets")) file.presets.push_back(parse_preset(file, item));
  for (const Json& item : list(fields, "passes")) file.passes.push_back(parse_pass(file, item));
  with_context("'load'", [&] { parse_load(file, FieldReader(fields.object("load"))); });
  return file;
} catch (const Json::exception& error) {
  throw InputError(error.what());
}

}  // namespace vktune

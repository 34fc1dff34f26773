#include "generator/template.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>

#include "generator/field_reader.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace vktune {
namespace {

Expression expression(const Json& value) {
  return Expression(value.is_string() ? value.get<std::string>() : value.dump());
}

const Json& section(const Json& object, const char* key) {
  return FieldReader(object).object(key);
}

Json list(const Json& object, const char* key) {
  return object.contains(key) ? FieldReader(object).list(key) : Json::array();
}

/// The object with its keys spelt as these are. It may have no others.
Json with_keys(const Json& object, const std::vector<std::string>& keys) {
  const FieldReader fields(object);
  fields.allow_only(keys);
  Json spelt = Json::object();
  for (const std::string& key : keys) {
    if (const Json* value = fields.find(key)) spelt[key] = *value;
  }
  return spelt;
}

const Json& required(const Json& object, const char* key) {
  if (!object.contains(key)) fail<InputError>("the key '{}' is missing", key);
  return object[key];
}

std::vector<Definition> definitions(const Json& object) {
  std::vector<Definition> result;
  for (const auto& [name, value] : object.items()) {
    result.push_back({.symbol = Symbol(name), .expression = expression(value)});
  }
  return result;
}

/// The manifest with its includes merged in: their lists follow its own, and its own keys win.
Json with_includes(const Json& given, const FileReader& read, int depth = 0) {
  if (depth > kMaxIncludeDepth) fail<InputError>("the includes form a cycle");
  Json manifest =
      with_keys(given, {"description", "family", "include", "requires", "parameters", "values", "constraints",
                        "worthwhile", "presets", "preset_values", "workspace", "buffers", "load", "passes"});
  for (const std::string other : list(manifest, "include")) {
    const Json part = with_context(other, [&] { return with_includes(parse_json(read(other)), read, depth + 1); });
    for (const auto& [key, value] : part.items()) {
      if (value.is_array() && manifest.contains(key)) {
        manifest[key].insert(manifest[key].end(), value.begin(), value.end());
      } else if (value.is_structured() && !manifest.contains(key)) {
        manifest[key] = value;
      } else if (value.is_object()) {
        for (const auto& [name, item] : value.items()) manifest[key].emplace(name, Json(item));
      }
    }
  }
  return manifest;
}

Parameter parse_parameter(const std::string& name, const Json& given) {
  constexpr std::int64_t kLeast = std::numeric_limits<std::int32_t>::min();
  require_identifier(name, LetterCase::upper);
  const Json object = given.is_object() ? given : Json{{"values", given}};
  const FieldReader fields(object);
  fields.allow_only({"values", "default"});
  Parameter parameter{.name = name, .symbol = Symbol(name), .values = fields.integers("values", kLeast)};
  if (parameter.values.empty()) fail<InputError>("it has no values");
  if (std::set(parameter.values.begin(), parameter.values.end()).size() < parameter.values.size())
    fail<InputError>("a value is given twice");
  parameter.default_value = fields.integer("default", kLeast, parameter.values.front());
  if (std::ranges::count(parameter.values, parameter.default_value) == 0) {
    fail<InputError>("the default is not one of the values");
  }
  return parameter;
}

LoadModel parse_load(const Json& given, const std::vector<Parameter>& parameters) {
  const Json object = with_keys(given, {"groups", "work", "fill", "split"});
  LoadModel load{.groups = expression(required(object, "groups")),
                 .work = expression(required(object, "work")),
                 .fill = expression(object.value("fill", Json(1)))};
  if (!object.contains("split")) return load;
  const std::string name = FieldReader(object).text("split");
  load.split = std::ranges::find(parameters, name, &Parameter::name) - parameters.begin();
  if (load.split == parameters.size()) fail<InputError>("'split' is {}, which is no parameter", quote(name));
  return load;
}

Preset parse_preset(const Json& given, const std::vector<Parameter>& parameters) {
  const Json object = with_keys(given, {"rank", "config"});
  Preset preset{.rank = expression(object.value("rank", Json(1))), .parameters = {}};
  const Json config = section(object, "config");
  for (const auto& [name, value] : config.items()) {
    if (std::ranges::count(parameters, name, &Parameter::name) == 0) {
      fail<InputError>("a preset has the unknown parameter {}", quote(name));
    }
    preset.parameters.emplace(name, expression(value));
  }
  return preset;
}

Pass parse_pass(const Json& given, const FileReader& read) {
  const bool is_part = given.contains("part");
  const Json object =
      is_part ? with_keys(given, {"part", "template", "order", "when", "reads", "writes"})
              : with_keys(given, {"shader", "order", "when", "values", "groups", "subgroup_size", "reads", "writes"});
  Pass pass{.shader = is_part ? nullptr : std::make_shared<ShaderSource>(FieldReader(object).text("shader"), read),
            .part = object.value("part", ""),
            .part_template = object.value("template", ""),
            .when = expression(object.value("when", Json(1))),
            .values = definitions(section(object, "values")),
            .groups = expression(is_part ? Json(0) : required(object, "groups")),
            .subgroup_size = expression(object.value("subgroup_size", Json(0))),
            .buffers = {}};
  for (const bool written : {false, true}) {
    const Json arguments = section(object, written ? "writes" : "reads");
    for (const auto& [name, value] : arguments.items()) {
      pass.buffers.push_back({.name = name, .buffer = expression(value), .is_written = written});
    }
  }
  return pass;
}

/// Puts each value and condition in the first stage that has all the parameters it depends on.
class StageBuilder {
 public:
  StageBuilder(const std::vector<Parameter>& parameters, std::vector<Definition> values)
      : stages_(parameters.size() + 1), values_(std::move(values)) {
    for (std::size_t i = 0; i < parameters.size(); ++i) placed_[parameters[i].symbol.index()] = i + 1;
    for (const Definition& value : values_) place(value.symbol);
  }

  Stage& stage_for(const Expression& expression) { return stages_[latest_stage(expression)]; }
  std::vector<Stage> finish() { return std::move(stages_); }

 private:
  std::size_t latest_stage(const Expression& expression) {
    std::size_t stage = 0;
    for (const Symbol symbol : expression.symbols()) stage = std::max(stage, place(symbol));
    return stage;
  }

  std::size_t place(Symbol symbol) {
    if (const auto known = placed_.find(symbol.index()); known != placed_.end()) return known->second;
    const auto value = std::ranges::find(values_, symbol, &Definition::symbol);
    if (value == values_.end()) return 0;  // the call or the device gives it
    if (!entered_.insert(symbol.index()).second)
      fail<InputError>("the value {} depends on itself", quote(symbol.name()));
    const std::size_t stage = latest_stage(value->expression);
    stages_[stage].values.push_back(*value);
    return placed_[symbol.index()] = stage;
  }

  std::vector<Stage> stages_;
  std::vector<Definition> values_;
  std::map<std::size_t, std::size_t> placed_;
  std::set<std::size_t> entered_;
};

Template build_template(const std::string& name, const Json& given, const FileReader& read) {
  const Json manifest = with_includes(given, read);
  Template result;
  result.name = name;
  result.family = manifest.value("family", "");
  for (const Json& item : list(manifest, "requires")) result.requirements.push_back(expression(item));
  const Json parameters = section(manifest, "parameters");
  for (const auto& item : parameters.items()) {
    result.parameters.push_back(
        with_context(printable(item.key()), [&] { return parse_parameter(item.key(), item.value()); }));
  }
  for (const Json& item : list(manifest, "presets")) result.presets.push_back(parse_preset(item, result.parameters));
  auto passes = manifest.at("passes").get<std::vector<Json>>();
  std::ranges::stable_sort(passes, {}, [](const Json& pass) {
    return FieldReader(pass).integer("order", std::numeric_limits<std::int32_t>::min(), 0);
  });
  for (const Json& item : passes) result.passes.push_back(parse_pass(item, read));
  if (manifest.contains("load"))
    result.load = with_context("'load'", [&] { return parse_load(manifest["load"], result.parameters); });
  result.workspaces = definitions(section(manifest, "workspace"));
  result.aliases = definitions(section(manifest, "buffers"));

  Json values = section(manifest, "preset_values");
  values.update(section(manifest, "values"));
  StageBuilder builder(result.parameters, definitions(values));
  for (const auto& [key, conditions] :
       {std::pair("constraints", &Stage::constraints), {"worthwhile", &Stage::worthwhile}}) {
    for (const Json& item : list(manifest, key)) {
      const Expression condition = expression(item);
      (builder.stage_for(condition).*conditions).push_back(condition);
    }
  }
  result.stages = builder.finish();
  if (result.parameters.size() >= std::numeric_limits<ParameterSet>::digits)
    fail<InputError>("it has over 63 parameters");
  for (std::size_t i = 0; i < result.stages.size(); ++i) {
    if (i > 0) result.sources[result.parameters[i - 1].symbol.index()] = ParameterSet{1} << (i - 1);
    for (const Definition& value : result.stages[i].values)
      result.sources[value.symbol.index()] = result.sources_of(value.expression);
  }

  std::string what_runs;
  for (const char* key : {"values", "workspace", "buffers", "passes"})
    what_runs += manifest.value(key, Json::object()).dump();
  for (const Pass& pass : result.passes) what_runs += pass.shader ? pass.shader->text() : "";
  result.hash = digest(what_runs).substr(0, 16);
  return result;
}

}  // namespace

Template parse_template(const std::string& name, const Json& manifest, const FileReader& read) {
  try {
    return build_template(name, manifest, read);
  } catch (const Json::exception& error) {
    throw InputError(error.what());
  }
}

ParameterSet Template::sources_of(const Expression& expression) const {
  ParameterSet all = 0;
  for (const Symbol symbol : expression.symbols()) {
    if (const auto known = sources.find(symbol.index()); known != sources.end()) all |= known->second;
  }
  return all;
}

Template parse_template(const std::string& name, const FileReader& read) {
  return with_context(name + ".json", [&] { return parse_template(name, parse_json(read(name + ".json")), read); });
}

void require_identifier(std::string_view name, LetterCase letters) {
  constexpr std::size_t kLongest = 64;
  const char first = letters == LetterCase::lower ? 'a' : 'A';
  const auto is_letter = [&](char each) { return each >= first && each <= first + ('z' - 'a'); };
  const auto is_allowed = [&](char each) { return is_letter(each) || each == '_' || (each >= '0' && each <= '9'); };
  if (!name.empty() && name.size() <= kLongest && is_letter(name.front()) && std::ranges::all_of(name, is_allowed) &&
      name.find("__") == std::string_view::npos)
    return;
  fail<InputError>(
      "the name {} must be up to {} {}-case letters, digits and single underscores, and begin with a letter",
      quote(name), kLongest, letters == LetterCase::lower ? "lower" : "upper");
}

}  // namespace vktune
